#version 450
#extension GL_GOOGLE_include_directive : require
#include "resolvent.glsl"
layout(local_size_x = 256) in;
layout(binding = 0) buffer P { vec2 p[]; };
layout(binding = 1) readonly buffer F { float f[]; };
layout(binding = 2) readonly buffer Normal { vec2 normal[]; };
layout(binding = 3) writeonly buffer Result { vec2 result[]; };
layout(push_constant) uniform Args { float lambda; uint n; };

/// One step, into `result`. The counts also go back to `p`, so each step depends on the last.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= n) return;
    vec2 next = resolvent(i, p[i], f[i], normal[i], lambda);
    result[i] = next;
    if (counts(i)) p[i] = next;
}
