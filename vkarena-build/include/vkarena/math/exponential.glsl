// Part of math.glsl: exponentials, logarithms, powers, the hyperbolic functions and erf.

// e^x is 0 or infinite beyond this, even when it is multiplied by any other number.
#define VKAM_EXP_LIMIT VKAM_PICK(300.0, 2200.0)

// Writes e^x as 2^n (1 + a + b), and returns a and b. The sum of both is at most 0.42 in size.
precise vkam_pair vkam_exp_reduced(vkam_pair x, out int n) {
    vkam_real high = vkam_limit(x.x, VKAM_EXP_LIMIT);
    vkam_real low = vkam_size(x.x) == vkam_size(high) ? x.y : vkam_real(0.0);
    vkam_real doublings = roundEven(high * VKAM_LOG2_E.x);
    n = int(doublings);
    high -= doublings * VKAM_LN2_SPLIT.x;
    low -= doublings * VKAM_LN2_SPLIT.y;
    vkam_real r = high + low;
    return vkam_pair(high, low + r * r * vkam_exp_series(r));
}

// e^x / 2^n, which is between 0.7 and 1.5.
precise vkam_pair vkam_exp_scaled(vkam_pair x, out int n) {
    vkam_pair parts = vkam_exp_reduced(x, n);
    vkam_pair sum = vkam_fast_two_sum(vkam_real(1.0), parts.x);
    return vkam_fast_two_sum(sum.x, sum.y + parts.y);
}

vkam_real vkam_exp(vkam_pair x) {
    int n;
    vkam_real scaled = vkam_exp_scaled(x, n).x;
    return vkam_scale(scaled, n);
}

vkam_real vka_exp(vkam_real x) { return vka_isnan(x) ? x : vkam_exp(VKAM_EXACT(x)); }

vkam_real vka_exp2(vkam_real x) {
    vkam_pair power = vkam_multiply(VKAM_EXACT(vkam_limit(x, VKAM_EXP_LIMIT)), VKAM_LN2);
    return vka_isnan(x) ? x : vkam_exp(power);
}

// (e^x - 1) / 2^excess. The excess is 0 unless e^x is so large that the 1 makes no difference.
precise vkam_pair vkam_expm1(vkam_real x, out int excess) {
    int n;
    vkam_pair parts = vkam_exp_reduced(VKAM_EXACT(x), n);
    excess = max(n - 64, 0);
    vkam_real power = VKAM_POW2(clamp(n, -64, 64));
    vkam_pair whole = vkam_two_sum(power, vkam_real(-1.0));
    return vkam_add(whole, power * parts);
}

vkam_real vka_expm1(vkam_real x) {
    int excess;
    vkam_real scaled = vkam_expm1(x, excess).x;
    return vkam_is_tiny(x) || vka_isnan(x) ? x : vkam_scale(scaled, excess);
}

// Splits a positive `x` into m 2^e with m between 1 / sqrt(2) and sqrt(2).
vkam_real vkam_log_reduced(vkam_real x, out int e) {
    vkam_real m = vkam_frexp(x, e);
    int halvings = m > 1.4142135 ? 1 : 0;
    e += halvings;
    return vkam_with_exponent(m, -halvings);
}

// ln(x 2^shift), for a positive, finite `x`. With m = 1 + f and s = f / (2 + f),
// ln m = 2 atanh s = f - f²/2 + s (f²/2 + 2 s²/3 + ...), where an error in s has little weight.
precise vkam_pair vkam_log(vkam_pair x, int shift) {
    int e;
    vkam_real m = vkam_log_reduced(x.x, e);
    vkam_pair f = vkam_fast_two_sum(m - 1.0, x.y * VKAM_POW2(clamp(-e, -100, 100)));
    vkam_real s = f.x * vkam_inverse(2.0 + f.x);
    vkam_real z = s * s, half_square = 0.5 * f.x * f.x;
    vkam_real series = z * (VKAM_TWO_THIRDS.x + z * vkam_log_series(z));
    vkam_pair whole = vkam_real(e + shift) * VKAM_LN2_SPLIT;
    vkam_real rest = (s * (half_square + series) + (whole.y + f.y)) - half_square;
    vkam_pair sum = vkam_fast_two_sum(whole.x, f.x);
    return vkam_fast_two_sum(sum.x, sum.y + rest);
}

// `usual` if `x` is positive and finite, and otherwise what every logarithm gives for it.
vkam_real vkam_log_or_special(vkam_real x, vkam_real usual) {
    if (vkam_is_zero(x)) return vkam_negate_if(true, VKAM_INFINITY);
    return vka_signbit(x) ? VKAM_NAN : vka_isfinite(x) ? usual : x;
}

vkam_real vka_log(vkam_real x) { return vkam_log_or_special(x, vkam_log(VKAM_EXACT(x), 0).x); }

vkam_real vka_log2(vkam_real x) {
    return vkam_log_or_special(x, vkam_multiply(vkam_log(VKAM_EXACT(x), 0), VKAM_LOG2_E).x);
}

vkam_real vka_log10(vkam_real x) {
    return vkam_log_or_special(x, vkam_multiply(vkam_log(VKAM_EXACT(x), 0), VKAM_LOG10_E).x);
}

vkam_real vka_log1p(vkam_real x) {
    vkam_pair sum = vkam_two_sum(x, vkam_real(1.0));
    vkam_real usual = vkam_is_tiny(x) ? x : vkam_log(sum, 0).x;
    return vkam_log_or_special(vka_isfinite(x) ? sum.x : x, usual);
}

// ln |x| with ten more bits than the type has. `pow` needs them, since it multiplies the error.
precise vkam_pair vkam_log_extended(vkam_real x) {
    int e;
    vkam_real f = vkam_log_reduced(x, e) - 1.0;
    vkam_pair s = vkam_divide(VKAM_EXACT(f), vkam_fast_two_sum(vkam_real(2.0), f));
    vkam_pair z = vkam_multiply(s, s);
    vkam_real higher = VKAM_TWO_THIRDS.y + z.x * vkam_log_series(z.x);
    vkam_pair series = vkam_fast_two_sum(VKAM_TWO_THIRDS.x, higher);
    vkam_pair log_m = vkam_add(2.0 * s, vkam_multiply(vkam_multiply(z, s), series));
    return vkam_add(vkam_real(e) * VKAM_LN2_SPLIT, log_m);
}

vkam_real vka_pow(vkam_real x, vkam_real y) {
    if (vkam_is_zero(y) || (vkam_high(x) == VKAM_HIGH_OF(0) && vkam_low(x) == 0u)) return 1.0;
    if (vka_isnan(x) || vka_isnan(y)) return VKAM_NAN;
    // Every power beyond this is even, and overflows or underflows unless |x| is 1.
    vkam_real power = vkam_limit(y, VKAM_POW2(70));
    bool whole = !vkam_is_tiny(power) && floor(power) == power;
    bool odd = whole && floor(0.5 * power) != 0.5 * power;
    vkam_real size = vkam_exp(vkam_multiply(vkam_log_extended(x), VKAM_EXACT(power)));
    if (vkam_is_zero(x) || vka_isinf(x)) {
        size = vkam_is_zero(x) == vka_signbit(y) ? VKAM_INFINITY : vkam_real(0.0);
    } else if (vka_signbit(x) && !whole) {
        size = VKAM_NAN;
    }
    return vkam_negate_if(odd && vka_signbit(x), size);
}

// With t = e^|x| - 1, 2 sinh |x| = t + t / (t + 1) and 2 cosh x = 2 + t - t / (t + 1).

vkam_real vka_sinh(vkam_real x) {
    int excess;
    vkam_pair t = vkam_expm1(vkam_abs(x), excess);
    vkam_real twice = vkam_add(t, vkam_divide(t, vkam_add(t, VKAM_EXACT(1.0)))).x;
    return vkam_is_tiny(x) || vka_isnan(x) ? x : vka_copysign(vkam_scale(twice, excess - 1), x);
}

vkam_real vka_cosh(vkam_real x) {
    int excess;
    vkam_pair t = vkam_expm1(vkam_abs(x), excess);
    vkam_pair difference = vkam_add(t, -vkam_divide(t, vkam_add(t, VKAM_EXACT(1.0))));
    return vka_isnan(x) ? x : vkam_scale(vkam_add(difference, VKAM_EXACT(2.0)).x, excess - 1);
}

vkam_real vka_tanh(vkam_real x) {
    int excess;
    vkam_pair t = vkam_expm1(2.0 * vkam_limit(vkam_abs(x), vkam_real(22.0)), excess);
    vkam_real size = vkam_divide(t, vkam_add(t, VKAM_EXACT(2.0))).x;
    return vkam_is_tiny(x) || vka_isnan(x) ? x : vka_copysign(size, x);
}

// Beyond this, asinh x and acosh x are both ln 2x.
#define VKAM_FAR VKAM_POW2(28)

// ln(1 + excess) if `x` is within VKAM_FAR, and else ln 2x.
vkam_real vkam_inverse_hyperbolic(vkam_real x, vkam_real excess) {
    bool far = vkam_size(x) > vkam_size(VKAM_FAR);
    vkam_pair sum = far ? VKAM_EXACT(x) : vkam_two_sum(excess, vkam_real(1.0));
    return vka_isfinite(x) ? vkam_log(sum, far ? 1 : 0).x : x;
}

vkam_real vka_asinh(vkam_real x) {
    vkam_real a = vkam_limit(vkam_abs(x), VKAM_FAR);
    vkam_pair below = vkam_add(vkam_root(1.0 + a * a), VKAM_EXACT(1.0));
    vkam_real excess = a + vkam_divide(VKAM_EXACT(a * a), below).x;
    return vkam_is_tiny(x) ? x : vka_copysign(vkam_inverse_hyperbolic(vkam_abs(x), excess), x);
}

precise vkam_real vka_acosh(vkam_real x) {
    if (vka_signbit(x) || vkam_size(x) < VKAM_HIGH_OF(0)) return VKAM_NAN;
    vkam_real t = vkam_limit(x, VKAM_FAR) - 1.0;
    vkam_pair root = vkam_root(2.0 * t + t * t);
    return vkam_inverse_hyperbolic(x, root.x + (root.y + t));
}

vkam_real vka_atanh(vkam_real x) {
    if (vkam_size(x) > VKAM_HIGH_OF(0)) return VKAM_NAN;
    if (vkam_size(x) == VKAM_HIGH_OF(0)) return vka_copysign(VKAM_INFINITY, x);
    vkam_real a = vkam_abs(x);
    vkam_pair excess = vkam_divide(VKAM_EXACT(2.0 * a), vkam_fast_two_sum(vkam_real(1.0), -a));
    vkam_real twice = vkam_log(vkam_add(excess, VKAM_EXACT(1.0)), 0).x;
    return vkam_is_tiny(x) ? x : vka_copysign(0.5 * twice, x);
}

precise vkam_real vka_erf(vkam_real x) {
    vkam_real a = vkam_limit(vkam_abs(x), VKAM_ERF_LIMIT), size;
    if (a < 1.0) {
        // The exponent is applied last, so that a device that flushes subnormals to zero loses
        // neither a subnormal `x`, whose erf may be normal, nor the smaller term of a tiny result.
        int e;
        vkam_real m = vkam_frexp(a, e);
        size = vkam_scale(m + m * vkam_erf_series(a * a), e);
    } else {
        size = 1.0 - vkam_exp(VKAM_EXACT(vkam_log_erfc_series(a - 1.0)));
    }
    return vka_isnan(x) ? x : vka_copysign(size, x);
}
