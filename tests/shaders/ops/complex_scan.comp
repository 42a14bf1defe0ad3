#version 450
// Adds complex doubles.
#define VKA_X dvec2
#define VKA_OUT dvec2
#define VKA_IDENTITY dvec2(0.0)
#include <vkarena/scan.glsl>

dvec2 map(dvec2 z) { return z; }
dvec2 combine(dvec2 a, dvec2 b) { return a + b; }
