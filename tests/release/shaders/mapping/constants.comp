#version 450
layout(local_size_x_id = 0, local_size_y_id = 7) in;
layout(constant_id = 0) const uint WIDTH = 4;
layout(constant_id = 1) const float GAIN = 1.5;
layout(constant_id = 2) const int BIAS = -3;
layout(constant_id = 3) const bool FLIP = false;
shared float tile[gl_WorkGroupSize.x * 2];
layout(binding = 0) writeonly buffer Out { float seen[]; };

void main() {
    uint i = gl_LocalInvocationID.x;
    tile[2 * i + 1] = float(int(i) + BIAS) * GAIN;
    barrier();
    seen[i] = tile[2 * (FLIP ? WIDTH - 1 - i : i) + 1];
}
