#version 450
// Sum, dot product, minimum and maximum.
#if BITS == 64
#define PRECISE // with it, doubles are four times slower
#endif
#include "number.glsl"

// The values of `Reducer` in src/ops/reduce.rs.
layout(constant_id = 1) const uint reducer = 0u;
#define SUM 0u
#define DOT 1u
#define MIN 2u
#define MAX 3u

word identity() {
    if (reducer < MIN) return word(0);
    return kind == FLOAT ? INFINITE | SIGN : ONES; // the highest rank: that of an infinity, for floats
}

#define VKA_X word
#define VKA_Y word
#define VKA_READS_Y (reducer == DOT)
#define VKA_ACC word
#define VKA_OUT word
#define VKA_IDENTITY identity()
#include <vkarena/reduce.glsl>

word map(word x, word y) {
    if (reducer == SUM) return x;
    return reducer == DOT ? multiply(x, y) : rank(x, reducer == MAX);
}

word combine(word a, word b) { return reducer < MIN ? add(a, b) : min(a, b); }

word finish(word total) { return reducer < MIN ? total : from_rank(total, reducer == MAX); }
