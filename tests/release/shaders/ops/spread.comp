#version 450
// A reduction whose terms are a struct: the range of x - y, and how many exceed `threshold`.
struct Span { int low; int high; uint above; };

#define VKA_X int
#define VKA_Y int
#define VKA_ACC Span
#define VKA_OUT ivec2
#define VKA_IDENTITY Span(1000000, -1000000, 0u)
#define VKA_ARGS int threshold;
#include <vkarena/reduce.glsl>

Span map(int x, int y) { return Span(x - y, x - y, x - y > threshold ? 1u : 0u); }
Span combine(Span a, Span b) { return Span(min(a.low, b.low), max(a.high, b.high), a.above + b.above); }
ivec2 finish(Span total) { return ivec2(total.high - total.low, total.above); }
