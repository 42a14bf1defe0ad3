// What the two FFT kernels share: their buffers, and the way from memory to a transform and back.
//
// A kernel defines these names first, as arguments or as constants. `fft.comp` describes them.
// scale, offset, outer_stride, stride, inner_stride, inner,
// x_len, signal_len, len, fine_bits, reads, writes, flags, more_roots

#define C T_VEC2

layout(binding = 0) readonly buffer X { T x[]; };
layout(binding = 0) readonly buffer ComplexX { C complex_x[]; };
// The roots of unity for the stages of this pass. From `more_roots` on come either the twiddles
// between passes or those of a real transform. See `tables.rs`.
layout(binding = 1) readonly buffer Roots { C roots[]; };
// The array by which the input is multiplied. For Bluestein's algorithm it is instead the spectrum
// of the filter, then the chirp.
layout(binding = 2) readonly buffer Factors { T factors[]; };
layout(binding = 2) readonly buffer ComplexFactors { C complex_factors[]; };
layout(binding = 3) writeonly buffer Y { T y[]; };
layout(binding = 3) writeonly buffer ComplexY { C complex_y[]; };

// The values of `reads` and `writes`, as `Form` in `pass.rs` describes them.
const uint COMPLEX = 0, REAL = 1, PAIRS = 2, HERMITIAN = 3, HALVED = 4;

// The bits of `flags`, as `flag` in `pass.rs` describes them.
const uint CONJUGATE_IN = 1, CHIRP_IN = 2, FILTER_AND_REPEAT = 4, FILTER_OUT = 8, CHIRP_OUT = 16,
    CONJUGATE_OUT = 32, ACROSS_IN = 64, ACROSS_OUT = 128, CONTIGUOUS_IN = 256, CONTIGUOUS_OUT = 512,
    ALIGNED_PAIRS = 1024, CUT_SHORT = 2048, TIMES_FACTORS = 4096, CONJUGATE_FACTORS = 8192;

bool has(uint flag) { return (flags & flag) != 0; }
C times(C a, C b) { return C(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
C conjugate(C a) { return C(a.x, -a.y); }
C times_minus_i(C a) { return C(a.y, -a.x); }

// The transform of four values, in place.
void four(inout C a, inout C b, inout C c, inout C d) {
    C even = a + c, odd = b + d, even_turned = a - c, odd_turned = times_minus_i(b - d);
    a = even + odd;
    b = even_turned + odd_turned;
    c = even - odd;
    d = even_turned - odd_turned;
}

// The root of unity of order `len` to this power.
C twiddle(uint power) {
    uint fine = 1u << fine_bits;
    C coarse = roots[more_roots + fine + (power >> fine_bits)];
    return times(coarse, roots[more_roots + (power & (fine - 1))]);
}

// Where a line starts in `x` and in `factors`.
ivec2 base_of(uint outer, uint inner) {
    return offset + int(outer) * outer_stride + int(inner) * inner_stride;
}

// Where its element `i` is in each.
ivec2 position(ivec2 base, uint i) {
    return base + int(i) * (has(CONTIGUOUS_IN) ? ivec2(1) : stride);
}

T real_at(ivec2 at) { return has(TIMES_FACTORS) ? x[at.x] * factors[at.y] : x[at.x]; }

C complex_at(ivec2 at) {
    C value = complex_x[at.x];
    if (has(TIMES_FACTORS)) {
        C factor = complex_factors[at.y];
        if (has(CONJUGATE_FACTORS)) factor = conjugate(factor);
        value = has(ALIGNED_PAIRS) ? value * factor : times(value, factor);
    }
    return value;
}

// An element of half a spectrum. The first is real, and so is the middle one of an even length.
C spectrum_at(ivec2 base, uint i, uint real_len) {
    C value = complex_at(position(base, min(i, x_len - 1)));
    return i >= x_len ? C(0) : i == 0 || 2 * i == real_len ? C(value.x, 0) : value;
}

C element(ivec2 base, uint i) {
    C value;
    if (reads == COMPLEX) {
        value = complex_at(position(base, i));
    } else if (reads == REAL) {
        value = C(real_at(position(base, i)), 0);
    } else if (has(ALIGNED_PAIRS)) {
        value = complex_at(position(base >> 1, i));
    } else if (reads == PAIRS) {
        value = C(real_at(position(base, 2 * i)), real_at(position(base, 2 * i + 1)));
    } else if (reads == HERMITIAN) {
        bool is_mirrored = 2 * i > signal_len;
        value = spectrum_at(base, is_mirrored ? signal_len - i : i, signal_len);
        value = is_mirrored ? conjugate(value) : value;
    } else {
        C a = spectrum_at(base, i, 2 * len), b = conjugate(spectrum_at(base, len - i, 2 * len));
        value = a + b - times_minus_i(times(a - b, conjugate(roots[more_roots + i])));
    }
    return value;
}

// Value `i` of the complex transform of the line that starts at `base`.
C read(ivec2 base, uint i) {
    // A load that is not behind a branch can start before the earlier ones have ended.
    uint kept = has(CHIRP_IN) ? min(i, signal_len - 1) : i;
    C value = element(base, kept);
    if (has(CONJUGATE_IN)) value = conjugate(value);
    if (has(CHIRP_IN)) value = times(value, complex_factors[len + kept]);
    return i == kept ? value : C(0);
}

C filtered(C value, uint i) { return conjugate(times(value, complex_factors[i])); }

// Element `i` of the spectrum of real values, from results `i` and `len - i` of their pairs.
C untangled(C value, C mirror, uint i) {
    C b = conjugate(mirror);
    return T(0.5) * (value + b + times_minus_i(times(value - b, roots[more_roots + i])));
}

// Stores result `i` of the line that starts at `base`.
void write(uint base, uint i, C value) {
    uint step = has(CONTIGUOUS_OUT) ? 1 : inner;
    if (has(FILTER_OUT)) value = filtered(value, i);
    if (has(CHIRP_OUT)) value = times(conjugate(value), complex_factors[len + i]);
    if (has(CONJUGATE_OUT)) value = conjugate(value);
    value *= scale;
    if (writes == REAL) {
        y[base + i * step] = value.x;
    } else if (writes != PAIRS) {
        complex_y[base + i * step] = value;
    } else if (has(CONTIGUOUS_OUT)) {
        complex_y[base / 2 + i] = value;
    } else {
        y[base + 2 * i * step] = value.x;
        y[base + (2 * i + 1) * step] = value.y;
    }
}
