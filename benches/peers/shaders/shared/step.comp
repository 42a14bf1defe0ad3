#version 450
#extension GL_GOOGLE_include_directive : require
#include "resolvent.glsl"
layout(local_size_x = 256) in;
layout(binding = 0) buffer P { vec2 p[]; };
layout(binding = 1) readonly buffer F { float f[]; };
layout(binding = 2) readonly buffer Normal { vec2 normal[]; };
layout(push_constant) uniform Args { float lambda; uint n; };

/// One step, in place.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) p[i] = resolvent(i, p[i], f[i], normal[i], lambda);
}
