#version 450
// A reduction whose terms and result are bytes.
#define VKA_X int16_t
#define VKA_OUT uint8_t
#define VKA_IDENTITY uint8_t(0)
#include <vkarena/reduce.glsl>

uint8_t map(int16_t x) { return uint8_t(x >> 4); }
uint8_t combine(uint8_t a, uint8_t b) { return a + b; }
