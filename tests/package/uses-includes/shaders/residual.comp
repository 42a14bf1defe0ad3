#version 450
#include <solver/stencil.glsl>
layout(local_size_x = 4) in;
readonly buffer X { float x[]; };
buffer B { float b[]; };

/// b ← b − A·x
void main() {
    uint i = gl_LocalInvocationID.x;
    b[i] -= STENCIL(x, i, 4);
}
