#version 450
// Counts digits. A scan of `chunk_counts`, plus `tile_starts`, tells where each tile's keys go.
#include "radix.glsl"
layout(local_size_x = 256) in;

// Keys in a tile: a multiple of 1,024.
layout(constant_id = 1) const uint tile_len = 8192u;

layout(binding = 0) readonly buffer Keys4 { uvec4 keys4[]; };
// [digit][chunk]
layout(binding = 1) writeonly buffer ChunkCounts { uint chunk_counts[]; };
// [tile][digit]: how many keys with that digit are in the chunk's earlier tiles.
layout(binding = 2) writeonly buffer TileStarts { uint tile_starts[]; };

const uint QUADS = tile_len * key_words / 1024u;

shared uint counts[256];

void count(uvec2 key) { atomicAdd(counts[digit_of(key)], 1u); }

void main() {
    uint t = gl_LocalInvocationID.x, chunk = vka_group_index();
    if (chunk >= chunks()) return;
    counts[t] = 0u;
    for (uint tile = chunk * chunk_tiles; tile < min((chunk + 1u) * chunk_tiles, tiles); tile++) {
        uint earlier = counts[t];
        barrier();
        uint start = tile * tile_len;
        if (start + tile_len <= len) {
            uvec4 quads[QUADS];
            [[unroll]] for (uint k = 0u; k < QUADS; k++) quads[k] = keys4[(tile * QUADS + k) * 256u + t];
            [[unroll]] for (uint k = 0u; k < QUADS; k++) {
                if (key_words == 2u) {
                    count(quads[k].xy);
                    count(quads[k].zw);
                } else {
                    [[unroll]] for (uint lane = 0u; lane < 4u; lane++) count(uvec2(quads[k][lane]));
                }
            }
        } else {
            for (uint i = start + t; i < len; i += 256u) count(load_key(i));
        }
        barrier();
        tile_starts[256u * tile + t] = counts[t] - earlier == tile_len ? earlier | ONLY_DIGIT : earlier;
    }
    chunk_counts[t * chunks() + chunk] = counts[t];
}
