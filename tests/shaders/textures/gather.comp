#version 450
uniform sampler2D source;
buffer Seen { vec4 seen[]; };

/// The first channel of the four texels around the centre.
void main() {
    seen[0] = textureGather(source, vec2(0.5));
}
