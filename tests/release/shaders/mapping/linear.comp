#version 450
#include <vkarena.glsl>
layout(local_size_x = 4, local_size_y = 1) in;
buffer Visits { uint visits[]; };

void main() {
    if (vka_index() < visits.length()) atomicAdd(visits[vka_index()], 1);
}
