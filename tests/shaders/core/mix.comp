#version 450
layout(local_size_x = 64) in;
readonly buffer From { uint from[]; };
buffer To { uint to[]; };
uniform Params { uint add; } params;

/// to ← from reversed, plus a value from a uniform block. Reversed, so that each group reads what
/// another wrote.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < to.length()) to[i] = from[to.length() - 1 - i] + params.add;
}
