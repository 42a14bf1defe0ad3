#version 450
// The index of the first minimum or maximum.
#include "number.glsl"

// A term is a rank, high word first, and then an index. Terms are compared lexicographically.
#define VKA_X word
#define VKA_ACC uvec4
#define VKA_OUT uint
#define VKA_IDENTITY uvec4(0xffffffffu)
#define VKA_ARGS bool greatest;
#include <vkarena/reduce.glsl>

uvec4 map(word x) {
    // -0.0 equals 0.0, so both must get the same rank.
    word value = kind == FLOAT && x == SIGN ? word(0) : x;
    return uvec4(vka_pack(rank(value, greatest)).yx, vka_element, 0u);
}

uvec4 combine(uvec4 a, uvec4 b) {
    // `mix` and not `if`, because branches here cost more than the loads.
    bool first = a.z < b.z;
    if (BITS == 64) first = mix(a.y < b.y, first, a.y == b.y);
    first = mix(a.x < b.x, first, a.x == b.x);
    return mix(b, a, bvec4(first));
}

uint finish(uvec4 best) { return best.z; }
