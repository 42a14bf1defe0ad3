#version 450
layout(rgba8) uniform image2D picture;

/// Swaps red and green.
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(picture, at, imageLoad(picture, at).grba);
}
