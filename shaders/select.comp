#version 450
// Keeps the flagged elements. It scans the flags, and each prefix is where an element goes.

// The words in an element. If that is 0, the kernel keeps indices and reads no values.
layout(constant_id = 0) const uint words = 1u;

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Kept { uint kept[]; };
layout(binding = 2) writeonly buffer Count { uint count[]; };

#define VKA_X uint
#define VKA_OUT uint
#define VKA_IDENTITY 0u
#define VKA_ARGS uint last; uint capacity;
#define VKA_EMIT
#include <vkarena/scan.glsl>

uint map(uint flag) { return min(flag, 1u); }
uint combine(uint a, uint b) { return a + b; }

void emit(uint element, uint before, uint after) {
    if (element == last) count[0] = after;
    if (before == after || before >= capacity) return;
    if (words == 0u) kept[before] = element;
    for (uint w = 0u; w < words; w++) kept[before * words + w] = values[element * words + w];
}
