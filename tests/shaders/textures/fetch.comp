#version 450
uniform samplerBuffer source;
buffer Seen { vec4 seen[]; };

/// One texel for each invocation.
void main() {
    seen[gl_GlobalInvocationID.x] = texelFetch(source, int(gl_GlobalInvocationID.x));
}
