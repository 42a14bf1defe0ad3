#version 450
// The index of the first minimum or maximum.
#include "number.glsl"

layout(constant_id = 1) const bool greatest = false;

// A term is a key, which is lowest for the best element, and that element's index.
#if BITS == 32
#define candidate uvec2
#else
#define candidate u64vec2
#endif

#define VKA_X word
#define VKA_ACC candidate
#define VKA_OUT uint
#define VKA_IDENTITY candidate(ONES)
// The worst value. An element that ties with it has a lower index, and wins.
#define VKA_PADDING from_rank(kind == FLOAT ? INFINITE | SIGN : ONES, greatest)
#include <vkarena/reduce.glsl>

// The keys of NaNs are those up to this one.
#define LAST_NAN (2 * (~SIGN - INFINITE))

word key_of(word x) {
    if (kind != FLOAT) return rank(x, greatest);
    // In two's complement -0 equals 0. Adding a constant then wraps the NaNs beyond one infinity
    // round to join those beyond the other.
    word negate = word(signed_word(greatest ? ~x : x) >> (BITS - 1));
    return (x & ~SIGN ^ negate) - negate + ~INFINITE;
}

candidate vka_reduce_loaded(uint first) {
    word keys[16], best = ONES;
    [[unroll]] for (uint j = 0u; j < 16u; j++) {
        keys[j] = key_of(vka_xs[j / 4u][j % 4u]);
        best = min(best, keys[j]);
    }
    if (kind == FLOAT) best = max(best, LAST_NAN);
    uint offset = 0u;
    [[unroll]] for (int j = 15; j >= 0; j--) {
        offset = mix(offset, uint(j / 4 * 1024 + j % 4), keys[j] <= best);
    }
    return candidate(best, first + offset);
}

candidate combine(candidate a, candidate b) {
    // `mix` and not `if`, because branches here cost more than the loads.
    return mix(b, a, bvec2(mix(a.x < b.x, a.y < b.y, a.x == b.x)));
}

uint finish(candidate best) { return uint(best.y); }
