#version 450
// `axpy` and `iota`: a product, which is rounded, and then a sum.
#include "number.glsl"
#include "to_float.glsl"

layout(constant_id = 1) const bool iota = false;

#define VKA_X word
#define VKA_OUT word
#define VKA_IN_PLACE
#define VKA_READS_X (!iota)
#define VKA_READS_OUT (!iota)
#define VKA_ARGS word factor; word start;
#include <vkarena/map.glsl>

word index() {
#if defined(FLOATS) && BITS == 32
    if (kind == FLOAT) return as_word(to_float(vka_element));
#elif defined(FLOATS)
    if (kind == FLOAT) return as_word(double(vka_element));
#endif
    return word(vka_element);
}

word map(word current, word x) {
    return iota ? add(start, multiply(factor, index())) : add(current, multiply(factor, x));
}
