#version 450
// A map with all that one can have: three inputs of different types, the output's own value, the
// index, an argument, a buffer and a specialization constant.
layout(binding = 0) readonly buffer Table { uint table[]; };
layout(constant_id = 0) const uint bonus = 0u;

#define VKA_X uint
#define VKA_Y float
#define VKA_Z ivec2
#define VKA_OUT uint
#define VKA_IN_PLACE
#define VKA_ARGS uint factor;
#include <vkarena/map.glsl>

uint map(uint present, uint x, float y, ivec2 z) {
    return present + factor * table[x % 4u] + uint(y) + uint(z.x - z.y) + vka_element + bonus;
}
