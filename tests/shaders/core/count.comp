#version 450
#include <vkarena.glsl>
layout(local_size_x = 64) in;
buffer X { uint x[]; };
layout(push_constant) uniform Args { uint step; };

/// x ← 3·x + step. Unlike an idempotent kernel, it shows a run that is lost or out of order.
void main() {
    uint i = vka_index();
    if (i < x.length()) x[i] = 3 * x[i] + step;
}
