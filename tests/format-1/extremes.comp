#version 450
#define VKA_X uint
#define VKA_OUT uvec2
#define VKA_IDENTITY uvec2(0xffffffffu, 0u)
#include <vkarena/reduce.glsl>

uvec2 map(uint x) { return uvec2(x); }
uvec2 combine(uvec2 a, uvec2 b) { return uvec2(min(a.x, b.x), max(a.y, b.y)); }
