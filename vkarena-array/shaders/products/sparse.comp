#version 450
#include <vkarena.glsl>
#include "multiply.glsl"
#include "unrolled.glsl"

layout(local_size_x_id = 0) in;
// The most entries in a block, and so in a segment.
layout(constant_id = 1) const uint CAPACITY = 1024;
// If not, entry `i` is row `i` of `x`, so the kernel adds up the segments of an earlier pass.
layout(constant_id = 2) const bool HAS_VALUES = true;
// Whether `x` has so many columns that each element of `y` gets an invocation.
layout(constant_id = 3) const bool IS_WIDE = false;
// Whether a column takes 16 bits.
layout(constant_id = 4) const bool IS_BANDED = false;

// `src/sparse/segments.rs` describes the structure.
#include "structure.glsl"
layout(binding = 0) readonly buffer Headers { uvec4 headers[]; };
layout(binding = 1) readonly buffer Values { T values[]; };
layout(binding = 2) readonly buffer X { T x[]; };
layout(binding = 3) writeonly buffer Y { T y[]; };
layout(push_constant) uniform Args {
    uint blocks, segments, width;
    // The groups that work on each block.
    uint shares;
    // The first element of `x`, and its strides. Negative ones wrap.
    uint x_start, x_down, x_across;
};

const uint RUN = 32, LANES = gl_WorkGroupSize.x, EACH = CAPACITY / LANES;
// An invocation loads the bounds of this many segments before it waits for the terms.
const uint EARLY = EACH < 8 ? 1 : 2;

shared T terms[CAPACITY + CAPACITY / RUN];
// The sum of each aligned run of terms, with which a long segment takes few steps.
shared T runs[CAPACITY / RUN];

// Padding after each run avoids bank conflicts.
#define TERM(i) terms[(i) + (i) / RUN]

struct Block {
    uint first_segment, first_entry, longest, least_column;
    uint segments, entries;
};

Block read_block(uint index) {
    uvec4 header = headers[index], next = headers[index + 1];
    return Block(header.x, header.y, header.z, header.w, next.x - header.x, next.y - header.y);
}

// Where a segment of a block starts and ends among the block's entries.
uvec2 bounds_of(Block block, uint segment) {
    uint ends = 4 * (blocks + 1), at = block.first_segment + segment;
    return uvec2(segment == 0 ? 0 : half_word(ends, at - 1), half_word(ends, at));
}

// The row of `x` that an entry of a block multiplies.
uint row_of(Block block, uint entry) {
    uint columns = 4 * (blocks + 1) + (segments + 1) / 2, at = block.first_entry + entry;
    if (!HAS_VALUES) return at;
    return IS_BANDED ? block.least_column + half_word(columns, at) : structure[columns + at];
}

T element_of_x(uint row, uint column) { return x[x_start + column * x_across + row * x_down]; }

// Each invocation sums whole elements of `y`, so that neighbours read along a row of `x`.
void sum_by_elements(Block block, uint share) {
    uint count = block.segments * width;
    for (uint at = share * LANES + gl_LocalInvocationIndex; at < count; at += shares * LANES) {
        uvec2 bounds = bounds_of(block, at / width);
        T sum = T(0);
        for (uint i = bounds.x; i < bounds.y; i++) {
            T element = element_of_x(row_of(block, i), at % width);
            sum += HAS_VALUES ? multiply(values[block.first_entry + i], element) : element;
        }
        y[block.first_segment * width + at] = sum;
    }
}

T sum_of_terms(uvec2 bounds, bool has_runs) {
    T sum = T(0);
    uint i = bounds.x;
    if (has_runs) {
        while (i < bounds.y) {
            bool is_run = i % RUN == 0 && bounds.y - i >= RUN;
            sum += is_run ? runs[i / RUN] : TERM(i);
            i += is_run ? RUN : 1;
        }
    } else {
        for (; i < bounds.y; i++) sum += TERM(i);
    }
    return sum;
}

// The group loads the block's terms side by side, whatever segments they belong to.
void sum_by_terms(Block block, uint column) {
#define RESULT(segment) y[(block.first_segment + segment) * width + column]
    uint lane = gl_LocalInvocationIndex;
    if (block.entries == 0) {
        for (uint segment = lane; segment < block.segments; segment += LANES) RESULT(segment) = T(0);
        return;
    }

    // With no branch between them, the loads wait together. Past the end they repeat the last.
    uint rows[EACH];
    T own[EACH];
    uvec2 early[EARLY];
    UNROLLED(i, EACH) {
        uint entry = min(i * LANES + lane, block.entries - 1);
        rows[i] = row_of(block, entry);
        if (HAS_VALUES) own[i] = values[block.first_entry + entry];
    }
    UNROLLED(i, EARLY) early[i] = bounds_of(block, min(i * LANES + lane, block.segments - 1));
    UNROLLED(i, EACH) {
        T element = element_of_x(rows[i], column);
        own[i] = HAS_VALUES ? multiply(own[i], element) : element;
    }

    // In a later pass, most blocks have only rows that were never cut.
    if (!HAS_VALUES && block.longest == 1) {
        UNROLLED(i, EACH) if (i * LANES + lane < block.segments) RESULT(i * LANES + lane) = own[i];
        return;
    }

    UNROLLED(i, EACH) TERM(i * LANES + lane) = own[i];
    barrier();
    bool has_runs = block.longest >= RUN;
    if (has_runs) {
        for (uint run = lane; run < block.entries / RUN; run += LANES) {
            T sum = T(0);
            for (uint i = 0; i < RUN; i++) sum += terms[run * (RUN + 1) + i];
            runs[run] = sum;
        }
        barrier();
    }

    UNROLLED(i, EARLY) {
        uint segment = i * LANES + lane;
        if (segment < block.segments) RESULT(segment) = sum_of_terms(early[i], has_runs);
    }
    for (uint segment = EARLY * LANES + lane; segment < block.segments; segment += LANES)
        RESULT(segment) = sum_of_terms(bounds_of(block, segment), has_runs);
}

/// Multiplies each segment of a sparse matrix's rows by the dense matrix `x`.
void main() {
    uint index = vka_group_index(), share = 0;
    if (shares > 1) {
        share = index % shares;
        index /= shares;
    }
    if (index >= blocks) return;
    if (IS_WIDE) sum_by_elements(read_block(index), share); else sum_by_terms(read_block(index), share);
}
