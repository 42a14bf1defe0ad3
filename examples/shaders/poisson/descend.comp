#version 450
#include <vkarena.glsl>
layout(local_size_x = 256) in;
layout(binding = 0) buffer X { float x[]; };
layout(binding = 1) buffer R { float r[]; };
layout(binding = 2) readonly buffer P { float p[]; };
layout(binding = 3) readonly buffer Ap { float ap[]; };
layout(binding = 4) readonly buffer Rr { float rr[]; };
layout(binding = 5) readonly buffer Pap { float pap[]; };
layout(push_constant) uniform Args { uint n; };

/// Moves `x` to the lowest point along `p`, and updates the residual `r` to match.
void main() {
    uint i = vka_index();
    if (i >= n) return;
    // The host tests for convergence some steps late, so the residual may already be zero.
    float alpha = pap[0] > 0.0 ? rr[0] / pap[0] : 0.0;
    x[i] += alpha * p[i];
    r[i] -= alpha * ap[i];
}
