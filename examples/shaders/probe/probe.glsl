// Samples the first channel of `image` at `n` points. The includer gives SAMPLER and AXES.
layout(local_size_x = 64) in;
layout(binding = 0) uniform SAMPLER image;
layout(binding = 1) readonly buffer Points { vec4 points[]; };
layout(binding = 2) writeonly buffer Values { float values[]; };
layout(push_constant) uniform Args { uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) values[i] = float(textureLod(image, points[i].AXES, 0.0).r);
}
