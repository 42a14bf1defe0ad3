#version 450
#define SAMPLER sampler3D
#define AXES xyz
#include "probe.glsl"
