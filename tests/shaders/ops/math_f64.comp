#version 450
#define real double
#define pair dvec2
#define quad dvec4
#include "math.glsl"
