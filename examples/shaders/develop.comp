#version 450
layout(local_size_x = 32, local_size_y = 8) in;
// Two 16-bit pixels a word, so that it needs no 16-bit storage of the device.
layout(binding = 0) readonly buffer Raw { uint raw[]; };
layout(binding = 1) writeonly buffer Picture { float picture[]; };
layout(push_constant) uniform Args { int width; int height; float black; float gain; };

float pixel(int x, int y) {
    int i = clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1);
    return float(bitfieldExtract(raw[i / 2], 16 * (i % 2), 16));
}

/// Blurs a camera's raw frame with a 5×5 binomial filter, and maps its range to 0..1.
void main() {
    const float weights[5] = float[](1, 4, 6, 4, 1);
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int down = 0; down < 5; down++) {
        for (int across = 0; across < 5; across++) {
            sum += weights[down] * weights[across] * pixel(x + across - 2, y + down - 2);
        }
    }
    picture[y * width + x] = (sum / 256 - black) * gain;
}
