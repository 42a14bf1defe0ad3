#version 450
layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 0) readonly buffer X4 { vec4 x4[]; };
layout(binding = 1) readonly buffer Y { float y[]; };
layout(binding = 1) buffer Y4 { vec4 y4[]; };

/// The wide views are used first, and the narrow ones declared first.
void main() {
    y4[0] = 2.0 * x4[1];
    y4[1] = vec4(x[0], y[8], 0.0, 0.0);
}
