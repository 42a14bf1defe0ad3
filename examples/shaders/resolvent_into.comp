#version 450
#include "resolvent.glsl"
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Next { vec2 next[]; };
layout(binding = 1) readonly buffer P { vec2 p[]; };
layout(binding = 2) readonly buffer F { float f[]; };
layout(binding = 3) readonly buffer Normal { vec2 normal[]; };
layout(push_constant) uniform Args { float lambda; uint width; uint height; };

/// One resolvent step, from `p` into `next`.
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x >= width || at.y >= height) return;
    uint i = at.y * width + at.x;
    next[i] = resolvent(p[i], f[i], normal[i], lambda);
}
