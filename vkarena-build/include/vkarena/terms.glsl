// The part that reduce.glsl and scan.glsl share: inputs become terms of type VKA_ACC, and terms
// combine.
#include <vkarena/inputs.glsl>

#if !defined(VKA_X) || !defined(VKA_OUT) || !defined(VKA_IDENTITY)
#error "define VKA_X, VKA_OUT and VKA_IDENTITY before including vkarena/reduce.glsl or vkarena/scan.glsl"
#endif

VKA_ACC map(VKA_PARAMETERS);
VKA_ACC combine(VKA_ACC a, VKA_ACC b);

VKA_ACC vka_identity() { return VKA_IDENTITY; }

// The elements that a group loads at once.
#define VKA_STEP (4u * VKA_GROUP * VKA_QUADS)

// The first element of this invocation's quad `k`, in the step that starts at `start`.
uint vka_quad_start(uint start, uint k) {
    return start + 4u * (k * VKA_GROUP + gl_LocalInvocationID.x);
}

// The elements of a last, short quad, for every quad from there on.
#define VKA_LOAD_REST(T, elements, quads) \
    [[unroll]] for (uint lane = 0u; lane < 4u; lane++) { \
        T rest = elements[min(whole + lane, vka_len - 1u)]; \
        [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) { \
            T loaded = quads[k][lane]; \
            quads[k][lane] = vka_quad_start(start, k) < whole ? loaded : rest; \
        } \
    }

// Loads a step, all before any use, so that the loads overlap. No load leaves its binding.
void vka_load(uint start) {
    uint whole = vka_len / 4u * 4u;
    if (whole != 0u) {
        [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) {
            vka_load_quad(k, min(vka_quad_start(start, k), whole - 4u));
        }
    }
    if (start + VKA_STEP <= whole) return;
    VKA_LOAD_REST(VKA_X, vka_x, vka_xs)
#ifdef VKA_Y
    VKA_LOAD_REST(VKA_Y, vka_y, vka_ys)
#endif
#ifdef VKA_Z
    VKA_LOAD_REST(VKA_Z, vka_z, vka_zs)
#endif
}

// The term of a loaded element; past the end, the identity.
VKA_ACC vka_term(uint start, uint k, uint lane) {
    uint i = vka_quad_start(start, k) + lane;
    vka_element = vka_first + min(i, vka_len - 1u);
    VKA_ACC term = map(VKA_LOADED(k, lane));
    VKA_ACC identity = vka_identity();
    return i < vka_len ? term : identity;
}
