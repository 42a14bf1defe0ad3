#version 450
#define SAMPLER usampler2D
#define AXES xy
#include "probe.glsl"
