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
#define VKA_PADDING word(0)
#include <vkarena/reduce.glsl>

#define EXPONENT(e) (word(e) << FRACTION)

#define FOR_EACH_LOADED [[unroll]] for (uint j = 0u; j < 16u; j++)
#define LOADED vka_xs[j / 4u][j % 4u]

// The largest of 16 elements picks the scale for all. A square that underflows at that scale is far
// too small to change their sum.
sums vka_reduce_loaded(uint first) {
    word largest = word(0);
    FOR_EACH_LOADED largest = max(largest, LOADED & ~SIGN);
    bool tiny = largest != word(0) && largest < EXPONENT(BIAS - EDGE), huge = largest > EXPONENT(BIAS + EDGE);
    if (tiny || huge) {
        // Scaling is done on the exponent's bits, where no driver can reorder it with the product.
        word shift = tiny ? EXPONENT(SHIFT) : -EXPONENT(SHIFT), least = EXPONENT(tiny ? 1 : SHIFT + 1);
        FOR_EACH_LOADED {
            word size = LOADED & ~SIGN;
            LOADED = size < least ? word(0) : size + shift;
        }
    }
    sums squares = sums(0.0);
    [[unroll]] for (uint k = 0u; k < 4u; k++) squares += as_real(vka_xs[k]) * as_real(vka_xs[k]);
    real sum = largest >= INFINITE ? as_real(largest) : (squares.x + squares.y) + (squares.z + squares.w);
    return mix(sums(0.0), sums(sum), bvec4(tiny, tiny == huge, huge, false));
}

sums combine(sums a, sums b) { return sums(a.xyz + b.xyz, 0.0); }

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
