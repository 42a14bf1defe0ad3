#version 450
#include <vkarena.glsl>
layout(local_size_x = 256) in;
layout(binding = 0) buffer P { float p[]; };
layout(binding = 1) readonly buffer R { float r[]; };
layout(binding = 2) readonly buffer Rr { float rr[]; };
layout(binding = 3) readonly buffer NextRr { float next_rr[]; };
layout(push_constant) uniform Args { uint n; };

/// Sets `p` to the next search direction, conjugate to all earlier ones.
void main() {
    uint i = vka_index();
    if (i >= n) return;
    float beta = rr[0] > 0.0 ? next_rr[0] / rr[0] : 0.0;
    p[i] = r[i] + beta * p[i];
}
