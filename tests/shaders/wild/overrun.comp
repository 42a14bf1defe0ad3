#version 450
layout(local_size_x = 64) in;
buffer X { uint x[]; };

/// Adds one to an element for each invocation, and forgets the bounds test.
void main() { x[gl_GlobalInvocationID.x] += 1; }
