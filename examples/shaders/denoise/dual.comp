#version 450
#include <vkarena.glsl>
layout(local_size_x = 256) in;
layout(binding = 0) buffer P { vec2 p[]; };
layout(binding = 1) readonly buffer Ahead { float ahead[]; };
// `ahead` of the strip below, if there is one.
layout(binding = 2) readonly buffer Below { float below[]; };
layout(push_constant) uniform Args { float sigma; float weight; uint width; uint len; bool has_below; };

/// Moves `p` along the gradient of `ahead`, and back into the disc of radius `weight`.
void main() {
    uint i = vka_index();
    if (i >= len) return;
    uint x = i % width;
    float here = ahead[i];
    float right = x + 1 < width ? ahead[i + 1] : here;
    float down = i + width < len ? ahead[i + width] : has_below ? below[x] : here;
    vec2 moved = p[i] + sigma * vec2(right - here, down - here);
    float radius = length(moved);
    p[i] = radius > weight ? moved * (weight / radius) : moved;
}
