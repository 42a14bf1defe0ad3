#version 450
#define VKA_X uint
#define VKA_Y uint
#define VKA_OUT uint
#define VKA_ARGS uint weight;
#include <vkarena/map.glsl>

uint map(uint x, uint y) { return weight * x + y + vka_element; }
