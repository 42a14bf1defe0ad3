#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const uint EXPONENT = 2;
buffer Y { float y[]; };

/// Raises each element to the power `EXPONENT`.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= y.length()) return;
    float product = 1.0;
    for (uint k = 0; k < EXPONENT; k++) product *= y[i];
    y[i] = product;
}
