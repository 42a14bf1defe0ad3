#version 450
layout(local_size_x = 64) in;
readonly buffer Starts { uint starts[]; };
readonly buffer Columns { uint columns[]; };
readonly buffer Values { T values[]; };
readonly buffer X { T x[]; };
writeonly buffer Y { T y[]; };
layout(push_constant) uniform Args { uint rows; };

/// y ← A·x, with A in compressed sparse rows
void main() {
    uint row = gl_GlobalInvocationID.x;
    if (row >= rows) return;
    T sum = T(0);
    for (uint at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}
