#version 450
uniform writeonly image2D picture;

/// Writes to an image of any float format.
void main() {
    imageStore(picture, ivec2(gl_GlobalInvocationID.xy), vec4(1));
}
