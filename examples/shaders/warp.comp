#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba16f) writeonly uniform image2D target;
layout(push_constant) uniform Args { vec2 turn; float scale; };

/// Turns `source` clockwise and scales it, about its centre, onto the centre of `target`.
/// `turn` is the cosine and the sine of the angle.
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(target);
    if (any(greaterThanEqual(at, size))) return;
    vec2 offset = vec2(at) + 0.5 - 0.5 * vec2(size);
    vec2 from = mat2(turn.x, -turn.y, turn.y, turn.x) * offset / scale;
    // At this level of detail a texel is as large as a pixel of the target.
    float level = max(0.0, -log2(scale));
    imageStore(target, at, textureLod(source, from / vec2(textureSize(source, 0)) + 0.5, level));
}
