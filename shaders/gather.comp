#version 450
// target[i] = source[indices[i]] for elements of any size. An invocation makes one word.
#include <vkarena.glsl>
layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) readonly buffer Indices { uint indices[]; };
layout(binding = 2) buffer Target { uint target[]; };
layout(push_constant) uniform Args { uint source_len; uint len; };

// The size of an element. If it is no multiple of 4, both slices are padded to whole words.
layout(constant_id = 0) const uint bytes = 4u;

void main() {
    uint at = vka_index();
    if (bytes % 4u == 0u) {
        uint words = bytes / 4u;
        if (at / words >= len) return;
        uint index = indices[at / words];
        if (index < source_len) target[at] = source[index * words + at % words];
        return;
    }
    if (at > (len * bytes - 1u) / 4u) return;
    uint word = target[at];
    for (uint b = 0u; b < 4u; b++) {
        uint byte = 4u * at + b;
        uint index = byte / bytes < len ? indices[byte / bytes] : source_len;
        if (index >= source_len) continue;
        uint from = index * bytes + byte % bytes;
        word = bitfieldInsert(word, source[from / 4u] >> (from % 4u * 8u), int(8u * b), 8);
    }
    target[at] = word;
}
