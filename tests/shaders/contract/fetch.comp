#version 450
layout(local_size_x = 64) in;
uniform usamplerBuffer from;
buffer To { uint to[]; };

/// to ← 3·to + from, read as texels.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < to.length()) to[i] = 3 * to[i] + texelFetch(from, int(i)).x;
}
