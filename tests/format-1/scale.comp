#version 450
#include <vkarena.glsl>
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint repeats = 1u;
buffer Y { T y[]; };
layout(push_constant) uniform Args { T factor; };

void main() {
    uint i = vka_index();
    for (uint turn = 0u; turn < repeats && i < y.length(); turn++) y[i] *= factor;
}
