#version 450
// The discounted payoff of a call option, on the price path that one normal variate gives.
#define VKA_X float
#define VKA_OUT float
#define VKA_ARGS float median; float spread; float strike; float discount;
#include <vkarena/map.glsl>

float map(float draw) { return discount * max(median * exp(spread * draw) - strike, 0.0); }
