#version 450
// Turns each Philox block into 16 bytes of output.
//
// Vulkan lets `log`, `sqrt`, `sin` and division differ between devices, and has no `log` or `sin`
// for doubles. Normals are therefore built from sums and products, which round alike everywhere.
#include <vkarena/philox.glsl>
#include "number.glsl"
layout(local_size_x = 256) in;

// The values of `Distribution` in src/ops/random.rs.
layout(constant_id = 1) const uint distribution = 0u;
#define BITS_ONLY 0u
#define UNIFORM 1u
// The blocks that one invocation draws.
layout(constant_id = 2) const uint items = 1u;

layout(binding = 0) readonly buffer Position { uvec2 position[]; };
layout(binding = 1) writeonly buffer Words { uint words[]; };
layout(binding = 1) writeonly buffer Blocks { uvec4 blocks[]; };
layout(push_constant) uniform Args { uvec2 key; uvec2 stream; uint first_block; uint len; };

#if BITS == 32
#define pair vec2
#define FRACTION 23
#define BIAS 127
#define TERMS 5
#define REFINEMENTS 3
#define ROOT_GUESS 0x5f375a86u
#define LN_2 0.6931471805599453
#define HALF_PI 1.5707963267948966
#else
#define pair dvec2
#define FRACTION 52
#define BIAS 1023
#define TERMS 10
#define REFINEMENTS 4
#define ROOT_GUESS 0x5fe6eb50c7b537a9ul
#define LN_2 0.6931471805599453lf
#define HALF_PI 1.5707963267948966lf
#endif

#define ODD(n) real(1.0lf / (2.0lf * n + 1.0lf))
const real LOG_SERIES[10] = {ODD(0), ODD(1), ODD(2), ODD(3), ODD(4), ODD(5), ODD(6), ODD(7), ODD(8), ODD(9)};
// The ratio of each term to the one before, in the Taylor series of the cosine and the sine.
#define NEXT(n) pair(1.0lf / ((2.0lf * n - 1.0lf) * 2.0lf * n), 1.0lf / (2.0lf * n * (2.0lf * n + 1.0lf)))
const pair TURN_SERIES[10] = {NEXT(1), NEXT(2), NEXT(3), NEXT(4), NEXT(5), NEXT(6), NEXT(7), NEXT(8), NEXT(9), NEXT(10)};

// The low bits of a word that a float's significand has no room for.
#define SPARE (BITS - FRACTION - 1)

real power_of_two(int e) { return as_real(word(BIAS + e) << FRACTION); }

// A number in [0, 1), from as many high bits as the type holds exactly.
real unit(word bits) { return real(bits >> SPARE) * power_of_two(-FRACTION - 1); }

// Arithmetic bounds the speed of normals, so the functions below spare every instruction that they
// can. Each `fma` multiplies by a power of two, so it rounds alike whether or not a device fuses it.

real inverse_root(real x) {
    precise real y = as_real(ROOT_GUESS - (as_word(x) >> 1));
    [[unroll]] for (int i = 0; i < REFINEMENTS; i++) y = y + y * fma(x * y * y, real(-0.5), real(0.5));
    return y;
}

// -2 ln x, which is the square of a radius.
real minus_two_logs(real x) {
    // x = m 2^e with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)).
    int e = int(as_word(x * real(1.4142135)) >> FRACTION) - BIAS;
    real m = as_real(as_word(x) - (word(e) << FRACTION));
    precise real root = inverse_root(m + 1.0);
    precise real s = (m - 1.0) * root * root;
    precise real series = LOG_SERIES[TERMS - 1];
    [[unroll]] for (int n = TERMS - 2; n >= 0; n--) series = series * (s * s) + LOG_SERIES[n];
    precise real result = fma(s * series, real(-4.0), real(e) * (-2.0 * LN_2));
    return result;
}

// The cosine and the sine of `bits` / 2^BITS of a turn.
pair direction(word bits) {
    // The angle is measured from the nearest quarter turn.
    word quarter = bits + (SIGN >> 2);
    precise real angle = real(signed_word(bits << 2) >> SPARE) * (HALF_PI / real(word(2) << FRACTION));
    precise real square = angle * angle;
    precise pair series = 1.0 - square * TURN_SERIES[TERMS - 1];
    [[unroll]] for (int n = TERMS - 2; n > 0; n--) series = 1.0 - square * TURN_SERIES[n] * series;
    series.x = fma(square * series.x, real(-0.5), real(1.0));
    series.y = (1.0 - square * TURN_SERIES[0].y * series.y) * angle;
    // Odd quarters swap the two. The sine is negated in the last two quarters, and the cosine a
    // quarter earlier.
    pair turned = mix(series, series.yx, bvec2((quarter & SIGN >> 1) != 0));
    word cosine_sign = (quarter + (SIGN >> 1)) & SIGN, sine_sign = quarter & SIGN;
    return pair(as_real(as_word(turned.x) ^ cosine_sign), as_real(as_word(turned.y) ^ sine_sign));
}

// Box and Muller's transform.
pair normals(word for_radius, word for_angle) {
    // `u` is (for_radius + 0.5) / 2^BITS, which is in (0, 1]. It is the sum of two exact parts, so
    // every device rounds it alike. The low part starts as the last bits of a power of two.
    word base = word(BIAS + FRACTION - BITS) << FRACTION;
    precise real low = as_real(base | for_radius & (word(1) << SPARE) - 1) - as_real(base - 1);
    precise real u = fma(real(for_radius >> SPARE), power_of_two(-FRACTION - 1), low);
    precise real square = minus_two_logs(u);
    precise pair result = square * inverse_root(square) * direction(for_angle);
    return mix(pair(0.0), result, bvec2(square > 0.0));
}

uvec4 distributed(uvec4 bits) {
    if (distribution == BITS_ONLY) return bits;
#if BITS == 32
    if (distribution == UNIFORM) return as_word(vec4(unit(bits.x), unit(bits.y), unit(bits.z), unit(bits.w)));
    return as_word(vec4(normals(bits.x, bits.y), normals(bits.z, bits.w)));
#else
    word a = packUint2x32(bits.xy), b = packUint2x32(bits.zw);
    pair values = distribution == UNIFORM ? pair(unit(a), unit(b)) : normals(a, b);
    return uvec4(unpackDouble2x32(values.x), unpackDouble2x32(values.y));
#endif
}

void draw(uint block, uvec2 start) {
    uint carry, low = uaddCarry(start.x, first_block + block, carry);
    uvec4 result = distributed(vka_philox(uvec4(low, start.y + carry, stream), key));
    if (4u * block + 4u <= len) {
        blocks[block] = result;
        return;
    }
    [[unroll]] for (uint w = 0u; w < 3u; w++) {
        if (4u * block + w < len) words[4u * block + w] = result[w];
    }
}

void main() {
    uint first = gl_WorkGroupID.x * items * 256u + gl_LocalInvocationID.x;
    if (4u * first >= len) return;
    uvec2 start = position[0];
    [[unroll]] for (uint k = 0u; k < items; k++) draw(first + 256u * k, start);
}
