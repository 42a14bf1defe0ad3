#version 450
layout(local_size_x = 8, local_size_y = 8) in;
uniform usampler2D from;
layout(r32ui) uniform uimage2D to;

/// to ← 3·to + from, which is tiled to cover it.
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, imageSize(to)))) return;
    imageStore(to, at, 3 * imageLoad(to, at) + texelFetch(from, at % textureSize(from, 0), 0));
}
