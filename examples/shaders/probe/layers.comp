#version 450
#define SAMPLER sampler2DArray
#define AXES xyw
#include "probe.glsl"
