#version 450
// Moves a generator's 64-bit position on the device, so that each replay of a graph moves it too.
layout(local_size_x = 1) in;

layout(binding = 0) buffer Position { uvec2 position[]; };
layout(push_constant) uniform Args { uint blocks; };

void main() {
    uint carry;
    position[0].x = uaddCarry(position[0].x, blocks, carry);
    position[0].y += carry;
}
