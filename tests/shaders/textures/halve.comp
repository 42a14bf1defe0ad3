#version 450
layout(local_size_x = 8, local_size_y = 8) in;
uniform usampler2D larger;
layout(r32ui) uniform writeonly uimage2D smaller;

/// Each texel is the sum of four in the level before. It counts on robust access at the edges.
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    uint sum = 0;
    for (int i = 0; i < 4; i++) sum += texelFetch(larger, 2 * at + ivec2(i & 1, i >> 1), 0).x;
    imageStore(smaller, at, uvec4(sum));
}
