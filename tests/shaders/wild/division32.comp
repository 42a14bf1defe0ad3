#version 450
layout(local_size_x = 1) in;
readonly buffer Pairs { ivec2 pairs[]; };
writeonly buffer Results { int results[][3]; };

/// The signed quotient of each pair, and its unsigned quotient and remainder.
void main() {
    uint g = gl_GlobalInvocationID.x;
    int a = pairs[g].x, b = pairs[g].y;
    results[g][0] = a / b;
    results[g][1] = int(uint(a) / uint(b));
    results[g][2] = int(uint(a) % uint(b));
}
