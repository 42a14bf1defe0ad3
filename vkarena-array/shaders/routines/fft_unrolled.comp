#version 450
#extension GL_EXT_control_flow_attributes : require
#include <vkarena.glsl>

// The same pass as `fft.comp`, with all that depends on the length as constants. The library then
// unrolls every loop, values stay in registers, and shared memory serves only to exchange them
// between stages. `Layout` in `unrolled.rs` describes the first nine.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint RADIX_0 = 16;
layout(constant_id = 2) const uint RADIX_1 = 1;
layout(constant_id = 3) const uint RADIX_2 = 1;
layout(constant_id = 4) const uint RADIX_3 = 1;
layout(constant_id = 5) const uint TEAM = 1;
layout(constant_id = 6) const uint LINES = 1;
layout(constant_id = 7) const uint VALUES = 16;
layout(constant_id = 8) const uint PITCH = 1;
layout(constant_id = 9) const bool IN_PARTS = false;
// The product of the sizes of all other passes, and of the earlier ones.
layout(constant_id = 10) const uint STARTS = 1;
layout(constant_id = 11) const uint DONE = 1;
layout(constant_id = 12) const uint reads = 0;
layout(constant_id = 13) const uint writes = 0;
layout(constant_id = 14) const uint flags = 0;

const uint SIZE = RADIX_0 * RADIX_1 * RADIX_2 * RADIX_3;
const uint len = SIZE * STARTS;
// A transform's table has `SIZE` twiddles, and then 32 roots for the butterflies of each stage.
const uint more_roots = SIZE + 4 * 32;

layout(push_constant) uniform Args {
    T scale;
    ivec2 offset;
    ivec2 outer_stride;
    ivec2 stride;
    ivec2 inner_stride;
    uint inner;
    uint x_len;
    uint y_len;
    uint signal_len;
    uint fine_bits;
    uint line_count;
};

#include "fourier.glsl"

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

// In a stage of radix R, `v[turn * R + r]` is element `j + r * SIZE / R` of the line, where `j` is
// the butterfly that the invocation takes in that turn.
C v[VALUES];

#include "butterflies.glsl"

shared C tile[IN_PARTS ? 1 : LINES * PITCH];
shared T tile_of_parts[IN_PARTS ? LINES * PITCH : 1];

void put(uint at, uint part, C value) {
    if (IN_PARTS) tile_of_parts[at] = part == 0 ? value.x : value.y;
    else tile[at] = value;
}

// `value`, with this part of it replaced from shared memory.
C get(uint at, uint part, C value) {
    if (!IN_PARTS) value = tile[at];
    else if (part == 0) value.x = tile_of_parts[at];
    else value.y = tile_of_parts[at];
    return value;
}

// An invocation's line in the group, and its place in that line's team.
struct Seat { uint line; uint place; };

// Neighbours take neighbouring lines if `across`, and otherwise neighbouring elements of one line.
// The remainders that change nothing tell the driver the range, so that it may drop clamps.
Seat seat(bool across) {
    uint i = gl_LocalInvocationIndex;
    return across ? Seat(i % LINES, i / LINES % TEAM) : Seat(i / TEAM % LINES, i % TEAM);
}

uint turns(uint radix) { return (SIZE / radix + TEAM - 1) / TEAM; }

uint held(uint radix) { return turns(radix) * radix; }

bool is_full(uint radix, uint turn) { return (turn + 1) * TEAM <= SIZE / radix; }

bool is_busy(uint radix, uint turn, Seat own) {
    return is_full(radix, turn) || turn * TEAM + own.place < SIZE / radix;
}

// An invocation that is not busy in the last turn repeats the last butterfly, and stores nothing.
uint butterfly_of(uint radix, uint turn, Seat own) {
    uint j = turn * TEAM + own.place;
    return is_full(radix, turn) ? j : min(j, SIZE / radix - 1);
}

// The position in the line of `v[k]` before a stage, and of `result(radix, k)` after the last one.
uint element_of(uint radix, uint k, Seat own) {
    return butterfly_of(radix, k / radix, own) + k % radix * (SIZE / radix);
}

C result(uint radix, uint k) { return v[result_at(split(radix), k / radix, k % radix)]; }

// Hands the results of a stage to the invocations that need them in a stage of radix `next`.
void exchange(uint span, uint radix, Seat from, uint next, Seat to, uint part) {
    // Padding after each finished transform spreads the stores over the banks, as in `padded_size`.
    uint joined = span * radix, padding = span == 1 ? ~radix & 1 : span - joined & 15;
    uint count = SIZE / next, spacing = count + count / joined * padding;
    if (part > 0 || span > 1 || has(FILTER_AND_REPEAT)) barrier();
    EACH(k, held(radix)) if (is_busy(radix, k / radix, from)) {
        uint j = butterfly_of(radix, k / radix, from);
        uint at = from.line * PITCH + j / span * (joined + padding) + j % span;
        put(at + k % radix * span, part, result(radix, k));
    }
    barrier();
    EACH(k, held(next)) {
        uint j = butterfly_of(next, k / next, to), at = to.line * PITCH + j + j / joined * padding;
        v[k] = get(at + k % next * spacing, part, v[k]);
    }
}

// One stage of Stockham's algorithm: it joins transforms of length `span`, `radix` at a time.
void stage(uint index, uint span, uint radix, uint next, Seat own, uint table) {
    C twiddles[32];
    if (span > 1) EACH(k, held(radix)) {
        uint r = k % radix, at = table + butterfly_of(radix, k / radix, own) % span;
        // Most are the product of two others, which is cheaper than a load.
        if (r > 4 && r % 4 != 0) twiddles[r] = times(twiddles[r & ~3u], twiddles[r & 3]);
        else if (r > 0) twiddles[r] = roots[at + r * span];
        if (r > 0) v[k] = times(v[k], twiddles[r]);
    }
    butterflies(radix, turns(radix), table + SIZE + 32 * index);
    if (next > 1) exchange(span, radix, own, next, seat(has(ACROSS_OUT)), 0);
    if (next > 1 && IN_PARTS) exchange(span, radix, own, next, seat(has(ACROSS_OUT)), 1);
}

void transform(uvec4 radices, Seat first, uint table) {
    Seat own = seat(has(ACROSS_OUT));
    stage(0, 1, radices.x, radices.y, first, table);
    if (RADIX_1 > 1) stage(1, radices.x, radices.y, radices.z, own, table);
    if (RADIX_2 > 1) stage(2, radices.x * radices.y, radices.z, radices.w, own, table);
    if (RADIX_3 > 1) stage(3, radices.x * radices.y * radices.z, radices.w, 1, own, table);
}

struct Line { bool exists; uint outer; uint start; uint inner; };

// A line past the last reads the last, and stores nothing.
Line line_at(uint in_group) {
    uint index = vka_group_index() * LINES + in_group, kept = min(index, line_count - 1);
    uint columns = has(CONTIGUOUS_OUT) ? 1 : inner, rest = kept / columns;
    return Line(index < line_count, rest / STARTS, rest % STARTS, kept - rest * columns);
}

void load(Seat own) {
    Line line = line_at(own.line);
    ivec2 base = base_of(line.outer, line.inner);
    EACH(k, held(RADIX_0)) {
        // Bluestein's algorithm pads the second half with zeros.
        bool is_zero = has(CHIRP_IN) && 2 * (k % RADIX_0) >= RADIX_0;
        v[k] = is_zero ? C(0) : read(base, line.start + element_of(RADIX_0, k, own) * STARTS);
    }
    if (DONE > 1) {
        // The twiddles between passes are scattered over their table, so few are loaded.
        uint unit = line.start % DONE * (STARTS / DONE), step = SIZE / RADIX_0 * unit;
        C one_on = twiddle(step), four_on = RADIX_0 > 4 ? twiddle(4 * step) : one_on;
        C fourth = C(0), factor = C(0);
        EACH(k, held(RADIX_0)) {
            uint r = k % RADIX_0;
            if (r == 0) fourth = twiddle(element_of(RADIX_0, k, own) * unit);
            else if (r % 4 == 0) fourth = times(fourth, four_on);
            factor = r % 4 == 0 ? fourth : times(factor, one_on);
            v[k] = times(v[k], factor);
        }
    }
}

// For each result `i` that an invocation has, result `SIZE - i`.
C mirrors[VALUES];

void fetch_mirrors(Seat own, uint radix, uint part) {
    barrier();
    EACH(k, held(radix)) if (is_busy(radix, k / radix, own)) {
        put(own.line * PITCH + element_of(radix, k, own), part, result(radix, k));
    }
    barrier();
    EACH(k, held(radix)) {
        uint i = element_of(radix, k, own);
        uint at = own.line * PITCH + (k == 0 && i == 0 ? 0 : SIZE - i);
        mirrors[k] = get(at, part, part == 0 ? C(0) : mirrors[k]);
    }
}

void store(Seat own, uint radix) {
    if (writes == HALVED) fetch_mirrors(own, radix, 0);
    if (writes == HALVED && IN_PARTS) fetch_mirrors(own, radix, 1);
    Line line = line_at(own.line);
    uint base = line.outer * y_len * inner + line.inner;
    uint low = line.start % DONE, start = (line.start - low) * SIZE + low;
    if (line.exists) {
        if (writes == HALVED && own.place == 0) write(base, SIZE, untangled(v[0], v[0], SIZE));
        EACH(k, held(radix)) {
            uint i = start + element_of(radix, k, own) * DONE;
            // Bluestein's algorithm needs no result from the second half.
            bool is_padding = has(CHIRP_OUT) && 2 * (k % radix) >= radix;
            if (!is_padding && is_busy(radix, k / radix, own) && !(has(CUT_SHORT) && i >= y_len)) {
                C value = result(radix, k);
                write(base, i, writes == HALVED ? untangled(value, mirrors[k], i) : value);
            }
        }
    }
}

/// One pass of a Fourier transform, compiled for its length.
void main() {
    uvec4 radices = uvec4(RADIX_0, RADIX_1, RADIX_2, RADIX_3);
    uvec4 reversed = RADIX_3 > 1 ? radices.wzyx
                   : RADIX_2 > 1 ? radices.zyxw
                   : RADIX_1 > 1 ? radices.yxzw : radices;
    Seat first = seat(has(ACROSS_IN)), own = seat(has(ACROSS_OUT));
    load(first);
    transform(radices, first, 0);
    if (has(FILTER_AND_REPEAT)) {
        // With the radices in reverse, the second transform starts from the values that each
        // invocation already holds.
        uint radix = reversed.x;
        C results[VALUES];
        EACH(k, held(radix)) results[k] = result(radix, k);
        EACH(k, held(radix)) v[k] = filtered(results[k], element_of(radix, k, own));
        transform(reversed, own, more_roots);
    }
    store(own, has(FILTER_AND_REPEAT) ? RADIX_0 : reversed.x);
}
