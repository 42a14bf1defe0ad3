#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Args { uint side; };

/// y ← A·x, where A is the five-point stencil of −∇² on a square that is zero all round.
void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    if (at.x >= side || at.y >= side) return;
    uint i = at.y * side + at.x;
    float here = x[i];
    y[i] = (here - (at.x > 0 ? x[i - 1] : 0.0)) + (here - (at.x + 1 < side ? x[i + 1] : 0.0))
         + (here - (at.y > 0 ? x[i - side] : 0.0)) + (here - (at.y + 1 < side ? x[i + side] : 0.0));
}
