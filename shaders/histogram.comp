#version 450
// Adds one part of the input to the counts. A group counts in shared memory if the bins fit there.
#extension GL_EXT_control_flow_attributes : enable
#include "number.glsl"
layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Values { word values[]; };
layout(binding = 1) buffer Counts { uint counts[]; };
layout(push_constant) uniform Args {
    word low;
    word high;
    // The factor from `x - low` to a bin. For floats it is `scale`. For integers it is a fixed-point
    // number: `whole`, and two words of fraction, `scale` and then `scale_low`.
    word scale;
    word scale_low;
    uint whole;
    uint len;
    uint bins;
};

#define TILE 32768u
#define SHARED_BINS 4096u
shared uint local_counts[SHARED_BINS];

// The high word of a × b.
word multiply_high(word a, word b) {
#if BITS == 32
    word high, low;
    umulExtended(a, b, high, low);
    return high;
#else
    word a_low = uint(a), a_high = a >> 32, b_low = uint(b), b_high = b >> 32;
    word middle = a_high * b_low + (a_low * b_low >> 32);
    return a_high * b_high + (middle >> 32) + ((a_low * b_high + uint(middle)) >> 32);
#endif
}

// False if `x` is in no bin.
bool find_bin(word x, out uint bin) {
    bin = 0u;
#ifdef FLOATS
    if (kind == FLOAT) {
        if (is_nan(x) || as_real(x) < as_real(low) || as_real(x) > as_real(high)) return false;
        bin = min(uint(as_real(multiply(subtract(x, low), scale))), bins - 1u);
        return true;
    }
#endif
    word offset = x - low, fraction = offset * scale;
    bool carries = fraction + multiply_high(offset, scale_low) < fraction;
    bin = min(uint(offset) * whole + uint(multiply_high(offset, scale)) + uint(carries), bins - 1u);
    return offset <= high - low;
}

void main() {
    uint t = gl_LocalInvocationID.x;
    uint local_bins = bins <= SHARED_BINS ? bins : 0u;
    for (uint bin = t; bin < local_bins; bin += 256u) local_counts[bin] = 0u;
    barrier();

    uint start = gl_WorkGroupID.x * TILE, end = min(start + TILE, len);
    for (uint first = start + t; first < end; first += 8u * 256u) {
        word loaded[8];
        [[unroll]] for (uint k = 0u; k < 8u; k++) loaded[k] = values[min(first + 256u * k, end - 1u)];
        [[unroll]] for (uint k = 0u; k < 8u; k++) {
            uint bin;
            if (!find_bin(loaded[k], bin) || first + 256u * k >= end) continue;
            if (local_bins != 0u) {
                atomicAdd(local_counts[bin], 1u);
            } else {
                atomicAdd(counts[bin], 1u);
            }
        }
    }

    barrier();
    for (uint bin = t; bin < local_bins; bin += 256u) {
        if (local_counts[bin] != 0u) atomicAdd(counts[bin], local_counts[bin]);
    }
}
