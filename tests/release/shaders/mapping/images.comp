#version 450
layout(local_size_x = 1) in;
uniform sampler1D line;
uniform isampler2DArray layers;
uniform usampler3D volume;
uniform sampler2D planes[2];
uniform samplerBuffer texels;
layout(r32f) readonly uniform image2D source;
layout(r32f) writeonly uniform image2D target;

void main() {
    float sum = texelFetch(line, 0, 0).x + float(texelFetch(layers, ivec3(0, 0, 1), 0).x);
    sum += float(texelFetch(volume, ivec3(0), 0).x) + texture(planes[0], vec2(0.5)).x;
    sum += 2.0 * textureGather(planes[1], vec2(0.5)).x + texelFetch(texels, 1).y;
    imageStore(target, ivec2(0), vec4(sum + imageLoad(source, ivec2(0)).x));
}
