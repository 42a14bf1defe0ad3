#version 450
#extension GL_GOOGLE_include_directive : require
#include "resolvent.glsl"
layout(local_size_x = 256) in;
layout(binding = 0) buffer P { vec2 p[]; };
layout(binding = 1) readonly buffer F { float f[]; };
layout(binding = 2) readonly buffer Normal { vec2 normal[]; };
layout(constant_id = 0) const float LAMBDA = 0.0;
layout(constant_id = 1) const uint N = 0;

/// One step, in place. Its numbers are compiled into the pipeline, as wgpu's are.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < N) p[i] = resolvent(i, p[i], f[i], normal[i], LAMBDA);
}
