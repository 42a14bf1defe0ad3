#version 450
// Every elementwise operation. The driver drops the loads that the chosen one leaves unused.
#include "number.glsl"

// As `Op` in src/ops/elementwise.rs.
layout(constant_id = 1) const uint op = 0u;
// Whether the left operand is the output's present value.
layout(constant_id = 2) const bool in_place = false;

#define VKA_X word
#define VKA_Y word
#define VKA_OUT word
#define VKA_IN_PLACE
#define VKA_ARGS word factor; word offset;
#include <vkarena/map.glsl>

word index() {
#ifdef FLOATS
    if (kind == FLOAT) return as_word(real(vka_element));
#endif
    return word(vka_element);
}

word map(word present, word x, word y) {
    word left = in_place ? present : x;
    switch (op) {
    case 0u: return add(left, y);
    case 1u: return subtract(left, y);
    case 2u: return multiply(left, y);
    case 3u: return divide(left, y);
    case 4u: return extreme(left, y, false);
    case 5u: return extreme(left, y, true);
    case 6u: return multiply(factor, left);
    case 7u: return add(left, multiply(factor, y));
    default: return add(offset, multiply(factor, index()));
    }
}
