#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int LOCAL = 1;
layout(constant_id = 2) const int SHARED = 1;
buffer Seen { uint seen[]; };
shared uint in_group[SHARED];

/// Fills a local and a shared array, and reads them where `seen` says.
void main() {
    uint local[LOCAL];
    uint i = gl_GlobalInvocationID.x, at = seen[i];
    for (int k = 0; k < LOCAL; k++) local[k] = k + i;
    if (gl_LocalInvocationIndex == 0) for (int k = 0; k < SHARED; k++) in_group[k] = k;
    barrier();
    seen[i] = local[at] + in_group[at];
}
