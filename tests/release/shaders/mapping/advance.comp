#version 450
layout(local_size_x = 64) in;
#include <vkarena.glsl>
#include "particle.glsl"
layout(set = 3, binding = 9) readonly buffer Particles { Particle particles[]; };
layout(set = 1, binding = 4) writeonly buffer Positions { vec3 positions[]; };
layout(set = 1, binding = 0) uniform Step { float weights[3]; mat2 turn; Particle wind; } timeStep;

void main() {
    uint i = vka_index();
    if (i >= particles.length()) return;
    vec2 velocity = timeStep.turn * particles[i].velocity + timeStep.wind.velocity;
    positions[i] = particles[i].position + vec3(velocity, particles[i].mass) * timeStep.weights[2];
}
