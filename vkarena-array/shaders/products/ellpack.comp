#version 450
#include <vkarena.glsl>
#include "multiply.glsl"
#include "unrolled.glsl"

layout(local_size_x_id = 0) in;
// The entries of each row, padding included.
layout(constant_id = 1) const uint LENGTH = 1;
// Whether a column takes 16 bits.
layout(constant_id = 2) const bool IS_BANDED = false;
// The elements of `y` that an invocation computes.
layout(constant_id = 3) const uint EACH = 1;

// `src/sparse/ellpack.rs` describes these two.
#include "structure.glsl"
layout(binding = 1) readonly buffer Values { T values[]; };
layout(binding = 2) readonly buffer X { T x[]; };
layout(binding = 3) writeonly buffer Y { T y[]; };
layout(push_constant) uniform Args {
    uint rows, width;
    // The first element of `x`, and its strides. Negative ones wrap.
    uint x_start, x_down, x_across;
};

T product(uint row, uint column) {
    T sum = T(0);
    UNROLLED(k, LENGTH) {
        uint entry = k * rows + row;
        uint code = IS_BANDED ? half_word(0, entry) : structure[entry];
        // With no branch between them, the loads wait together. So padding loads the first row.
        uint x_row = code == 0 ? 0 : IS_BANDED ? row + code - (1 << 15) : code - 1;
        T element = x[x_start + column * x_across + x_row * x_down];
        sum += multiply(values[entry], code == 0 ? T(0) : element);
    }
    return sum;
}

/// Multiplies a sparse matrix whose rows are padded to one length by the dense matrix `x`.
void main() {
    uint first = vka_group_index() * gl_WorkGroupSize.x * EACH + gl_LocalInvocationIndex;
    uint count = rows * width;
    T sums[EACH];
    if (width == 1) {
        UNROLLED(i, EACH) sums[i] = product(min(first + i * gl_WorkGroupSize.x, count - 1), 0);
    } else {
        UNROLLED(i, EACH) {
            uint at = min(first + i * gl_WorkGroupSize.x, count - 1);
            sums[i] = product(at / width, at % width);
        }
    }
    UNROLLED(i, EACH) {
        uint at = first + i * gl_WorkGroupSize.x;
        if (at < count) y[at] = sums[i];
    }
}
