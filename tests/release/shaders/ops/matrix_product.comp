#version 450
// A scan in which order matters, and terms are as large as they get: products of 2 × 2 matrices.
#define VKA_X uint
#define VKA_OUT uvec4
#define VKA_IDENTITY uvec4(1u, 0u, 0u, 1u)
#include <vkarena/scan.glsl>

uvec4 map(uint x) { return uvec4(x, 1u, 1u, 0u); }
uvec4 combine(uvec4 a, uvec4 b) { return a.xxzz * b.xyxy + a.yyww * b.zwzw; }
