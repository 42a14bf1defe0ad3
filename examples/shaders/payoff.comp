#version 450
// What a call option pays, in today's money, on the path that a normal draw stands for.
#define VKA_X float
#define VKA_OUT float
#define VKA_ARGS float median; float spread; float strike; float discount;
#include <vkarena/map.glsl>

float map(float draw) { return discount * max(median * exp(spread * draw) - strike, 0.0); }
