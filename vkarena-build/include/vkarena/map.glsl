// An elementwise kernel, run by `vkarena::ops::map!`.
//
//     #version 450
//     #define VKA_X float           // the inputs: none, or VKA_X, then VKA_Y, then VKA_Z
//     #define VKA_OUT float
//     #define VKA_ARGS float strike; // optional push constants
//     #include <vkarena/map.glsl>
//     float map(float x) { return max(x - strike, 0.0); }
//
// With VKA_IN_PLACE defined, `map` takes the output's current value before the inputs.
// `vka_element` is the element's index.
#ifndef VKA_OUT
#error "define VKA_OUT before including vkarena/map.glsl"
#endif

#define VKA_QUADS 1u
#include <vkarena/inputs.glsl>

// As VKA_READS_X, for the output of a kernel with VKA_IN_PLACE.
#ifndef VKA_READS_OUT
#define VKA_READS_OUT true
#endif

layout(set = 7, binding = 3) buffer VkaOut { VKA_OUT vka_out[]; };
layout(set = 7, binding = 3) buffer VkaOut4 { VKA_QUAD(VKA_OUT) vka_out4[]; };

#if !defined(VKA_IN_PLACE)
#define VKA_CURRENT(value)
#elif defined(VKA_X)
#define VKA_CURRENT(value) value,
#else
#define VKA_CURRENT(value) value
#endif

VKA_OUT map(VKA_CURRENT(VKA_OUT current) VKA_PARAMETERS);

// Written out for each lane, because the build cannot optimize a shader that has both `precise`
// and an unrolled loop.
#define VKA_MAP_LANE(lane) \
    vka_element = vka_first + i + lane; \
    quad[lane] = map(VKA_CURRENT(quad[lane]) VKA_LOADED(0, lane));

void main() {
    uint i = 4u * gl_GlobalInvocationID.x;
    VKA_QUAD(VKA_OUT) quad;
    if (i + 4u <= vka_len) {
        vka_load_quad(0u, i);
#ifdef VKA_IN_PLACE
        if (VKA_READS_OUT) quad = vka_out4[i / 4u];
#endif
        VKA_MAP_LANE(0u) VKA_MAP_LANE(1u) VKA_MAP_LANE(2u) VKA_MAP_LANE(3u)
        vka_out4[i / 4u] = quad;
        return;
    }
    // The last one to three elements go one at a time, through lane 0.
    for (; i < vka_len; i++) {
        VKA_WITH_X(vka_xs[0][0] = vka_x[i];)
        VKA_WITH_Y(vka_ys[0][0] = vka_y[i];)
        VKA_WITH_Z(vka_zs[0][0] = vka_z[i];)
#ifdef VKA_IN_PLACE
        if (VKA_READS_OUT) quad[0] = vka_out[i];
#endif
        VKA_MAP_LANE(0u)
        vka_out[i] = quad[0];
    }
}
