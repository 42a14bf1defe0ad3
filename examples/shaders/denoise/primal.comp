#version 450
#include <vkarena.glsl>
layout(local_size_x = 256) in;
layout(binding = 0) buffer U { float u[]; };
layout(binding = 1) writeonly buffer Ahead { float ahead[]; };
layout(binding = 2) readonly buffer F { float f[]; };
layout(binding = 3) readonly buffer P { vec2 p[]; };
// `p` of the strip above, which has `above_len` pixels: none at the top of the picture.
layout(binding = 4) readonly buffer Above { vec2 above[]; };
layout(push_constant) uniform Args { float tau; uint width; uint len; uint above_len; };

/// Moves `u` towards `f + div p`, and writes where a second such move would take it.
void main() {
    uint i = vka_index();
    if (i >= len) return;
    // `p` stays zero across the right and bottom edges, so those need no case of their own.
    float left = i > 0 ? p[i - 1].x : 0.0;
    float up = i >= width ? p[i - width].y : above_len > 0 ? above[above_len - width + i].y : 0.0;
    float divergence = p[i].x - left + p[i].y - up;
    float old = u[i];
    float move = (f[i] + divergence - old) * (tau / (1.0 + tau));
    u[i] = old + move;
    ahead[i] = old + 2.0 * move;
}
