#version 450
// The sum and the sum of squares, in one pass.
#define VKA_X float
#define VKA_OUT vec2
#define VKA_IDENTITY vec2(0.0)
#include <vkarena/reduce.glsl>

vec2 map(float x) { return vec2(x, x * x); }
vec2 combine(vec2 a, vec2 b) { return a + b; }
