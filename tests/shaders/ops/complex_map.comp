#version 450
// Squares complex doubles.
#include <vkarena/math.glsl>
#define VKA_X dvec2
#define VKA_OUT dvec2
#include <vkarena/map.glsl>

dvec2 map(dvec2 z) { return vka_cmul(z, z); }
