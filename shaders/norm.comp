#version 450
// The Euclidean norm. Tiny, ordinary and huge elements are squared at scales of their own (Blue's
// method), so only a norm that is itself out of range overflows or underflows.
#include "number.glsl"

#if BITS == 32
#define sums vec4
#define FRACTION 23
#define BIAS 127
#define EDGE 40
#define SHIFT 88
#else
#define sums dvec4
#define FRACTION 52
#define BIAS 1023
#define EDGE 480
#define SHIFT 600
#endif

#define VKA_X word
#define VKA_ACC sums
#define VKA_OUT word
#define VKA_IDENTITY sums(0.0)
#include <vkarena/reduce.glsl>

#define EXPONENT(e) (word(e) << FRACTION)

// Scaling is done on the exponent's bits, where no driver can reorder it with the product.
sums map(word x) {
    word size = x & ~SIGN;
    bool tiny = size < EXPONENT(BIAS - EDGE), huge = size > EXPONENT(BIAS + EDGE);
    word raised = size < EXPONENT(1) ? word(0) : size + EXPONENT(SHIFT);
    word lowered = size >= INFINITE ? size : size - EXPONENT(SHIFT);
    real scaled = as_real(mix(mix(size, lowered, huge), raised, tiny));
    return mix(sums(0.0), sums(scaled * scaled), bvec4(tiny, tiny == huge, huge, false));
}

sums combine(sums a, sums b) { return a + b; }

// Rescales a sum of tiny squares to add it to the ordinary ones, or those to add them to the huge.
real demoted(real sum) {
    return as_word(sum) < EXPONENT(2 * SHIFT + 1) ? real(0.0) : as_real(as_word(sum) - EXPONENT(2 * SHIFT));
}

word finish(sums total) {
    if (as_word(total.z) >= INFINITE) return as_word(total.z);
    if (total.z > 0.0) return as_word(sqrt(total.z + demoted(total.y)) * as_real(EXPONENT(BIAS + SHIFT)));
    if (total.y > 0.0) return as_word(sqrt(total.y + demoted(total.x)));
    return as_word(sqrt(total.x) * as_real(EXPONENT(BIAS - SHIFT)));
}
