#version 450
// The first half of `select`: a group packs a tile of 8,192 flags into bits, and counts them.

// For every 32 flags: their bits, and how many flags are set before them in the tile.
layout(binding = 0) writeonly buffer Masks { uvec2 masks[]; };
layout(binding = 1) writeonly buffer TileCounts { uint tile_counts[]; };

#define VKA_X uint
#define VKA_ACC uint
#define VKA_OUT uint
#define VKA_IDENTITY 0u
#define VKA_QUADS 8u
#include <vkarena/terms.glsl>
#include "group_scan.glsl"

// By invocation: four bits for each of the quads that it loaded.
shared uint nibbles[VKA_GROUP];

uint map(uint flag) { return min(flag, 1u); }

void main() {
    uint t = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * VKA_STEP;
    vka_load(start);
    uint loaded = 0u;
    [[unroll]] for (uint j = 0u; j < 32u; j++) loaded |= vka_term(start, j / 4u, j % 4u) << j;
    nibbles[t] = loaded;
    barrier();

    // Eight neighbouring invocations loaded the 32 flags of a mask, all as the same quad.
    uint mask = 0u;
    [[unroll]] for (uint j = 0u; j < 8u; j++) {
        mask |= (nibbles[t % 32u * 8u + j] >> (t / 32u * 4u) & 15u) << (4u * j);
    }
    put_count(t, bitCount(mask));
    scan_counts();

    uint tile = (vka_first + start) / VKA_STEP, before = counts_before(t);
    masks[tile * VKA_GROUP + t] = uvec2(mask, before);
    if (t == VKA_GROUP - 1u) tile_counts[tile] = before + bitCount(mask);
}
