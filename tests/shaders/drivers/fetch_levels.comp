#version 450
layout(local_size_x = 1) in;
uniform usampler2D source;
buffer Seen { uint seen[]; };

/// Each invocation fetches the first texel of one level.
void main() {
    uint level = gl_GlobalInvocationID.x;
    seen[level] = texelFetch(source, ivec2(0), int(level)).x;
}
