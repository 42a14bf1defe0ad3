#version 450
#define real float
#define pair vec2
#define quad vec4
#include "math.glsl"
