#version 450
// The elementwise operations of one arithmetic step, which a driver cannot fuse or reorder.
#define PRECISE
#include "number.glsl"

// The values of `Operator` in src/ops/elementwise.rs.
layout(constant_id = 1) const uint operator = 0u;
#define ADD 0u
#define SUBTRACT 1u
#define MULTIPLY 2u
#define DIVIDE 3u
#define MINIMUM 4u
#define MAXIMUM 5u
#define SCALE 6u
// Whether the left operand is the output's current value, in place of `x`.
layout(constant_id = 2) const bool in_place = false;

#define VKA_X word
#define VKA_Y word
#define VKA_OUT word
#define VKA_IN_PLACE
#define VKA_READS_X (!in_place)
#define VKA_READS_Y (operator != SCALE)
#define VKA_READS_OUT in_place
#define VKA_ARGS word factor;
#include <vkarena/map.glsl>

word map(word current, word x, word y) {
    word left = in_place ? current : x;
    switch (operator) {
    case ADD: return add(left, y);
    case SUBTRACT: return subtract(left, y);
    case MULTIPLY: return multiply(left, y);
    case DIVIDE: return divide(left, y);
    case MINIMUM: return extreme(left, y, false);
    case MAXIMUM: return extreme(left, y, true);
    default: return multiply(factor, left);
    }
}
