#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 1) in;
readonly buffer Pairs { i64vec2 pairs[]; };
writeonly buffer Results { int64_t results[][17]; };

/// Divides the top bits of each pair's first number by its second, at every width.
void main() {
    uint g = gl_GlobalInvocationID.x;
    int64_t a = pairs[g].x, b = pairs[g].y;
    results[g][0] = a / b;
    results[g][1] = int(a >> 32) / int(b);
    results[g][2] = int16_t(a >> 48) / int16_t(b);
    results[g][3] = int8_t(a >> 56) / int8_t(b);
    results[g][4] = (ivec2(1, a >> 32) / ivec2(b)).y;
    results[g][5] = int(a >> 32) / -1;
    results[g][6] = a % b;
    results[g][7] = int(a >> 32) % int(b);
    results[g][8] = int16_t(a >> 48) % int16_t(b);
    results[g][9] = int8_t(a >> 56) % int8_t(b);
    results[g][10] = int64_t(uint64_t(a) / uint64_t(b) + uint64_t(a) % uint64_t(b));
    results[g][11] = uint(a >> 32) / uint(b) + uint(a >> 32) % uint(b);
    results[g][12] = uint16_t(a >> 48) / uint16_t(b) + uint16_t(a >> 48) % uint16_t(b);
    results[g][13] = uint8_t(a >> 56) / uint8_t(b) + uint8_t(a >> 56) % uint8_t(b);
    results[g][14] = int(a) << int(b);
    results[g][15] = int(float(a) / float(b));
    results[g][16] = (uvec2(1, a >> 32) / uvec2(b) + uvec2(1, a >> 32) % uvec2(b)).y;
}
