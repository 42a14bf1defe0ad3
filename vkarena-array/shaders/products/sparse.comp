#version 450
#extension GL_EXT_control_flow_attributes : require
#include <vkarena.glsl>
#include "multiply.glsl"

layout(local_size_x_id = 0) in;
// The most entries in a block, and so in a segment.
layout(constant_id = 1) const uint CAPACITY = 1024;
// If not, entry `i` is row `i` of `x`, so the kernel adds up the segments of an earlier pass.
layout(constant_id = 2) const bool HAS_VALUES = true;
// Whether `x` has so many columns that each element of `y` gets an invocation.
layout(constant_id = 3) const bool IS_WIDE = false;

// `src/sparse/segments.rs` describes the structure.
layout(binding = 0) readonly buffer Structure { uint structure[]; };
layout(binding = 1) readonly buffer Values { T values[]; };
layout(binding = 2) readonly buffer X { T x[]; };
layout(binding = 3) writeonly buffer Y { T y[]; };
layout(push_constant) uniform Args {
    uint blocks, segments, width;
    // The first element of `x`, and its strides. Negative ones wrap.
    uint x_start, x_down, x_across;
};

const uint RUN = 32;
shared T terms[CAPACITY + CAPACITY / RUN];
// The sum of each aligned run of terms, with which a long segment takes few steps.
shared T runs[CAPACITY / RUN];

// Padding after each run avoids bank conflicts.
#define TERM(i) terms[(i) + (i) / RUN]

uint start_of(uint segment) { return structure[3 * (blocks + 1) + segment]; }

T term(uint entry, uint column) {
    uint row = HAS_VALUES ? structure[3 * (blocks + 1) + segments + 1 + entry] : entry;
    T element = x[x_start + row * x_down + column * x_across];
    return HAS_VALUES ? multiply(values[entry], element) : element;
}

void sum_one_element() {
    uint index = vka_index(), segment = index / width;
    if (segment >= segments) return;
    T sum = T(0);
    for (uint i = start_of(segment), end = start_of(segment + 1); i < end; i++)
        sum += term(i, index % width);
    y[index] = sum;
}

// The group loads the block's terms side by side, whatever segments they belong to.
void sum_one_block() {
    uint block = vka_group_index() / width, column = vka_group_index() % width;
    if (block >= blocks) return;
    uint lane = gl_LocalInvocationIndex, lanes = gl_WorkGroupSize.x;
    uint first = structure[3 * block + 1], count = structure[3 * block + 4] - first;
    [[unroll]] for (uint turn = 0; turn < CAPACITY / gl_WorkGroupSize.x; turn++) {
        uint i = turn * lanes + lane;
        if (i < count) TERM(i) = term(first + i, column);
    }
    barrier();

    if (structure[3 * block + 2] >= RUN) {
        for (uint run = lane; run < count / RUN; run += lanes) {
            T sum = T(0);
            for (uint i = 0; i < RUN; i++) sum += TERM(run * RUN + i);
            runs[run] = sum;
        }
    }
    barrier();

    uint last = structure[3 * block + 3];
    for (uint segment = structure[3 * block] + lane; segment < last; segment += lanes) {
        T sum = T(0);
        for (uint i = start_of(segment) - first, end = start_of(segment + 1) - first; i < end;) {
            bool is_run = i % RUN == 0 && end - i >= RUN;
            sum += is_run ? runs[i / RUN] : TERM(i);
            i += is_run ? RUN : 1;
        }
        y[segment * width + column] = sum;
    }
}

/// Multiplies each segment of a sparse matrix's rows by the dense matrix `x`.
void main() {
    if (IS_WIDE) sum_one_element(); else sum_one_block();
}
