#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer U { float u[]; };
layout(binding = 1) writeonly buffer Normal { vec2 normal[]; };
layout(push_constant) uniform Args { uint width; uint height; };

/// The direction in which `u` rises, shorter than 1 where `u` is nearly flat.
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x >= width || at.y >= height) return;
    uint i = at.y * width + at.x;
    vec2 slope = vec2(at.x + 1 < width ? u[i + 1] - u[i] : 0.0,
                      at.y + 1 < height ? u[i + width] - u[i] : 0.0);
    normal[i] = slope / sqrt(dot(slope, slope) + 0.01);
}
