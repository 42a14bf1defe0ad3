#version 450
layout(local_size_x = 64) in;
uniform sampler3D source;
readonly buffer At { vec4 at[]; };
buffer Seen { vec4 seen[]; };

/// Samples at each point, whose w is the level.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < at.length()) seen[i] = vec4(textureLod(source, at[i].xyz, at[i].w));
}
