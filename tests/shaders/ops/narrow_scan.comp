#version 450
// Running sums of bytes, in 16 bits.
#define VKA_X int8_t
#define VKA_OUT int16_t
#define VKA_IDENTITY int16_t(0)
#include <vkarena/scan.glsl>

int16_t map(int8_t x) { return int16_t(x); }
int16_t combine(int16_t a, int16_t b) { return a + b; }
