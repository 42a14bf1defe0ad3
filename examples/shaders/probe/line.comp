#version 450
#define SAMPLER sampler1D
#define AXES x
#include "probe.glsl"
