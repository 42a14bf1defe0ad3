#version 450
// A map in place, with 8- and 16-bit inputs and an 8-bit output.
#define VKA_X uint16_t
#define VKA_Y int8_t
#define VKA_Z float16_t
#define VKA_OUT uint8_t
#define VKA_IN_PLACE
#include <vkarena/map.glsl>

uint8_t map(uint8_t current, uint16_t x, int8_t y, float16_t z) {
    return uint8_t(int(current) + int(x) / 3 + int(y) / 5 + int(z));
}
