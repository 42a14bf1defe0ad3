#version 450
layout(local_size_x = 64) in;
readonly buffer X { T x[]; };
buffer Y { T y[]; };
// The offsets of `a` and `b` depend on T.
layout(push_constant) uniform Args { uint n; T a, b; };

/// y ← a·x + b·y
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) y[i] = a * x[i] + b * y[i];
}
