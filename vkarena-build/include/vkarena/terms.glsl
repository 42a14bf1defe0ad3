// The part that reduce.glsl and scan.glsl share: inputs become terms of type VKA_ACC, and terms
// combine.
#include <vkarena/inputs.glsl>

#if !defined(VKA_X) || !defined(VKA_OUT) || !defined(VKA_IDENTITY)
#error "define VKA_X, VKA_OUT and VKA_IDENTITY before including vkarena/reduce.glsl or vkarena/scan.glsl"
#endif

VKA_ACC map(VKA_PARAMETERS);
VKA_ACC combine(VKA_ACC a, VKA_ACC b);

VKA_ACC vka_identity() { return VKA_IDENTITY; }

// The term of a loaded element; past the end, the identity.
VKA_ACC vka_term(uint start, uint k, uint lane) {
    uint i = vka_quad_start(start, k) + lane;
    vka_element = vka_first + min(i, vka_len - 1u);
    VKA_ACC term = map(VKA_LOADED(k, lane));
    VKA_ACC identity = vka_identity();
    return i < vka_len ? term : identity;
}

// A group's values in shared memory, as rows of 16. The gap after each row puts the invocations
// that take a row each on different banks.
#define VKA_ROWS (VKA_GROUP / 16u)
#define VKA_CELLS (17u * VKA_ROWS)
uint vka_cell(uint i) { return i + i / 16u; }
