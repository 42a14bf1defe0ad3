#version 450
#define VKA_X uint
#define VKA_OUT uint
#define VKA_IDENTITY 0u
#include <vkarena/scan.glsl>

uint map(uint x) { return x; }
uint combine(uint a, uint b) { return a ^ b; }
