#version 450
// Running sums. They have no product to fuse, and are a tenth faster without `precise`.
#define PRECISE
#include "number.glsl"

#define VKA_X word
#define VKA_OUT word
#define VKA_IDENTITY word(0)
#include <vkarena/scan.glsl>

word map(word x) { return x; }
word combine(word a, word b) { return add(a, b); }
