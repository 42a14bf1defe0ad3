// Part of math.glsl: the few functions that differ between `float` and `double`.

#define VKAM_FRACTION_BITS VKAM_PICK(23, 52)
#define VKAM_BIAS VKAM_PICK(127, 1023)
// Where the exponent starts in the high word.
#define VKAM_EXPONENT_SHIFT VKAM_PICK(23, 20)
#define VKAM_SIGN 0x80000000u

// Lets a test make the device's estimates as poor as Vulkan allows.
#ifndef VKAM_ESTIMATE
#define VKAM_ESTIMATE(value) (value)
#endif

// The word that holds the sign and the exponent, and the other one.
uint vkam_high(float x) { return floatBitsToUint(x); }
uint vkam_high(double x) { return unpackDouble2x32(x).y; }
uint vkam_low(float x) { return 0u; }
uint vkam_low(double x) { return unpackDouble2x32(x).x; }

// `x` with another high word.
float vkam_with_high(float x, uint high) { return uintBitsToFloat(high); }
double vkam_with_high(double x, uint high) { return packDouble2x32(uvec2(vkam_low(x), high)); }

// `x` rounded to half of its digits, so that the product of two such numbers is exact.
float vkam_head(float x) { return uintBitsToFloat((floatBitsToUint(x) + 0x800u) & ~0xfffu); }
double vkam_head(double x) {
    uint carry;
    uint low = uaddCarry(vkam_low(x), 0x4000000u, carry);
    return packDouble2x32(uvec2(low & ~0x7ffffffu, vkam_high(x) + carry));
}

// 1 / x and 1 / sqrt(x) to within 3 ulp, for x between 2^-100 and 2^100 in size. Vulkan promises
// no more digits for `double` than for `float`, so those start from a float and take a cubic step.
float vkam_inverse(float x) { return VKAM_ESTIMATE(1.0 / x); }
precise double vkam_inverse(double x) {
    double y = double(vkam_inverse(float(x)));
    double error = 1.0 - x * y;
    return y + y * (error + error * error);
}

float vkam_inverse_sqrt(float x) { return VKAM_ESTIMATE(inversesqrt(x)); }
precise double vkam_inverse_sqrt(double x) {
    double y = double(vkam_inverse_sqrt(float(x)));
    double error = 1.0 - x * (y * y);
    return y + y * error * (0.5 + 0.375 * error);
}
