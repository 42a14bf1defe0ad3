// Part of math.glsl: complex numbers, as vectors of the real and the imaginary part.
//
// The error of a product or a quotient is within 4 ulp of its modulus. In the other functions,
// each part is within 4 ulp of itself. The sign of a zero picks the side of a branch cut.

#define vkam_complex vkam_pair

vkam_complex vka_conj(vkam_complex z) { return vkam_complex(z.x, vkam_negate_if(true, z.y)); }
vkam_real vka_cabs(vkam_complex z) { return vka_hypot(z.x, z.y); }
vkam_real vka_carg(vkam_complex z) { return vka_atan2(z.y, z.x); }

// The plain formula, for speed: it gives infinities no special care.
vkam_complex vka_cmul(vkam_complex a, vkam_complex b) {
    return vkam_complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

bool vkam_has_nan(vkam_complex z) { return vka_isnan(z.x) || vka_isnan(z.y); }

// a.x b.x + a.y b.y, as a pair.
vkam_pair vkam_dot(vkam_complex a, vkam_complex b) {
    return vkam_add(
        vkam_multiply(VKAM_EXACT(a.x), VKAM_EXACT(b.x)),
        vkam_multiply(VKAM_EXACT(a.y), VKAM_EXACT(b.y)));
}

vkam_complex vka_cdiv(vkam_complex a, vkam_complex b) {
    int a_exponent, b_exponent;
    vkam_complex above = vkam_normalize(a, a_exponent), below = vkam_normalize(b, b_exponent);
    // Dividing by zero is dividing by 1 at an endlessly small scale.
    below.x = b_exponent == -VKAM_ENDLESS ? vka_copysign(vkam_real(1.0), b.x) : below.x;
    vkam_pair square = vkam_dot(below, below);
    vkam_real re = vkam_divide(vkam_dot(above, below), square).x;
    vkam_real im = vkam_divide(vkam_dot(vkam_complex(above.y, -above.x), below), square).x;
    bool indeterminate = a_exponent == b_exponent && abs(a_exponent) == VKAM_ENDLESS;
    if (indeterminate || vkam_has_nan(a) || vkam_has_nan(b)) return vkam_complex(VKAM_NAN);
    int e = a_exponent - b_exponent;
    return vkam_complex(vkam_scale(re, e), vkam_scale(im, e));
}

vkam_complex vka_csqrt(vkam_complex z) {
    if (vka_isinf(z.y)) return vkam_complex(VKAM_INFINITY, z.y);
    if (vkam_has_nan(z) && !vka_isinf(z.x)) return vkam_complex(VKAM_NAN);
    if (vkam_is_zero(z.x) && vkam_is_zero(z.y)) return vkam_complex(0.0, z.y);
    // The larger part is sqrt((|x| + |z|) / 2), in which nothing cancels, and their product is y / 2.
    int e;
    vkam_complex scaled = vkam_normalize(z, e);
    vkam_real sum = vkam_abs(scaled.x) + vkam_length(scaled);
    vkam_real root = vkam_root((e & 1) == 0 ? 0.5 * sum : sum).x;
    vkam_real larger = vkam_scale(root, e >> 1);
    vkam_real smaller = vka_div(vkam_abs(z.y), vkam_scale(root, (e >> 1) + 1));
    vkam_complex parts = vka_signbit(z.x) ? vkam_complex(smaller, larger) : vkam_complex(larger, smaller);
    return vkam_complex(parts.x, vka_copysign(parts.y, z.y));
}

vkam_complex vka_cexp(vkam_complex z) {
    if (vka_isnan(z.x)) return vkam_complex(z.x, vkam_is_zero(z.y) ? z.y : z.x);
    if (!vka_isfinite(z.y)) {
        if (!vka_isinf(z.x)) return vkam_complex(VKAM_NAN);
        return vka_signbit(z.x) ? vkam_complex(0.0) : vkam_complex(z.x, VKAM_NAN);
    }
    // Exponents are applied last, since a part can be in range when e^x is not.
    int n, sine_exponent = 0;
    vkam_pair size = vkam_exp_scaled(VKAM_EXACT(z.x), n), sine, cosine;
    vkam_sincos(z.y, sine, cosine);
    if (vkam_is_tiny(z.y)) sine = VKAM_EXACT(vkam_frexp(z.y, sine_exponent));
    vkam_real im = vkam_scale(vkam_multiply(size, sine).x, n + sine_exponent);
    return vkam_complex(
        vkam_scale(vkam_multiply(size, cosine).x, n),
        vkam_is_tiny(z.y) ? vka_copysign(im, z.y) : im);
}

// x² exactly (Dekker), or just rounded if it is so small that the rest might underflow.
precise vkam_pair vkam_square(vkam_real x) {
    vkam_real square = x * x, head = vkam_head(x);
    vkam_real tail = x - head;
    vkam_real rest = ((head * head - square) + 2.0 * head * tail) + tail * tail;
    return vkam_pair(square, vkam_exponent(x) < -VKAM_FRACTION_BITS - 8 ? vkam_real(0.0) : rest);
}

vkam_complex vka_clog(vkam_complex z) {
    int e;
    vkam_complex scaled = abs(vkam_normalize(z, e));
    // Near the unit circle the scale must stay 1, or its logarithm would cancel the other.
    bool near_circle = e == -1 || e == 0;
    scaled *= e == -1 ? 0.5 : 1.0;
    vkam_pair a = vkam_square(max(scaled.x, scaled.y)), b = vkam_square(min(scaled.x, scaled.y));
    vkam_pair square = vkam_add(a, b);
    if (near_circle && abs(square.x - 1.0) < 0.03125) {
        // Nearly every digit of x² + y² - 1 can cancel, so no rounding error may be lost on the way.
        vkam_pair less_one = vkam_two_sum(a.x, vkam_real(-1.0));
        vkam_pair large = vkam_two_sum(less_one.x, b.x), small = vkam_two_sum(a.y, b.y);
        precise vkam_real excess = (large.x + small.x) + ((less_one.y + large.y) + small.y);
        square = vkam_two_sum(excess, vkam_real(1.0));
    }
    vkam_real re = 0.5 * vkam_log(square, near_circle ? 0 : 2 * e).x;
    if (abs(e) == VKAM_ENDLESS) re = vkam_negate_if(e < 0, VKAM_INFINITY);
    if (vkam_has_nan(z) && !vka_isinf(z.x) && !vka_isinf(z.y)) re = VKAM_NAN;
    return vkam_complex(re, vka_carg(z));
}
