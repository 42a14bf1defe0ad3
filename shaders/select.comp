#version 450
// The second half of `select`: moves each flagged element to its place, which is the number of flags
// that are set before it. select_count.comp has counted those.
#include <vkarena.glsl>
#extension GL_EXT_control_flow_attributes : enable
layout(local_size_x = 256) in;

// The words in an element. If that is 0, the kernel keeps indices and reads no values.
layout(constant_id = 0) const uint words = 1u;
// Whether there are fewer groups than parts, so that each group takes several.
layout(constant_id = 1) const bool strided = false;

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) readonly buffer Masks { uvec2 masks[]; };
layout(binding = 2) readonly buffer Tiles { uint tiles[]; };
layout(binding = 3) writeonly buffer Kept { uint kept[]; };
layout(binding = 4) writeonly buffer Count { uint count[]; };
layout(push_constant) uniform Args {
    uint last;     // the index of the last element
    uint capacity; // the elements that `kept` has room for
    bool scanned;  // whether `tiles` holds the exclusive scan of the tiles' counts, or those counts
};

#define TILE 8192u
#define ITEMS 8u
#define PART (256u * ITEMS) // the elements that a group moves at once

// A word of each element that the group keeps, in order. Other elements go to the slots at the end,
// because a driver would put their loads behind a branch, where they would not overlap.
shared uint stage[PART + 256u];

uint kept_before(uint tile) {
    if (scanned) return tiles[tile];
    uint sum = 0u;
    for (uint earlier = 0u; earlier < tile; earlier++) sum += tiles[earlier];
    return sum;
}

void move_part(uint part) {
    uint t = gl_LocalInvocationID.x;
    // The masks cover whole tiles, and no bit past the last element is set.
    uvec2 first_mask = masks[part * PART / 32u], last_mask = masks[(part + 1u) * PART / 32u - 1u];
    uint first_place = kept_before(part / (TILE / PART)) + first_mask.y;
    uint end = first_place + last_mask.y + bitCount(last_mask.x) - first_mask.y;
    if (part == last / PART && t == 0u) count[0] = end;

    for (uint w = 0u; w < max(words, 1u); w++) {
        uint loaded[ITEMS];
        uvec2 mask[ITEMS];
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint i = part * PART + 256u * k + t;
            loaded[k] = words == 0u ? i : values[min(i, last) * words + w];
            mask[k] = masks[i / 32u];
        }
        [[unroll]] for (uint k = 0u; k < ITEMS; k++) {
            uint bit = 1u << (t % 32u), slot = mask[k].y - first_mask.y + bitCount(mask[k].x & (bit - 1u));
            stage[mix(PART + t, slot, (mask[k].x & bit) != 0u)] = loaded[k];
        }
        barrier();
        for (uint place = first_place + t; place < min(end, capacity); place += 256u) {
            kept[place * max(words, 1u) + w] = stage[place - first_place];
        }
        if (strided || words > 1u) barrier();
    }
}

void main() {
    uint stride = gl_NumWorkGroups.x * gl_NumWorkGroups.y * gl_NumWorkGroups.z;
    for (uint part = vka_group_index(); part <= last / PART; part += stride) {
        move_part(part);
        if (!strided) return;
    }
}
