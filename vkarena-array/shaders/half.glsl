// Rounds the floats with these bits to the nearest `f16`, as generated kernels do. A plain
// conversion may round either way.
vec4 nearest_f16(uvec4 bits) {
    const uint LEAST_NORMAL = 0x38800000, TOO_LARGE = 0x47800000, INFINITY = 0x7f800000;
    // The bits of the distance between one `f16` and the next, which is a power of two.
    uvec4 spacing = clamp(bits & INFINITY, LEAST_NORMAL, TOO_LARGE) - (10 << 23);
    vec4 count = roundEven(abs(uintBitsToFloat(bits)) * uintBitsToFloat((254 << 23) - spacing));
    vec4 size = count * uintBitsToFloat(spacing);
    uvec4 result = mix(floatBitsToUint(size), uvec4(INFINITY), greaterThanEqual(size, vec4(65536)));
    return uintBitsToFloat(result | bits & 0x80000000);
}
