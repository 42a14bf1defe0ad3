// Part of math.glsl: special values, exponents, arithmetic with extra digits, division and roots.

#define VKAM_FROM_HIGH(high) vkam_with_high(vkam_real(0.0), high)
// The high word of 2^e.
#define VKAM_HIGH_OF(e) (uint(VKAM_BIAS + (e)) << VKAM_EXPONENT_SHIFT)
#define VKAM_POW2(e) VKAM_FROM_HIGH(VKAM_HIGH_OF(e))
#define VKAM_INFINITE VKAM_HIGH_OF(VKAM_BIAS + 1)
#define VKAM_INFINITY VKAM_FROM_HIGH(VKAM_INFINITE)
#define VKAM_NAN VKAM_FROM_HIGH(VKAM_INFINITE | VKAM_INFINITE >> 1)
// The exponent that stands for infinity, and its negative for zero.
#define VKAM_ENDLESS 10000

// An integer that orders as |x| does, NaN last. It compares exactly with any VKAM_HIGH_OF.
uint vkam_size(vkam_real x) { return (vkam_high(x) & ~VKAM_SIGN) | min(vkam_low(x), 1u); }

bool vka_isnan(vkam_real x) { return vkam_size(x) > VKAM_INFINITE; }
bool vka_isinf(vkam_real x) { return vkam_size(x) == VKAM_INFINITE; }
bool vka_isfinite(vkam_real x) { return vkam_size(x) < VKAM_INFINITE; }
bool vka_signbit(vkam_real x) { return vkam_high(x) >= VKAM_SIGN; }
bool vkam_is_zero(vkam_real x) { return vkam_size(x) == 0u; }

// Whether `x` is so small that it is its own sine, its own expm1, and so on.
bool vkam_is_tiny(vkam_real x) { return vkam_size(x) < VKAM_HIGH_OF(-60); }

vkam_real vkam_abs(vkam_real x) { return vkam_with_high(x, vkam_high(x) & ~VKAM_SIGN); }

vkam_real vkam_negate_if(bool negate, vkam_real x) {
    return vkam_with_high(x, vkam_high(x) ^ (negate ? VKAM_SIGN : 0u));
}

vkam_real vka_copysign(vkam_real x, vkam_real sign) {
    return vkam_with_high(x, (vkam_high(x) & ~VKAM_SIGN) | (vkam_high(sign) & VKAM_SIGN));
}

// Clamps to ±bound, infinities and NaNs too.
vkam_real vkam_limit(vkam_real x, vkam_real bound) {
    return vkam_size(x) > vkam_size(bound) ? vka_copysign(bound, x) : x;
}

int vkam_exponent(vkam_real x) { return int(vkam_size(x) >> VKAM_EXPONENT_SHIFT) - VKAM_BIAS; }

vkam_real vkam_with_exponent(vkam_real x, int e) {
    return vkam_with_high(x, (vkam_high(x) & ~VKAM_INFINITE) | VKAM_HIGH_OF(e));
}

// Splits |x| into m 2^e with m in [1, 2), subnormals too. Zero gives m = 0. The exponents of zero
// and infinity are so far out that `vkam_scale` brings those values back.
vkam_real vkam_frexp(vkam_real x, out int e) {
    vkam_real m = vkam_with_exponent(vkam_abs(x), 0);
    e = vka_isfinite(x) ? vkam_exponent(x) : VKAM_ENDLESS;
    if (e == -VKAM_BIAS) {
        m -= 1.0;
        e = vkam_is_zero(x) ? -VKAM_ENDLESS : e + 1 + vkam_exponent(m);
        m = vkam_is_zero(x) ? m : vkam_with_exponent(m, 0);
    }
    return m;
}

// x 2^n for a finite `x`, which counts as zero if it is subnormal.
vkam_real vkam_scale(vkam_real x, int n) {
    const int least = 1 - VKAM_BIAS;
    int e = vkam_exponent(x) + n;
    vkam_real size = vkam_with_exponent(x, clamp(e, least, VKAM_BIAS));
    size *= VKAM_POW2(clamp(e - least, -64, 0));
    size = e > VKAM_BIAS ? VKAM_INFINITY : size;
    return vka_copysign(vkam_exponent(x) < least ? vkam_real(0.0) : size, x);
}

// A pair stands for the sum of its two parts: a rounded value, and what the rounding left out.

// a + b exactly (Knuth's two-sum).
precise vkam_pair vkam_two_sum(vkam_real a, vkam_real b) {
    vkam_real sum = a + b;
    vkam_real from_b = sum - a;
    return vkam_pair(sum, (a - (sum - from_b)) + (b - from_b));
}

// The same in half the steps, if |a| >= |b| or `a` is a multiple of b's last place (Dekker).
precise vkam_pair vkam_fast_two_sum(vkam_real a, vkam_real b) {
    vkam_real sum = a + b;
    return vkam_pair(sum, b - (sum - a));
}

// The next four are good to one and a half times the type's digits. Their operands must be of
// moderate size, so that no part overflows or underflows.

precise vkam_pair vkam_add(vkam_pair a, vkam_pair b) {
    vkam_pair sum = vkam_two_sum(a.x, b.x);
    return vkam_fast_two_sum(sum.x, sum.y + (a.y + b.y));
}

precise vkam_pair vkam_multiply(vkam_pair a, vkam_pair b) {
    vkam_real a_head = vkam_head(a.x), b_head = vkam_head(b.x);
    vkam_real rest = a_head * ((b.x - b_head) + b.y) + ((a.x - a_head) + a.y) * b.x;
    return vkam_fast_two_sum(a_head * b_head, rest);
}

precise vkam_pair vkam_divide(vkam_pair a, vkam_pair b) {
    vkam_real reciprocal = vkam_inverse(b.x);
    vkam_real quotient = vkam_head(a.x * reciprocal), b_head = vkam_head(b.x);
    vkam_real remainder = (a.x - quotient * b_head) + (a.y - quotient * ((b.x - b_head) + b.y));
    return vkam_fast_two_sum(quotient, remainder * reciprocal);
}

precise vkam_pair vkam_root(vkam_real x) {
    vkam_real reciprocal = vkam_inverse_sqrt(max(x, VKAM_POW2(-100)));
    vkam_real root = vkam_head(x * reciprocal);
    // The second factor is 1 / (root + sqrt(x)), to first order.
    vkam_real rest = (x - root * root) * (reciprocal * (0.75 - 0.25 * (root * reciprocal)));
    return vkam_fast_two_sum(root, rest);
}

#define VKAM_EXACT(x) vkam_pair(x, 0.0)

vkam_real vka_div(vkam_real a, vkam_real b) {
    int a_exponent, b_exponent;
    vkam_real above = vkam_frexp(a, a_exponent);
    vkam_real below = max(vkam_frexp(b, b_exponent), 1.0);
    vkam_real quotient = vkam_divide(VKAM_EXACT(above), VKAM_EXACT(below)).x;
    quotient = vkam_scale(quotient, a_exponent - b_exponent);
    bool indeterminate = a_exponent == b_exponent && abs(a_exponent) == VKAM_ENDLESS;
    if (indeterminate || vka_isnan(a) || vka_isnan(b)) return VKAM_NAN;
    return vkam_negate_if(vka_signbit(a) != vka_signbit(b), quotient);
}

vkam_real vka_sqrt(vkam_real x) {
    int e;
    vkam_real m = vkam_frexp(x, e);
    vkam_real root = vkam_root(vkam_with_exponent(m, e & 1)).x;
    root = vkam_with_exponent(root, vkam_exponent(root) + (e >> 1));
    if (vkam_is_zero(x)) return x;
    return vka_signbit(x) ? VKAM_NAN : vka_isfinite(x) ? root : x;
}

// Divides both parts by 2^e, so that the larger is in [1, 2). An infinite part becomes ±1.
vkam_pair vkam_normalize(vkam_pair z, out int e) {
    int x_exponent, y_exponent;
    vkam_real x = vkam_frexp(z.x, x_exponent), y = vkam_frexp(z.y, y_exponent);
    e = max(x_exponent, y_exponent);
    return vkam_pair(
        vka_copysign(vkam_scale(x, x_exponent - e), z.x),
        vka_copysign(vkam_scale(y, y_exponent - e), z.y));
}

vkam_real vkam_length(vkam_pair z) { return vkam_root(z.x * z.x + z.y * z.y).x; }

vkam_real vka_hypot(vkam_real x, vkam_real y) {
    int e;
    vkam_real size = vkam_length(vkam_normalize(vkam_pair(x, y), e));
    if (vka_isinf(x) || vka_isinf(y)) return VKAM_INFINITY;
    return vka_isnan(x) || vka_isnan(y) ? VKAM_NAN : vkam_scale(size, e);
}
