#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Counter { uint counter[]; };

/// The least work that shows that it ran.
void main() { counter[0] += 1u; }
