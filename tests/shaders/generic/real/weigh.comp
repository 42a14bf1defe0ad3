#version 450
#include "body.glsl"
#define VKA_X uint
#define VKA_OUT T
#define VKA_IDENTITY T(0)
#include <vkarena/reduce.glsl>
readonly buffer Bodies { Body bodies[]; };

/// The total mass of the bodies with these indices.
T map(uint x) { return bodies[x].mass; }
T combine(T a, T b) { return a + b; }
