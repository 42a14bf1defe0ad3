#version 450
// Running sums whose tiles start backwards in each block of `block`. Groups then wait for ones
// that have not started, as on a device that promises no progress.
#define VKA_X float
#define VKA_OUT float
#define VKA_IDENTITY 0.0
#define VKA_ARGS uint block;
#define VKA_TILE_OF(ticket) (ticket / block * block + block - 1u - ticket % block)
#include <vkarena/scan.glsl>

float map(float x) { return x; }
float combine(float a, float b) {
    precise float sum = a + b;
    return sum;
}
