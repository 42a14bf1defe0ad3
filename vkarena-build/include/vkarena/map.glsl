// An elementwise kernel, run by `vkarena::ops::map!`.
//
//     #version 450
//     #define VKA_X float           // the inputs: none, or VKA_X, then VKA_Y, then VKA_Z
//     #define VKA_OUT float
//     #define VKA_ARGS float strike; // optional push constants
//     #include <vkarena/map.glsl>
//     float map(float x) { return max(x - strike, 0.0); }
//
// With VKA_IN_PLACE defined, `map` takes the output's present value before the inputs.
// `vka_element` is the element's index.
#define VKA_QUADS 1u
#include <vkarena/inputs.glsl>

#ifndef VKA_OUT
#error "define VKA_OUT before including vkarena/map.glsl"
#endif

layout(set = 7, binding = 3) buffer VkaOut { VKA_OUT vka_out[]; };
layout(set = 7, binding = 3) buffer VkaOut4 { VKA_QUAD(VKA_OUT) vka_out4[]; };

#if !defined(VKA_IN_PLACE)
#define VKA_PRESENT(value)
#elif defined(VKA_X)
#define VKA_PRESENT(value) value,
#else
#define VKA_PRESENT(value) value
#endif

VKA_OUT map(VKA_PRESENT(VKA_OUT present) VKA_PARAMETERS);

// No loop to unroll, so that the build also optimizes a `map` that is `precise`.
#define VKA_MAP_LANE(lane) \
    vka_element = vka_first + i + lane; \
    quad[lane] = map(VKA_PRESENT(quad[lane]) VKA_LOADED(0, lane));

void main() {
    uint i = 4u * gl_GlobalInvocationID.x;
    if (i + 4u <= vka_len) {
        vka_load_quad(0u, i);
        VKA_QUAD(VKA_OUT) quad;
#ifdef VKA_IN_PLACE
        quad = vka_out4[i / 4u];
#endif
        VKA_MAP_LANE(0u) VKA_MAP_LANE(1u) VKA_MAP_LANE(2u) VKA_MAP_LANE(3u)
        vka_out4[i / 4u] = quad;
        return;
    }
    for (; i < vka_len; i++) {
        vka_element = vka_first + i;
        vka_out[i] = map(VKA_PRESENT(vka_out[i]) VKA_EACH(vka_x[i], vka_y[i], vka_z[i]));
    }
}
