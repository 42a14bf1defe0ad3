// What the kernels of the radix sort share: the keys, and how they order.
#include <vkarena.glsl>
#extension GL_EXT_control_flow_attributes : enable

layout(constant_id = 0) const uint key_words = 1u;
// The values of `Kind` in src/ops/number.rs.
layout(constant_id = 1) const uint kind = 0u;
#define UNSIGNED 0u
#define FLOAT 2u

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 0) readonly buffer Keys2 { uvec2 keys2[]; };

// A key is a `uvec2`, low word first. A key of one word is in both, so `y` always has the sign.
uvec2 flipped(uvec2 key, bool negative) {
    if (kind == UNSIGNED) return key;
    uvec2 sign = uvec2(key_words == 1u ? 0x80000000u : 0u, 0x80000000u);
    return key ^ (sign | (kind == FLOAT && negative ? 0xffffffffu : 0u));
}

// An unsigned number that orders as the key does, floats as by `total_cmp`.
uvec2 ordered(uvec2 key) { return flipped(key, int(key.y) < 0); }
uvec2 from_ordered(uvec2 key) { return flipped(key, int(key.y) >= 0); }

uvec2 load_key(uint i) { return ordered(key_words == 2u ? keys2[i] : uvec2(keys[i])); }

// The byte of an ordered key that starts at bit `shift`.
uint digit_at(uvec2 key, uint shift) {
    return key_words == 2u ? (shift < 32u ? key.x : key.y) >> (shift % 32u) & 255u : key.x >> shift & 255u;
}
