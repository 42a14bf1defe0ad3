#version 450
#define VKA_X T
#define VKA_OUT T
#define VKA_IN_PLACE
#define VKA_ARGS T a, b;
#include <vkarena/map.glsl>

/// y ← a·x + b·y
T map(T y, T x) { return a * x + b * y; }
