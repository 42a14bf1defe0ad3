#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Args { Words x; uint n; };

/// x ← 3·x + 1, through an address.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) x.at[i] = 3 * x.at[i] + 1;
}
