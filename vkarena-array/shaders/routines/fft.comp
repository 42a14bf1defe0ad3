#version 450
#extension GL_EXT_control_flow_attributes : require
#include <vkarena.glsl>

// Lengths and radices are arguments, so one pipeline serves every transform of a type. Large
// arrays take `fft_unrolled.comp`.
layout(local_size_x_id = 0) in;
// The complex numbers in each half of the shared memory.
layout(constant_id = 1) const uint TILE = 1024;

// The input is [outer, x_len, inner] with any strides, and the output [outer, y_len, inner].
layout(push_constant) uniform Args {
    T scale;
    ivec2 offset;        // this and the strides are for `x`, then for `factors`
    ivec2 outer_stride;
    ivec2 stride;
    ivec2 inner_stride;
    uvec2 radices;       // a byte for each stage
    uint inner;
    uint x_len;
    uint y_len;
    uint signal_len;     // less than `len` if Bluestein's algorithm pads it
    uint len;            // of the complex transform that this pass is a part of
    uint size;           // the factor of `len` that this pass takes
    uint done;           // the product of the sizes of earlier passes
    uint fine_bits;      // the twiddles between passes are products of a fine and a coarse root
    uint line_count;     // the transforms of length `size` in this dispatch
    uint line_bits;      // a group takes 2^line_bits of them
    uint pitch;          // their distance in shared memory
    uint reads;
    uint writes;
    uint flags;
};

#define more_roots size
#include "fourier.glsl"

shared C tile[2 * TILE];

// The invocations that share a line.
uint team() { return gl_WorkGroupSize.x >> line_bits; }

// This invocation's line in the group, and its place in that line's team. Neighbours take
// neighbouring lines if `across`, and otherwise neighbouring elements of one line.
uvec2 seat(bool across) {
    uint i = gl_LocalInvocationIndex;
    return across ? uvec2(i & ((1u << line_bits) - 1), i >> line_bits)
                  : uvec2(i >> findMSB(team()), i & (team() - 1));
}

struct Line { bool exists; uint outer; uint start; uint inner; };

Line line_at(uint in_group) {
    uint index = (vka_group_index() << line_bits) + in_group;
    uint rest = index / inner, starts = len / size;
    return Line(index < line_count, rest / starts, rest % starts, index % inner);
}

void load() {
    uvec2 own = seat(has(ACROSS_IN));
    Line line = line_at(own.x);
    ivec2 base = base_of(line.outer, line.inner);
    uint spacing = len / size, turn = line.start % done * (spacing / done);
    for (uint r = own.y; r < size; r += team()) {
        C value = line.exists ? read(base, line.start + r * spacing) : C(0);
        if (done > 1) value = times(value, twiddle(r * turn));
        tile[own.x * pitch + r] = value;
    }
}

// The butterflies transform the first elements of `v` in place.
C v[8];

void butterfly_2() {
    C a = v[0];
    v[0] = a + v[1];
    v[1] = a - v[1];
}

void butterfly_3() {
    C sum = v[1] + v[2], middle = v[0] - T(0.5) * sum;
    C side = roots[size / 3].y * times_minus_i(v[1] - v[2]);
    v[0] += sum;
    v[1] = middle - side;
    v[2] = middle + side;
}

void butterfly_4() { four(v[0], v[1], v[2], v[3]); }

void butterfly_5() {
    C w1 = roots[size / 5], w2 = roots[size / 5 * 2];
    C sum1 = v[1] + v[4], sum2 = v[2] + v[3];
    C turned1 = times_minus_i(v[1] - v[4]), turned2 = times_minus_i(v[2] - v[3]);
    C middle1 = v[0] + w1.x * sum1 + w2.x * sum2, side1 = w1.y * turned1 + w2.y * turned2;
    C middle2 = v[0] + w2.x * sum1 + w1.x * sum2, side2 = w2.y * turned1 - w1.y * turned2;
    v[0] += sum1 + sum2;
    v[1] = middle1 - side1;
    v[2] = middle2 - side2;
    v[3] = middle2 + side2;
    v[4] = middle1 + side1;
}

void butterfly_8() {
    four(v[0], v[2], v[4], v[6]);
    four(v[1], v[3], v[5], v[7]);
    T root_half = roots[size / 8].x;
    C even[4] = {v[0], v[2], v[4], v[6]};
    C odd[4] = {
        v[1],
        root_half * (times_minus_i(v[3]) + v[3]),
        times_minus_i(v[5]),
        root_half * (times_minus_i(v[7]) - v[7]),
    };
    [[unroll]] for (uint i = 0; i < 4; i++) {
        v[i] = even[i] + odd[i];
        v[i + 4] = even[i] - odd[i];
    }
}

// One stage of Stockham's algorithm: it joins transforms of length `span`, R at a time.
#define STAGE(R, butterfly) \
    for (uint j = first; j < count; j += team()) { \
        uint k = j % span; \
        v[0] = tile[from + j]; \
        [[unroll]] for (uint r = 1; r < R; r++) { \
            v[r] = times(tile[from + j + r * count], roots[r * k * turn]); \
        } \
        butterfly(); \
        [[unroll]] for (uint r = 0; r < R; r++) tile[to + (j - k) * R + k + r * span] = v[r]; \
    }

void stage(uint radix, uint span, uint first, uint from, uint to) {
    uint count = size / radix, turn = count / span;
    if (radix == 8) {
        STAGE(8, butterfly_8)
    } else if (radix == 4) {
        STAGE(4, butterfly_4)
    } else if (radix == 2) {
        STAGE(2, butterfly_2)
    } else if (radix == 3) {
        STAGE(3, butterfly_3)
    } else if (radix == 5) {
        STAGE(5, butterfly_5)
    } else {
        // For any other prime, each result is a sum by the definition.
        for (uint i = first; i < size; i += team()) {
            uint joined = span * radix, j = i / joined * span + i % span;
            uint advance = i % joined * turn, power = 0;
            C sum = tile[from + j];
            for (uint r = 1; r < radix; r++) {
                power += advance;
                if (power >= size) power -= size;
                sum += times(tile[from + j + r * count], roots[power]);
            }
            tile[to + i] = sum;
        }
    }
}

void store(uint side) {
    uvec2 own = seat(has(ACROSS_OUT));
    Line line = line_at(own.x);
    if (!line.exists) return;
    uint from = side + own.x * pitch, base = line.outer * y_len * inner + line.inner;
    uint k = line.start % done, start = (line.start - k) * size + k;
    for (uint r = own.y; r < size + uint(writes == HALVED); r += team()) {
        uint i = start + r * done;
        if (i >= y_len) break;
        C value = tile[from + (r == size ? 0 : r)];
        if (writes == HALVED) value = untangled(value, tile[from + (r == 0 ? 0 : size - r)], r);
        write(base, i, value);
    }
}

/// One pass of a Fourier transform: each group transforms a few lines in shared memory.
void main() {
    load();
    uvec2 own = seat(false);
    uint side = 0, span = 1, index = 0;
    bool repeats = has(FILTER_AND_REPEAT);
    // Each turn goes from one half of the shared memory to the other.
    while (span < size || repeats) {
        barrier();
        uint from = side + own.x * pitch, to = TILE - side + own.x * pitch;
        if (span < size) {
            uint radix = (index < 4 ? radices.x : radices.y) >> index % 4 * 8 & 255;
            stage(radix, span, own.y, from, to);
            span *= radix;
            index++;
        } else {
            for (uint i = own.y; i < size; i += team()) {
                tile[to + i] = filtered(tile[from + i], i);
            }
            span = 1;
            index = 0;
            repeats = false;
        }
        side = TILE - side;
    }
    barrier();
    store(side);
}
