// The part that reduce.glsl and scan.glsl share: it loads the inputs, and `map` turns them into
// terms of type VKA_ACC.
#if !defined(VKA_X) || !defined(VKA_OUT) || !defined(VKA_IDENTITY)
#error "define VKA_X, VKA_OUT and VKA_IDENTITY before including vkarena/reduce.glsl or vkarena/scan.glsl"
#endif

#include <vkarena/inputs.glsl>

VKA_ACC map(VKA_PARAMETERS);
VKA_ACC combine(VKA_ACC a, VKA_ACC b);

VKA_ACC vka_identity() { return VKA_IDENTITY; }

// A step is the elements that a group loads at once.
#define VKA_STEP (4u * VKA_GROUP * VKA_QUADS)

// The first element of this invocation's quad `k`, in the step that starts at `start`.
uint vka_quad_start(uint start, uint k) {
    return start + 4u * (k * VKA_GROUP + gl_LocalInvocationID.x);
}

// Loads the elements after the last whole quad, into each quad that starts there or later.
#define VKA_LOAD_REST(T, elements, quads) \
    [[unroll]] for (uint lane = 0u; lane < 4u; lane++) { \
        T rest = elements[min(whole + lane, vka_len - 1u)]; \
        [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) { \
            T loaded = quads[k][lane]; \
            quads[k][lane] = vka_quad_start(start, k) < whole ? loaded : rest; \
        } \
    }

// Loads a whole step before any of it is used, so that the loads overlap. Indices past the end are
// clamped, so no load leaves its binding.
void vka_load(uint start) {
    uint whole = vka_len / 4u * 4u;
    if (whole != 0u) {
        [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) {
            vka_load_quad(k, min(vka_quad_start(start, k), whole - 4u));
        }
    }
    if (start + VKA_STEP <= whole || whole == vka_len) return;
    VKA_WITH_X(VKA_LOAD_REST(VKA_X, vka_x, vka_xs))
    VKA_WITH_Y(VKA_LOAD_REST(VKA_Y, vka_y, vka_ys))
    VKA_WITH_Z(VKA_LOAD_REST(VKA_Z, vka_z, vka_zs))
}

// The term of a loaded element, or the identity if the element is past the end.
VKA_ACC vka_term(uint start, uint k, uint lane) {
    uint i = vka_quad_start(start, k) + lane;
    vka_element = vka_first + min(i, vka_len - 1u);
    VKA_ACC term = map(VKA_LOADED(k, lane));
    VKA_ACC identity = vka_identity();
    return i < vka_len ? term : identity;
}
