#version 450
// The functions of floats that generated kernels call. It is compiled ahead, with and without
// WITH_F64, and not optimized, so that the functions stay functions. A test checks that the two
// .spv files are fresh, and says how to refresh them.
//
// A function is named for its operation and its type, as in exp_real_f32 or divide_complex_f64.
// Its parameters are `const`, which makes glslang pass them by value.
#include <vkarena/math.glsl>

// Three functions of `float` are in the inner loop of so many kernels that they have forms of
// their own here, several times shorter than those of math.glsl and with no branch.

// The first 12 bits of x. A product of two such numbers is exact.
float head(float x) { return uintBitsToFloat(floatBitsToUint(x) & 0xfffff000u); }

// From here up, what is left of a number after its first 36 bits is still a normal number.
const float ROOMY = 1e-27;

// Vulkan's `/` may miss 49 / 49 by two places, and has no result for a divisor over 2^126. One
// step of refinement makes this one exact wherever the quotient is a float.
precise float quick_divide(float a, float b) {
    float scale = abs(b) > 1e30 ? 1.0 / 1073741824.0 : abs(b) < 1e-30 ? 1073741824.0 : 1.0;
    a *= scale;
    b *= scale;
    float inverse = 1.0 / b;
    float rough = a * inverse;
    float first = head(rough);
    float refined = first + ((a - first * head(b)) - first * (b - head(b))) * inverse;
    bool is_roomy = min(abs(a), abs(rough)) > ROOMY;
    bool is_small = max(abs(a), abs(rough)) < 1e38;
    return all(bvec2(is_roomy, is_small)) ? refined : rough;
}

precise float quick_sqrt(float x) {
    float rough = sqrt(x);
    float first = head(rough);
    float refined = first + (x - first * first) / (first + rough);
    float root = all(bvec2(x > ROOMY, x < 1e38)) ? refined : rough;
    return x < 0.0 ? uintBitsToFloat(0x7fc00000u) : root;
}

// e^x = 2^n e^r, with |r| at most ln(2) / 2. Taylor's series to r^7 is then good to 0.1 ulp.
precise float quick_exp(float x) {
    float limited = clamp(x, -104.0, 89.0);
    float n = roundEven(limited * 1.44269504);
    // The first part of ln(2) has 16 bits, so its product with n is exact.
    // `fma` would not do: `precise` does not reach it, and a driver may then add the parts first.
    float r = (limited - n * 0.693145751953125) - n * 1.42860682e-6;
    float series = fma(r, 1.0 / 5040.0, 1.0 / 720.0);
    series = fma(r, fma(r, fma(r, fma(r, series, 1.0 / 120.0), 1.0 / 24.0), 1.0 / 6.0), 0.5);
    float power = 1.0 + fma(r * r, series, r);
    // 2^n may be out of range where the result is not, so it comes in two factors.
    int first = int(n) >> 1;
    power *= intBitsToFloat((first + 127) << 23);
    power *= intBitsToFloat((int(n) - first + 127) << 23);
    return vka_isnan(x) ? x : power;
}

// The same three in a fraction of the steps, for NVIDIA's GPUs: their `fma` rounds once, and their
// `exp2` is within 2 ulp for any argument. A zero, an infinity or a NaN on the way makes the refined
// value zero or NaN, and the rough one is right then.

float nvidia_divide_real_f32(const float above, const float below) {
    float scale = abs(below) > 1e30 ? 1.0 / 1073741824.0 : 1.0;
    precise float a = above * scale, b = below * scale;
    precise float inverse = 1.0 / b, rough = a * inverse;
    precise float refined = fma(fma(-rough, b, a), inverse, rough);
    return abs(refined) > 0.0 ? refined : rough;
}

float nvidia_sqrt_real_f32(const float x) {
    precise float inverse = inversesqrt(x), rough = x * inverse;
    precise float refined = fma(fma(-rough, rough, x), 0.5 * inverse, rough);
    float plain = sqrt(x);
    return refined > 0.0 ? refined : plain;
}

float nvidia_exp_real_f32(const float x) {
    precise float power = x * 1.44269502, rough = exp2(power);
    // x - power ln(2), which is what rounding left out of `power`.
    precise float rest = fma(power, 1.90465421e-9, fma(power, -0.693147182, x));
    precise float refined = fma(rough, rest, rough);
    return refined > 0.0 ? refined : rough;
}

// The exact remainder of the truncated quotient, by long division: each turn takes away the
// greatest multiple of |b| by a power of two that fits.
#define REMAINDER(real) \
    precise real truncated_remainder(real a, real b) { \
        real rest = abs(a), size = abs(b); \
        if (!vka_isfinite(a) || vka_isnan(b) || size == 0.0) return real(uintBitsToFloat(0x7fc00000u)); \
        if (vka_isinf(b)) return a; \
        int exponent; \
        real fraction = 2.0 * frexp(size, exponent); \
        for (int turn = 0; turn < 2200 && rest >= size; turn++) { \
            real own = 2.0 * frexp(rest, exponent); \
            rest -= ldexp(fraction, exponent - (own < fraction ? 2 : 1)); \
        } \
        return vka_copysign(rest, a); \
    }

#define ONE(name, real, type, function) \
    real name##_real_##type(const real x) { return function(x); }
#define TWO(name, real, type, function) \
    real name##_real_##type(const real a, const real b) { return function(a, b); }
#define COMPLEX(name, real, pair, type, function) \
    pair name##_complex_##type(const real re, const real im) { return function(pair(re, im)); }

#define PLAIN_FUNCTIONS(EACH, real, type) \
    EACH(log, real, type, vka_log) EACH(expm1, real, type, vka_expm1) \
    EACH(log1p, real, type, vka_log1p) EACH(log2, real, type, vka_log2) \
    EACH(log10, real, type, vka_log10) EACH(erf, real, type, vka_erf) \
    EACH(sin, real, type, vka_sin) EACH(cos, real, type, vka_cos) EACH(tan, real, type, vka_tan) \
    EACH(asin, real, type, vka_asin) EACH(acos, real, type, vka_acos) \
    EACH(atan, real, type, vka_atan) EACH(sinh, real, type, vka_sinh) \
    EACH(cosh, real, type, vka_cosh) EACH(tanh, real, type, vka_tanh)

// The compiler drops a function that `main` does not reach, so use_TYPE calls every one.
#define USE(name, real, type, function) name##_real_##type(x);

#define LIBRARY(real, pair, type, own_divide, own_sqrt, own_exp) \
    REMAINDER(real) \
    PLAIN_FUNCTIONS(ONE, real, type) \
    ONE(sqrt, real, type, own_sqrt) ONE(exp, real, type, own_exp) \
    TWO(divide, real, type, own_divide) TWO(remainder, real, type, truncated_remainder) \
    TWO(pow, real, type, vka_pow) TWO(atan2, real, type, vka_atan2) \
    TWO(hypot, real, type, vka_hypot) \
    COMPLEX(sqrt, real, pair, type, vka_csqrt) COMPLEX(exp, real, pair, type, vka_cexp) \
    COMPLEX(log, real, pair, type, vka_clog) \
    precise pair multiply_complex_##type(const real a, const real b, const real c, const real d) { \
        return pair(a * c - b * d, a * d + b * c); \
    } \
    pair divide_complex_##type(const real a, const real b, const real c, const real d) { \
        return vka_cdiv(pair(a, b), pair(c, d)); \
    } \
    void use_##type(const real x) { \
        PLAIN_FUNCTIONS(USE, real, type) \
        sqrt_real_##type(x); exp_real_##type(x); \
        divide_real_##type(x, x); remainder_real_##type(x, x); \
        pow_real_##type(x, x); atan2_real_##type(x, x); hypot_real_##type(x, x); \
        sqrt_complex_##type(x, x); exp_complex_##type(x, x); log_complex_##type(x, x); \
        multiply_complex_##type(x, x, x, x); divide_complex_##type(x, x, x, x); \
    }

LIBRARY(float, vec2, f32, quick_divide, quick_sqrt, quick_exp)
#ifdef WITH_F64
LIBRARY(double, dvec2, f64, vka_div, vka_sqrt, vka_exp)
#endif

void main() {
    use_f32(0.0);
    nvidia_divide_real_f32(1.0, 1.0);
    nvidia_sqrt_real_f32(1.0);
    nvidia_exp_real_f32(1.0);
#ifdef WITH_F64
    use_f64(0.0lf);
#endif
}
