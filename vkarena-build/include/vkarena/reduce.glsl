// A map-reduce kernel, run by `vkarena::ops::reduce!`.
//
//     #version 450
//     #define VKA_X float            // the inputs: VKA_X, then VKA_Y, then VKA_Z
//     #define VKA_OUT vec2
//     #define VKA_IDENTITY vec2(0.0)
//     #include <vkarena/reduce.glsl>
//     vec2 map(float x) { return vec2(x, x * x); }
//     vec2 combine(vec2 a, vec2 b) { return a + b; }
//
// `combine` must be associative and commutative, and neither function may have side effects.
// VKA_ARGS adds push constants, and `vka_element` is the element's index. With VKA_ACC defined,
// terms have that type, which may be a struct, and `VKA_OUT finish(VKA_ACC)` gives the result.
//
// A group reduces one tile in a fixed tree. Further passes reduce the tiles' totals in the same way.
#ifdef VKA_ACC
VKA_OUT finish(VKA_ACC total);
#define VKA_FINISH(total) finish(total)
#else
#define VKA_ACC VKA_OUT
#define VKA_FINISH(total) total
#endif

#define VKA_QUADS 4u
#define VKA_STEPS 4u
#include <vkarena/terms.glsl>

// Bits of `vka_mode`.
#define VKA_FROM_TOTALS 1u
#define VKA_LAST_PASS 2u

layout(set = 7, binding = 3) writeonly buffer VkaOut { VKA_OUT vka_out[]; };
// The totals that the pass before wrote, and those that this pass writes.
layout(set = 7, binding = 4) readonly buffer VkaEarlier { VKA_ACC vka_earlier[]; };
layout(set = 7, binding = 5) writeonly buffer VkaTotals { VKA_ACC vka_totals[]; };

shared VKA_ACC vka_partials[VKA_GROUP];

// Declares `total`, which combines TERM(0) to TERM(15): each with the one 8 on, then 4, 2 and 1 on.
// The tree is walked depth first, so that few terms take up registers at once.
#define VKA_TREE(total, TERM) \
    VKA_ACC vka_fours[4]; \
    [[unroll]] for (uint j = 0u; j < 4u; j++) { \
        vka_fours[j] = combine(combine(TERM(j), TERM(j + 8u)), combine(TERM(j + 4u), TERM(j + 12u))); \
    } \
    VKA_ACC total = combine(combine(vka_fours[0], vka_fours[2]), combine(vka_fours[1], vka_fours[3]));

#ifdef VKA_PADDING
// In place of `map`, a ready-made operation may reduce an invocation's 16 elements of a step itself.
// They are `vka_xs`, whose quad k starts at element `first + 1024 k`. Past the end they are
// VKA_PADDING, which must not change the result.
VKA_ACC vka_reduce_loaded(uint first);

VKA_ACC vka_reduce_elements(uint start) {
    vka_load(start);
    if (start + VKA_STEP > vka_len) {
        [[unroll]] for (uint j = 0u; j < 16u; j++) {
            if (vka_quad_start(start, j / 4u) + j % 4u >= vka_len) vka_xs[j / 4u][j % 4u] = VKA_PADDING;
        }
    }
    return vka_reduce_loaded(vka_first + vka_quad_start(start, 0u));
}
#else
VKA_ACC vka_reduce_elements(uint start) {
    vka_load(start);
#define VKA_ELEMENT(j) vka_term(start, (j) / 4u, (j) % 4u)
    VKA_TREE(total, VKA_ELEMENT)
    return total;
}
#endif

// A total of the pass before, or the identity past their end.
VKA_ACC vka_earlier_total(uint i) {
    VKA_ACC total = vka_earlier[min(i, vka_len - 1u)];
    VKA_ACC identity = vka_identity();
    return i < vka_len ? total : identity;
}

VKA_ACC vka_reduce_totals(uint start) {
#define VKA_EARLIER(j) vka_earlier_total(start + (j) * VKA_GROUP + gl_LocalInvocationID.x)
    VKA_TREE(total, VKA_EARLIER)
    return total;
}

// Combines 16 of the partial totals, which lie `apart`.
VKA_ACC vka_reduce_partials(uint first, uint apart) {
#define VKA_PARTIAL(j) vka_partials[first + (j) * apart]
    VKA_TREE(total, VKA_PARTIAL)
    return total;
}

void main() {
    uint t = gl_LocalInvocationID.x;
    uint start = gl_WorkGroupID.x * VKA_STEPS * VKA_STEP;
    uint end = min(start + VKA_STEPS * VKA_STEP, vka_len);
    VKA_ACC total = vka_identity();
    if ((vka_mode & VKA_FROM_TOTALS) == 0u) {
        for (; start < end; start += VKA_STEP) total = combine(total, vka_reduce_elements(start));
    } else {
        for (; start < end; start += VKA_STEP) total = combine(total, vka_reduce_totals(start));
    }

    // Two trees of 16 make one of 256.
    vka_partials[t] = total;
    barrier();
    if (t < 16u) vka_partials[t] = vka_reduce_partials(t, 16u);
    barrier();
    if (t != 0u) return;
    total = vka_reduce_partials(0u, 1u);
    if ((vka_mode & VKA_LAST_PASS) != 0u) {
        vka_out[0] = VKA_FINISH(total);
    } else {
        vka_totals[gl_WorkGroupID.x] = total;
    }
}
