// Converts unsigned integers to the nearest float.
//
// Vulkan lets a conversion give either neighbour. SwiftShader converts the low 31 bits and then
// adds 2^31, so it rounds twice. Here the parts convert exactly, and one addition does the rounding.

float to_float(uint x) { return float(x >> 16) * 65536.0 + float(x & 0xffffu); }

// Converts a 64-bit integer, given low word first.
float to_float(uvec2 x) {
    if (x.y == 0u) return to_float(x.x);
    // Keep the top 32 bits. The lowest of them also records whether any dropped bit was set.
    int spare = 31 - findMSB(x.y);
    uint top = x.y << spare | x.x >> 1 >> (31 - spare) | min(x.x << spare, 1u);
    return uintBitsToFloat(floatBitsToUint(to_float(top)) + (uint(32 - spare) << 23));
}

double to_double(uvec2 x) { return double(x.y) * 4294967296.0lf + double(x.x); }
