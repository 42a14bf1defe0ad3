#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const uint COUNT = 2;
layout(constant_id = 1) const uint DIVISOR = 1;
buffer Seen { uint seen[]; };
shared uint first[COUNT], second[2 * COUNT];

/// Adds up arrays that constants size, and divides constants.
void main() {
    for (uint k = 0; k < COUNT; k++) first[k] = k;
    for (uint k = 0; k < 2 * COUNT; k++) second[k] = 100 * k;
    for (uint k = 0; k < COUNT; k++) seen[0] += first[k] + second[2 * k];
    seen[1] = COUNT / DIVISOR;
    seen[2] = COUNT % DIVISOR;
    seen[3] = (uvec2(COUNT, 40) / uvec2(4, DIVISOR))[seen[3]];
}
