#version 450
// Reads the keys once, and finds where the keys with each digit start in the output of each pass.
#include "radix.glsl"
layout(local_size_x = 256) in;
#include "group_scan.glsl"

layout(binding = 0) readonly buffer Keys4 { uvec4 keys4[]; };
// [pass][digit], zeroed before. It may go on, with words that this kernel leaves alone.
layout(binding = 1) buffer Starts { uint starts[]; };
layout(push_constant) uniform Args {
    uint len;
    uint chunk_len; // the keys that one group counts: a multiple of 4,096
};

const uint PASSES = 4u * key_words;
const uint STEP = 4096u / key_words; // the keys in four quads for each invocation

shared uint counts[PASSES * 256u];

void count(uvec2 key) {
    [[unroll]] for (uint pass = 0u; pass < PASSES; pass++) {
        atomicAdd(counts[256u * pass + digit_at(key, 8u * pass)], 1u);
    }
}

void count_quad(uvec4 quad) {
    if (key_words == 2u) {
        count(ordered(quad.xy));
        count(ordered(quad.zw));
    } else {
        [[unroll]] for (uint lane = 0u; lane < 4u; lane++) count(ordered(uvec2(quad[lane])));
    }
}

void main() {
    uint t = gl_LocalInvocationID.x;
    [[unroll]] for (uint pass = 0u; pass < PASSES; pass++) counts[256u * pass + t] = 0u;
    barrier();

    uint first = gl_WorkGroupID.x * chunk_len, end = min(first + chunk_len, len);
    for (; first + STEP <= end; first += STEP) {
        uvec4 quads[4];
        [[unroll]] for (uint k = 0u; k < 4u; k++) quads[k] = keys4[first / 4u * key_words + 256u * k + t];
        [[unroll]] for (uint k = 0u; k < 4u; k++) count_quad(quads[k]);
    }
    for (uint i = first + t; i < end; i += 256u) count(load_key(i));

    // The prefix sums of all groups' counts add up to the prefix sums of the total counts.
    for (uint pass = 0u; pass < PASSES; pass++) {
        barrier();
        put_count(t, counts[256u * pass + t]);
        scan_counts();
        atomicAdd(starts[256u * pass + t], counts_before(t));
    }
}
