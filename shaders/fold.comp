#version 450
// Sum, dot product, minimum and maximum.
#if BITS == 64
#define ROUNDING // doubles are four times slower unless optimized
#endif
#include "number.glsl"

// As `Fold` in src/ops/reduce.rs.
layout(constant_id = 1) const uint op = 0u;
#define SUM 0u
#define DOT 1u
#define MIN 2u
#define MAX 3u

word identity() {
    if (op < MIN) return word(0);
    return kind == FLOAT ? INFINITE | SIGN : ONES; // the rank of the infinity that loses
}

#define VKA_X word
#define VKA_Y word
#define VKA_ACC word
#define VKA_OUT word
#define VKA_IDENTITY identity()
#include <vkarena/reduce.glsl>

word map(word x, word y) {
    if (op == SUM) return x;
    return op == DOT ? multiply(x, y) : rank(x, op == MAX);
}

word combine(word a, word b) { return op < MIN ? add(a, b) : min(a, b); }

word finish(word total) { return op < MIN ? total : from_rank(total, op == MAX); }
