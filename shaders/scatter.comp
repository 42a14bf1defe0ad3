#version 450
// target[indices[i]] = source[i], each element in one store.
#include <vkarena.glsl>
layout(local_size_x = 256) in;

layout(constant_id = 0) const uint words = 1u;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 0) readonly buffer Source2 { uvec2 source2[]; };
layout(binding = 1) readonly buffer Indices { uint indices[]; };
layout(binding = 2) writeonly buffer Target { uint target[]; };
layout(binding = 2) writeonly buffer Target2 { uvec2 target2[]; };
layout(push_constant) uniform Args { uint len; uint target_len; };

void main() {
    uint i = vka_index();
    if (i >= len) return;
    uint index = indices[i];
    if (index >= target_len) return;
    if (words == 2u) {
        target2[index] = source2[i];
    } else {
        target[index] = source[i];
    }
}
