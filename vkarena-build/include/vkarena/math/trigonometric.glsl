// Part of math.glsl: the trigonometric functions and their inverses.

// Reduces a large `x` by Payne and Hanek's method: it multiplies the significand, as an integer,
// by just those 192 bits of 2 / π that decide the product modulo 4.
precise vkam_pair vkam_reduce_large(vkam_real x, out int quadrant) {
    const int spare = 31 - VKAM_EXPONENT_SHIFT;
    uint upper = VKAM_SIGN | vkam_high(x) << spare | vkam_low(x) >> (32 - spare);
    uint lower = vkam_low(x) << spare;
    int first_bit = vkam_exponent(x) - 1;

    // Long multiplication from the least word up. `product` keeps the last four words made.
    uvec4 product = uvec4(0u);
    uvec2 carried = uvec2(0u);
    for (int i = first_bit / 32 + 5; i >= first_bit / 32; i--) {
        uint word = VKAM_TWO_OVER_PI_BITS[i] << (first_bit & 31)
            | VKAM_TWO_OVER_PI_BITS[i + 1] >> 1 >> (31 - (first_bit & 31));
        uvec2 high, low;
        uvec3 carry;
        umulExtended(uvec2(lower, upper), uvec2(word), high, low);
        product = uvec4(uaddCarry(low.x, carried.x, carry.x), product.xyz);
        carried.x = uaddCarry(high.x + carry.x, carried.y, carry.y);
        carried.x = uaddCarry(carried.x, low.y, carry.z);
        carried.y = high.y + carry.y + carry.z;
    }

    // The top two bits count quadrants, and the rest is the fraction of one.
    quadrant = int((product.x + 0x20000000u) >> 30);
    product.x -= uint(quadrant) << 30;
    bool negative = product.x >= VKAM_SIGN;
    product = negative ? ~product : product;
    vkam_pair fraction = vkam_pair(0.0);
    for (int i = 0; i < 8; i++) {
        vkam_pair sum = vkam_fast_two_sum(65536.0 * fraction.x, vkam_real(product.x >> 16));
        fraction = vkam_pair(sum.x, sum.y + 65536.0 * fraction.y);
        product = product << 16 | uvec4(product.yzw, 0u) >> 16;
    }
    return vkam_multiply(fraction * (negative ? -VKAM_POW2(-126) : VKAM_POW2(-126)), VKAM_HALF_PI);
}

// Writes a finite x >= 0 as quadrant π/2 + r, and returns r, which is about π/4 in size at most.
precise vkam_pair vkam_reduce_angle(vkam_real x, out int quadrant) {
    if (x > VKAM_HALF_PI_SPLIT_LIMIT) return vkam_reduce_large(x, quadrant);
    // Cody and Waite's method: π/2 in four parts, the first three so short that n times each is exact.
    vkam_real n = roundEven(x * VKAM_TWO_OVER_PI);
    quadrant = int(n);
    vkam_pair second = vkam_fast_two_sum(x - n * VKAM_HALF_PI_SPLIT.x, -n * VKAM_HALF_PI_SPLIT.y);
    vkam_pair third = vkam_fast_two_sum(second.x, -n * VKAM_HALF_PI_SPLIT.z);
    return vkam_fast_two_sum(third.x, (second.y + third.y) - n * VKAM_HALF_PI_SPLIT.w);
}

// The sine and cosine of `x`, as pairs. An `x` that is not finite counts as 0.
void vkam_sincos(vkam_real x, out vkam_pair sine, out vkam_pair cosine) {
    int quadrant;
    vkam_pair r = vkam_reduce_angle(vka_isfinite(x) ? vkam_abs(x) : vkam_real(0.0), quadrant);
    precise vkam_real z = r.x * r.x;
    precise vkam_pair s = vkam_fast_two_sum(r.x, r.x * z * vkam_sin_series(z) + r.y);
    precise vkam_pair c = vkam_fast_two_sum(vkam_real(1.0), -0.5 * z);
    c = vkam_fast_two_sum(c.x, c.y + (z * z * vkam_cos_series(z) - r.x * r.y));
    sine = (quadrant & 1) == 0 ? s : c;
    cosine = (quadrant & 1) == 0 ? c : s;
    sine = ((quadrant & 2) != 0) != vka_signbit(x) ? -sine : sine;
    cosine = ((quadrant + 1) & 2) != 0 ? -cosine : cosine;
}

vkam_pair vka_sincos(vkam_real x) {
    vkam_pair sine, cosine;
    vkam_sincos(x, sine, cosine);
    return vka_isfinite(x) ? vkam_pair(vkam_is_tiny(x) ? x : sine.x, cosine.x) : vkam_pair(VKAM_NAN);
}

vkam_real vka_sin(vkam_real x) { return vka_sincos(x).x; }
vkam_real vka_cos(vkam_real x) { return vka_sincos(x).y; }

vkam_real vka_tan(vkam_real x) {
    vkam_pair sine, cosine;
    vkam_sincos(x, sine, cosine);
    return vkam_is_tiny(x) ? x : vka_isfinite(x) ? vkam_divide(sine, cosine).x : VKAM_NAN;
}

// eighths π/4 + angle, where the angle's second part may be as much as a tenth of its first.
vkam_real vkam_turn(int eighths, vkam_pair angle) {
    return vkam_add(vkam_real(eighths) * VKAM_QUARTER_PI_SPLIT, angle).x;
}

// For `a` in [0, 1], asin a if a <= 1/2, and else asin sqrt((1 - a) / 2), which is acos(a) / 2.
precise vkam_pair vkam_asin_reduced(vkam_real a) {
    vkam_real z = a <= 0.5 ? a * a : 0.5 - 0.5 * a;
    vkam_pair s = a <= 0.5 ? VKAM_EXACT(a) : vkam_root(z);
    return vkam_pair(s.x, s.y + s.x * z * vkam_asin_series(z));
}

vkam_real vka_asin(vkam_real x) {
    if (vkam_size(x) > VKAM_HIGH_OF(0)) return VKAM_NAN;
    vkam_real a = vkam_abs(x);
    vkam_pair angle = vkam_asin_reduced(a);
    vkam_real size = vkam_turn(a <= 0.5 ? 0 : 2, a <= 0.5 ? angle : -2.0 * angle);
    return vkam_is_tiny(x) ? x : vka_copysign(size, x);
}

vkam_real vka_acos(vkam_real x) {
    if (vkam_size(x) > VKAM_HIGH_OF(0)) return VKAM_NAN;
    vkam_real a = vkam_abs(x);
    vkam_pair angle = vkam_asin_reduced(a);
    angle = vka_signbit(x) ? -angle : angle;
    return vkam_turn(a <= 0.5 ? 2 : vka_signbit(x) ? 4 : 0, a <= 0.5 ? -angle : 2.0 * angle);
}

// The angle of the point (x, y), or with `mirrored` of (-x, y), where x > 0 and y >= 0. The point
// is first turned back by the nearest multiple of π/4.
precise vkam_real vkam_angle(vkam_real y, vkam_real x, bool mirrored) {
    int eighths = y <= 0.41421356 * x ? 0 : y < 2.41421356 * x ? 1 : 2;
    vkam_real x_if_turned = eighths == 0 ? vkam_real(0.0) : x;
    vkam_real y_if_turned = eighths == 0 ? vkam_real(0.0) : y;
    vkam_pair t = vkam_divide(
        vkam_two_sum(eighths == 2 ? vkam_real(0.0) : y, -x_if_turned),
        vkam_two_sum(eighths == 2 ? vkam_real(0.0) : x, y_if_turned));
    vkam_real z = t.x * t.x;
    t.y += t.x * z * vkam_atan_series(z);
    return vkam_turn(mirrored ? 4 - eighths : eighths, mirrored ? -t : t);
}

vkam_real vka_atan(vkam_real x) {
    vkam_real size = vkam_angle(vkam_limit(vkam_abs(x), VKAM_POW2(64)), vkam_real(1.0), false);
    return vkam_is_tiny(x) || vka_isnan(x) ? x : vka_copysign(size, x);
}

vkam_real vka_atan2(vkam_real y, vkam_real x) {
    int y_exponent, x_exponent;
    vkam_real rise = vkam_frexp(y, y_exponent), run = max(vkam_frexp(x, x_exponent), 1.0);
    int gap = y_exponent - x_exponent;
    vkam_real size = vkam_angle(rise * VKAM_POW2(clamp(gap, -64, 64)), run, vka_signbit(x));
    // So small an angle is proportional to y / x.
    size = vkam_scale(size, vka_signbit(x) ? 0 : min(gap + 64, 0));
    return vka_isnan(x) || vka_isnan(y) ? VKAM_NAN : vka_copysign(size, y);
}
