#version 450
layout(local_size_x = 8) in;
readonly buffer Indices { int indices[]; };
buffer Target { uint fixed_size[2]; uvec2 pair; uint open[]; } target;
writeonly buffer Seen { vec4 seen[]; };
uniform Table { vec4 rows[2]; mat4 matrix; } table;
uniform sampler2D planes[2];
uniform sampler2DArray layers;
uniform samplerBuffer texels;
layout(r32ui) uniform uimage2D images[2];

/// Wild places in buffers and images, which robust access has to cover.
void main() {
    int i = indices[gl_WorkGroupID.x];
    target.fixed_size[i] = target.open[i] + atomicAdd(target.open[i], 1);
    target.pair[i] = 1;
    imageStore(images[i], ivec2(i), imageLoad(images[i], ivec2(i, 0)));
    imageAtomicAdd(images[0], ivec2(0, i), 1);
    vec2 at = vec2(intBitsToFloat(i), i);
    seen[gl_GlobalInvocationID.x] = table.rows[i] + table.matrix[i][i] + texelFetch(texels, i)
        + texelFetch(planes[i], ivec2(i), 0) + texelFetch(planes[0], ivec2(0), i)
        + texelFetch(layers, ivec3(0, 0, i), 0) + textureLod(layers, at.xyy, at.x)
        + textureLod(planes[1], at, float(i)) + textureSize(planes[0], i).xyxy;
}
