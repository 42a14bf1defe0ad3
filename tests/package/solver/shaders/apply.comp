#version 450
#include <stencil.glsl>
#include <vkarena.glsl>
layout(local_size_x = 64) in;
readonly buffer X { T x[]; };
writeonly buffer Y { T y[]; };
layout(push_constant) uniform Args { uint n; };

/// y ← A·x
void main() {
    uint i = vka_index();
    if (i < n) y[i] = STENCIL(x, i, n);
}
