// A kernel that finds its place with these may be run on a 1-D grid of any length: the library
// folds a grid that is too wide for the device into rows. Some groups may lie past the end.
#ifndef VKARENA_GLSL
#define VKARENA_GLSL

// The linear index of this workgroup.
uint vka_group_index() {
    return gl_WorkGroupID.x
        + gl_NumWorkGroups.x * (gl_WorkGroupID.y + gl_NumWorkGroups.y * gl_WorkGroupID.z);
}

uint vka_index_in(uvec3 size) {
    return vka_group_index() * (size.x * size.y * size.z) + gl_LocalInvocationIndex;
}

// The linear index of this invocation. A macro, because gl_WorkGroupSize cannot be named before
// the local_size declaration, and this file may come first.
#define vka_index() vka_index_in(gl_WorkGroupSize)

#endif
