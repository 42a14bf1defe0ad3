#version 450
layout(local_size_x = 2) in;
buffer Seen { uint seen[]; };

/// Counts its invocations, and notes its grid.
void main() {
    atomicAdd(seen[3], 1);
    for (int axis = 0; axis < 3; axis++) atomicMax(seen[axis], gl_NumWorkGroups[axis]);
}
