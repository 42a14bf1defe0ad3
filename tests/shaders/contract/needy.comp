#version 450
layout(local_size_x = 2, local_size_y = 2, local_size_z = 2) in;
buffer Sum { uint sum[]; };
uniform Params { uvec4 add; } params;
uniform usampler2D sampled;
layout(r32ui) readonly uniform uimage2D stored;
layout(push_constant) uniform Args { uint more; };
shared uint parts[8];

/// Needs a little of all that a device limits, and adds it up.
void main() {
    parts[gl_LocalInvocationIndex] = params.add.w + more;
    barrier();
    uint texels = texelFetch(sampled, ivec2(0), 0).x + imageLoad(stored, ivec2(0)).x;
    atomicAdd(sum[0], parts[7 - gl_LocalInvocationIndex] + texels);
}
