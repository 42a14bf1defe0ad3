// The part that map.glsl, reduce.glsl and scan.glsl share: the inputs VKA_X, VKA_Y and VKA_Z, the
// push constants, and loading. The includer sets VKA_QUADS, the quads an invocation holds at once.
//
// The macros of `vkarena::ops` fill in the `vka_` fields. Crates ship kernels that were compiled
// from these files, so those fields, the mode bits and the tile sizes must agree with
// src/ops/drive.rs in every release.
#extension GL_EXT_control_flow_attributes : enable
#include <vkarena/types.glsl>

#define VKA_GROUP 256u
layout(local_size_x = 256) in;

#ifndef VKA_ARGS
#define VKA_ARGS
#endif

// A long slice takes several dispatches. Each binds only its own part.
layout(push_constant) uniform VkaArgs {
    uint vka_len;   // the length of this part
    uint vka_first; // where this part starts in the whole slice
    uint vka_mode;
    VKA_ARGS
};

// In `map`, the index of the current element.
uint vka_element;

// The ready-made operations share kernels, and bind an empty slice for an input that one of them
// lacks. They set these to specialization constants, so that such an input is never read.
#ifndef VKA_READS_X
#define VKA_READS_X true
#endif
#ifndef VKA_READS_Y
#define VKA_READS_Y true
#endif

// Each input is declared twice, as elements and as quads. Set 7 keeps clear of the bindings that
// the kernel's author declares. VKA_WITH_X(code) runs the code if there is an input X to read.
#ifdef VKA_X
layout(set = 7, binding = 0) readonly buffer VkaX { VKA_X vka_x[]; };
layout(set = 7, binding = 0) readonly buffer VkaX4 { VKA_QUAD(VKA_X) vka_x4[]; };
VKA_QUAD(VKA_X) vka_xs[VKA_QUADS];
#define VKA_WITH_X(code) if (VKA_READS_X) { code }
#else
#define VKA_WITH_X(code)
#endif

#ifdef VKA_Y
layout(set = 7, binding = 1) readonly buffer VkaY { VKA_Y vka_y[]; };
layout(set = 7, binding = 1) readonly buffer VkaY4 { VKA_QUAD(VKA_Y) vka_y4[]; };
VKA_QUAD(VKA_Y) vka_ys[VKA_QUADS];
#define VKA_WITH_Y(code) if (VKA_READS_Y) { code }
#else
#define VKA_WITH_Y(code)
#endif

#ifdef VKA_Z
layout(set = 7, binding = 2) readonly buffer VkaZ { VKA_Z vka_z[]; };
layout(set = 7, binding = 2) readonly buffer VkaZ4 { VKA_QUAD(VKA_Z) vka_z4[]; };
VKA_QUAD(VKA_Z) vka_zs[VKA_QUADS];
#define VKA_WITH_Z(code) code
#else
#define VKA_WITH_Z(code)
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

// Loads the quad that starts at element `i` of each input, as this invocation's quad `k`.
void vka_load_quad(uint k, uint i) {
    VKA_WITH_X(vka_xs[k] = vka_x4[i / 4u];)
    VKA_WITH_Y(vka_ys[k] = vka_y4[i / 4u];)
    VKA_WITH_Z(vka_zs[k] = vka_z4[i / 4u];)
}
