#version 450
layout(local_size_x = 1) in;
buffer X { uint x[]; };

/// Keeps the device busy, in a loop short enough for a software driver to finish.
void main() {
    uint value = x[0];
    for (uint i = 0; i < 50000; i++) value = (value ^ (value >> 7)) * 2654435761u + i;
    x[0] = value;
}
