#version 450
#define SAMPLER isampler3D
#define AXES xyz
#include "probe.glsl"
