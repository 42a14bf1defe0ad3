#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference : require
#include "resolvent.glsl"
layout(local_size_x = 256) in;
layout(buffer_reference, buffer_reference_align = 8) buffer Pairs { vec2 at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Args { Pairs p; Floats f; Pairs normal; float lambda; uint n; };

/// One step, in place, with no descriptors and no bounds checks.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) p.at[i] = resolvent(i, p.at[i], f.at[i], normal.at[i], lambda);
}
