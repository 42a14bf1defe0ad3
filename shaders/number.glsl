// Arithmetic on the raw bits of a number, so that one module serves several types.
//
// The build defines BITS (32 or 64), and FLOATS where the module may do float arithmetic of that
// width. `kind` picks the type when the pipeline is made.
#include <vkarena/types.glsl>

#if BITS == 32
#define word uint
#define signed_word int
#define real float
#define as_real uintBitsToFloat
#define as_word floatBitsToUint
#define INFINITE 0x7f800000u
#else
#define word uint64_t
#define signed_word int64_t
#define real double
#define as_real uint64BitsToDouble
#define as_word doubleBitsToUint64
#define INFINITE 0x7ff0000000000000ul
#endif

#define SIGN (word(1) << (BITS - 1))
#define ONES (~word(0))

// The values of `Kind` in src/ops/number.rs.
#define UNSIGNED 0u
#define SIGNED 1u
#define FLOAT 2u
layout(constant_id = 0) const uint kind = 0u;

// `precise` keeps drivers from fusing or reordering, so every device rounds alike. But it is slow
// on MoltenVK, and the build cannot optimize a shader that also has unrolled loops. A shader that
// can do without it defines PRECISE as nothing.
#ifndef PRECISE
#define PRECISE precise
#endif
#ifdef FLOATS
#define IF_FLOAT(qualifier, operator) \
    if (kind == FLOAT) { \
        qualifier real result = as_real(a) operator as_real(b); \
        return as_word(result); \
    }
#else
#define IF_FLOAT(qualifier, operator)
#endif

word add(word a, word b) { IF_FLOAT(PRECISE, +) return a + b; }
word subtract(word a, word b) { IF_FLOAT(PRECISE, -) return a - b; }
word multiply(word a, word b) { IF_FLOAT(PRECISE, *) return a * b; }

word magnitude(word a) { return kind == SIGNED && a >= SIGN ? -a : a; }

// Integers are divided as magnitudes, since SPIR-V leaves MIN / -1 undefined, as it does x / 0.
// A driver may pick a more accurate float division if it is `precise`.
word divide(word a, word b) {
    IF_FLOAT(precise, /)
    word quotient = magnitude(a) / max(magnitude(b), word(1));
    if (b == word(0)) return word(0);
    return kind == SIGNED && (a ^ b) >= SIGN ? -quotient : quotient;
}

// This tests the bits, since a driver may assume that no float is NaN.
bool is_nan(word a) { return kind == FLOAT && (a & ~SIGN) > INFINITE; }

// An unsigned number that orders as `a` does, floats as by `total_cmp`.
word ordered(word a) {
    if (kind == UNSIGNED) return a;
    return a ^ (kind == FLOAT && a >= SIGN ? ONES : SIGN);
}

word from_ordered(word key) {
    if (kind == UNSIGNED) return key;
    return key ^ (kind == FLOAT && key < SIGN ? ONES : SIGN);
}

// A key that is lowest for the minimum, or with `greatest` for the maximum. A NaN gets the lowest
// key of all, which `from_rank` turns back into a NaN.
word rank(word a, bool greatest) {
    return is_nan(a) ? word(0) : ordered(a) ^ (greatest ? ONES : word(0));
}

word from_rank(word rank, bool greatest) {
    return from_ordered(rank ^ (greatest ? ONES : word(0)));
}

word extreme(word a, word b, bool greatest) {
    return rank(b, greatest) < rank(a, greatest) ? b : a;
}
