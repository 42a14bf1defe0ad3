#version 450
#include <vkarena.glsl>
#include "particle.glsl"
layout(local_size_x = 64) in;
writeonly buffer Particles { Particle particles[]; };
layout(push_constant) uniform Args { uint n; Particle first; };

/// Particle `i` is `first`, with `i` added to its mass.
void main() {
    uint i = vka_index();
    if (i >= n) return;
    particles[i] = first;
    particles[i].mass += float(i);
}
