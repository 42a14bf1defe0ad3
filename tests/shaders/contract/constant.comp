#version 450
layout(constant_id = 0) const uint value = 0;
buffer X { uint x[]; };

/// Stores its constant, so that each value is a pipeline of its own.
void main() {
    x[0] = value;
}
