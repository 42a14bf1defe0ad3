#version 450
// The Euclidean norm. Tiny, ordinary and huge elements are squared at scales of their own (Blue's
// method), so only a norm that is itself out of range overflows or underflows.
#include "number.glsl"

#if BITS == 32
#define sums vec4
#define POWER(e) as_real(uint(127 + (e)) << 23)
#define EDGE 40
#define SHIFT 88
#else
#define sums dvec4
#define POWER(e) as_real(uint64_t(1023 + (e)) << 52)
#define EDGE 480
#define SHIFT 600
#endif

#define VKA_X word
#define VKA_ACC sums
#define VKA_OUT word
#define VKA_IDENTITY sums(0.0)
#include <vkarena/reduce.glsl>

// NaN counts as huge, since its bits are.
sums map(word x) {
    word size = x & ~SIGN;
    bool tiny = size < as_word(POWER(-EDGE)), huge = size > as_word(POWER(EDGE));
    precise real scaled = as_real(size) * (tiny ? POWER(SHIFT) : huge ? POWER(-SHIFT) : real(1.0));
    precise real square = scaled * scaled;
    return mix(sums(0.0), sums(square), bvec4(tiny, !tiny && !huge, huge, false));
}

sums combine(sums a, sums b) {
    precise sums sum = a + b;
    return sum;
}

word finish(sums total) {
    real down = POWER(-SHIFT);
    precise real norm;
    if (as_word(total.z) >= INFINITE) return as_word(total.z);
    if (total.z > 0.0) {
        norm = sqrt(total.z + total.y * down * down) * POWER(SHIFT);
    } else if (total.y > 0.0) {
        norm = sqrt(total.y + total.x * down * down);
    } else {
        norm = sqrt(total.x) * down;
    }
    return as_word(norm);
}
