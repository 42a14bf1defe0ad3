#version 450
#define SAMPLER sampler2D
#define AXES xy
#include "probe.glsl"
