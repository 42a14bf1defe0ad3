// The part that map.glsl, reduce.glsl and scan.glsl share: the inputs VKA_X, VKA_Y and VKA_Z, the
// push constants, and loading. The includer sets VKA_QUADS, the quads an invocation holds at once.
//
// Only the macros of `vkarena::ops` know the `vka_` fields. Their sizes agree with src/ops/drive.rs.
#extension GL_EXT_control_flow_attributes : enable
#include <vkarena/types.glsl>

#define VKA_GROUP 256u
layout(local_size_x = 256) in;

#ifndef VKA_ARGS
#define VKA_ARGS
#endif

layout(push_constant) uniform VkaArgs {
    uint vka_len;   // of this piece
    uint vka_first; // where this piece starts in the whole
    uint vka_mode;
    VKA_ARGS
};

// In `map`, the index of the element at hand.
uint vka_element;

// Set 7 keeps clear of the bindings that the kernel's author declares.
#ifdef VKA_X
layout(set = 7, binding = 0) readonly buffer VkaX { VKA_X vka_x[]; };
layout(set = 7, binding = 0) readonly buffer VkaX4 { VKA_QUAD(VKA_X) vka_x4[]; };
VKA_QUAD(VKA_X) vka_xs[VKA_QUADS];
#endif
#ifdef VKA_Y
layout(set = 7, binding = 1) readonly buffer VkaY { VKA_Y vka_y[]; };
layout(set = 7, binding = 1) readonly buffer VkaY4 { VKA_QUAD(VKA_Y) vka_y4[]; };
VKA_QUAD(VKA_Y) vka_ys[VKA_QUADS];
#endif
#ifdef VKA_Z
layout(set = 7, binding = 2) readonly buffer VkaZ { VKA_Z vka_z[]; };
layout(set = 7, binding = 2) readonly buffer VkaZ4 { VKA_QUAD(VKA_Z) vka_z4[]; };
VKA_QUAD(VKA_Z) vka_zs[VKA_QUADS];
#endif

// One term for each input, with commas between.
#if defined(VKA_Z)
#define VKA_EACH(x, y, z) x, y, z
#elif defined(VKA_Y)
#define VKA_EACH(x, y, z) x, y
#elif defined(VKA_X)
#define VKA_EACH(x, y, z) x
#else
#define VKA_EACH(x, y, z)
#endif
#define VKA_PARAMETERS VKA_EACH(VKA_X x, VKA_Y y, VKA_Z z)
#define VKA_LOADED(k, lane) VKA_EACH(vka_xs[k][lane], vka_ys[k][lane], vka_zs[k][lane])

void vka_load_quad(uint k, uint i) {
    VKA_EACH(vka_xs[k] = vka_x4[i / 4u], vka_ys[k] = vka_y4[i / 4u], vka_zs[k] = vka_z4[i / 4u]);
}
