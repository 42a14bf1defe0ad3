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

VKA_ACC vka_reduce_step(uint start) {
    VKA_ACC terms[16];
    if ((vka_mode & VKA_FROM_TOTALS) == 0u) {
        vka_load(start);
        [[unroll]] for (uint j = 0u; j < 16u; j++) terms[j] = vka_term(start, j / 4u, j % 4u);
    } else {
        VKA_ACC identity = vka_identity();
        [[unroll]] for (uint j = 0u; j < 16u; j++) {
            uint i = start + j * VKA_GROUP + gl_LocalInvocationID.x;
            VKA_ACC total = vka_earlier[min(i, vka_len - 1u)];
            terms[j] = i < vka_len ? total : identity;
        }
    }
    [[unroll]] for (uint j = 0u; j < 8u; j++) terms[j] = combine(terms[j], terms[j + 8u]);
    [[unroll]] for (uint j = 0u; j < 4u; j++) terms[j] = combine(terms[j], terms[j + 4u]);
    return combine(combine(terms[0], terms[2]), combine(terms[1], terms[3]));
}

void main() {
    uint t = gl_LocalInvocationID.x;
    uint start = gl_WorkGroupID.x * VKA_STEPS * VKA_STEP;
    uint end = min(start + VKA_STEPS * VKA_STEP, vka_len);
    VKA_ACC total = vka_identity();
    for (; start < end; start += VKA_STEP) total = combine(total, vka_reduce_step(start));

    for (uint apart = VKA_GROUP / 2u; apart > 0u; apart /= 2u) {
        if (t >= apart && t < 2u * apart) vka_partials[t] = total;
        barrier();
        if (t < apart) total = combine(total, vka_partials[t + apart]);
    }
    if (t != 0u) return;
    if ((vka_mode & VKA_LAST_PASS) != 0u) {
        vka_out[0] = VKA_FINISH(total);
    } else {
        vka_totals[gl_WorkGroupID.x] = total;
    }
}
