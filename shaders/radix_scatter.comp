#version 450
// Sorts a tile by one digit in shared memory, then writes each digit's keys to their place.
//
// A team of `lanes` neighbouring invocations takes a range of the tile, and finds each key's slot
// with one atomic add. That is stable if the team runs in lockstep and its atomics land in lane
// order, as they do on common hardware when the team lies within a subgroup. Vulkan promises
// neither. So the order is checked, and if it is wrong the tile is ranked again, in a slower way
// that relies on barriers alone.
#include "radix.glsl"

layout(local_size_x_id = 1) in; // a multiple of `lanes`, and 16 or more
layout(constant_id = 2) const uint lanes = 32u;
layout(constant_id = 3) const uint items = 16u;      // keys for each invocation
layout(constant_id = 4) const uint value_words = 0u; // 0, 1 or 2
// Which tiles this dispatch takes. A whole tile needs no checks of its length.
const uint ALL = 0u, WHOLE = 1u, LAST = 2u;
layout(constant_id = 5) const uint part = ALL;
// Whether there are fewer groups than tiles, so that each group takes several.
layout(constant_id = 6) const bool strided = false;

layout(binding = 1) writeonly buffer KeysOut { uint keys_out[]; };
layout(binding = 1) writeonly buffer KeysOut2 { uvec2 keys_out2[]; };
layout(binding = 2) readonly buffer Values { uint values[]; };
layout(binding = 2) readonly buffer Values2 { uvec2 values2[]; };
layout(binding = 3) writeonly buffer ValuesOut { uint values_out[]; };
layout(binding = 3) writeonly buffer ValuesOut2 { uvec2 values_out2[]; };
// Neither is read when there is only one tile.
layout(binding = 4) readonly buffer ChunkStarts { uint chunk_starts[]; };
layout(binding = 5) readonly buffer TileStarts { uint tile_starts[]; };

const uint GROUP = gl_WorkGroupSize.x;
const uint TEAMS = GROUP / lanes;
const uint TILE = GROUP * items;
// What is sorted in shared memory is one word for each key, its tag. A 32-bit key with no value is
// its own tag. Otherwise the tag is the key's digit and its index in the tile, and the keys and
// values are afterwards put in the order of their tags.
const bool KEYS_ARE_TAGS = key_words == 1u && value_words == 0u;

shared uint stage[TILE];
shared uint counters[TEAMS * 256u]; // [team][digit]: at first a count of keys, later their next slot
shared uint totals[16 * 17];    // by digit, in rows of 16 with the row's sum after each
shared uint offsets[256];       // by digit: from a slot to its place in the output
shared uint only_digit;
shared bool disordered;

// This invocation's index in the group, the tile's first key, and the number of keys in the tile.
uint t, start, filled;

// The index in the tile of this invocation's key `k`.
uint origin(uint k) { return t / lanes * lanes * items + t % lanes + k * lanes; }
uint counter_of(uvec2 key) { return t / lanes * 256u + digit_of(key); }
uint tag_of(uvec2 key, uint k) { return KEYS_ARE_TAGS ? key.x : digit_of(key) << 16 | origin(k); }
uint tag_digit(uint tag) { return KEYS_ARE_TAGS ? digit_of(uvec2(tag)) : tag >> 16; }

// A number that never decreases along a tile that was sorted stably. Keys that are their own tags
// arrive sorted by their lower digits, and the order of those that tie so far does not matter.
uint tag_order(uint tag) { return KEYS_ARE_TAGS ? ordered_word(uvec2(tag)) << (24u - shift) : tag; }

// Turns the counts in `counters` into first slots.
void assign_slots() {
    for (uint digit = t; digit < 256u; digit += GROUP) {
        uint total = 0u;
        [[unroll]] for (uint team = 0u; team < TEAMS; team++) total += counters[256u * team + digit];
        totals[digit + digit / 16u] = total;
    }
    barrier();
    if (t < 16u) {
        uint sum = 0u;
        [[unroll]] for (uint j = 0u; j < 16u; j++) {
            uint total = totals[17u * t + j];
            totals[17u * t + j] = sum;
            sum += total;
        }
        totals[17u * t + 16u] = sum;
    }
    barrier();
    for (uint digit = t; digit < 256u; digit += GROUP) {
        uint slot = totals[digit + digit / 16u];
        [[unroll]] for (uint row = 0u; row < 15u; row++) {
            slot += row < digit / 16u ? totals[17u * row + 16u] : 0u;
        }
        offsets[digit] = tiles > 1u ? offsets[digit] - slot : 0u;
        [[unroll]] for (uint team = 0u; team < TEAMS; team++) {
            uint count = counters[256u * team + digit];
            counters[256u * team + digit] = slot;
            slot += count;
        }
    }
    barrier();
}

// The slow path: ranks the tile again, last key first, since `counters` now holds the end slots.
// Sixteen lanes at a time each set a bit in the upper half of their counter, to learn which of the
// others have the same digit.
void rank_with_barriers() {
    uint bit = t % lanes % 16u, parts = (lanes + 15u) / 16u;
    for (uint step = items * parts; step-- > 0u;) {
        uint k = step / parts;
        bool turn = t % lanes / 16u == step % parts && origin(k) < filled;
        uvec2 key = load_key(start + min(origin(k), filled - 1u));
        if (turn) atomicAdd(counters[counter_of(key)], 0x10000u << bit);
        barrier();
        uint counter = counters[counter_of(key)];
        barrier();
        if (turn) {
            stage[(counter & 0xffffu) - bitCount(counter >> 16 >> bit)] = tag_of(key, k);
            atomicAdd(counters[counter_of(key)], ~(0x10000u << bit));
        }
    }
    barrier();
}

uvec2 loaded[items];
uint tags[items];

// Puts the keys or values in `loaded` in the order of the tags, a word at a time.
void reorder_loaded(uint words) {
    [[unroll]] for (uint w = 0u; w < words; w++) {
        barrier();
        [[unroll]] for (uint k = 0u; k < items; k++) stage[origin(k)] = loaded[k][w];
        barrier();
        [[unroll]] for (uint k = 0u; k < items; k++) loaded[k][w] = stage[tags[k] & 0xffffu];
    }
}

#define STORE_LOADED(words, narrow, wide) \
    [[unroll]] for (uint k = 0u; k < items; k++) { \
        uint slot = k * GROUP + t, place = offsets[tag_digit(tags[k])] + slot; \
        if (slot < filled && words == 1u) narrow[place] = loaded[k].x; \
        if (slot < filled && words == 2u) wide[place] = loaded[k]; \
    }

// A tile whose keys all have one digit is copied as it is. Its atomics would all contend.
void copy_tile(uint first_place) {
    for (uint i = t; i < TILE; i += GROUP) {
        if (key_words == 1u) keys_out[first_place + i] = keys[start + i];
        if (key_words == 2u) keys_out2[first_place + i] = keys2[start + i];
        if (value_words == 1u) values_out[first_place + i] = values[start + i];
        if (value_words == 2u) values_out2[first_place + i] = values2[start + i];
    }
}

// The fast path: leaves the tags in `stage`, sorted by digit, and most likely in a stable order.
void rank_with_atomics() {
    [[unroll]] for (uint k = 0u; k < items; k++) {
        if (origin(k) < filled) atomicAdd(counters[counter_of(loaded[k])], 1u);
    }
    barrier();
    assign_slots();
    [[unroll]] for (uint k = 0u; k < items; k++) {
        if (origin(k) < filled) stage[atomicAdd(counters[counter_of(loaded[k])], 1u)] = tag_of(loaded[k], k);
    }
    barrier();
}

void load_tags() {
    [[unroll]] for (uint k = 0u; k < items; k++) tags[k] = stage[min(k * GROUP + t, filled - 1u)];
}

void check_order() {
    bool falls = false;
    [[unroll]] for (uint k = 0u; k < items; k++) {
        uint before = stage[max(min(k * GROUP + t, filled - 1u), 1u) - 1u];
        falls = tag_order(before) > tag_order(tags[k]) || falls;
    }
    if (falls) disordered = true;
    barrier();
}

// Stores keys that are their own tags, and checks their order meanwhile. A slot has the same digit
// on either path, so after the slow path each invocation overwrites only what it wrote itself.
void store_tags_as_keys() {
    bool falls = false;
    [[unroll]] for (uint k = 0u; k < items; k++) {
        uint slot = k * GROUP + t, written = part == WHOLE ? slot : min(slot, filled - 1u);
        uint key = stage[written], before = stage[max(written, 1u) - 1u];
        uint place = offsets[tag_digit(key)] + slot;
        bool fell = tag_order(before) > tag_order(key);
        if (slot < filled) {
            keys_out[place] = key;
            falls = falls || fell;
        }
    }
    // The first pass has no earlier order to keep.
    if (shift == 0u) return;
    if (falls) disordered = true;
    barrier();
    if (!disordered) return;
    rank_with_barriers();
    for (uint slot = t; slot < filled; slot += GROUP) {
        keys_out[offsets[tag_digit(stage[slot])] + slot] = stage[slot];
    }
}

void store_tile() {
    reorder_loaded(key_words);
    STORE_LOADED(key_words, keys_out, keys_out2)
    if (value_words == 0u) return;
    [[unroll]] for (uint k = 0u; k < items; k++) {
        uint i = start + min(origin(k), filled - 1u);
        loaded[k] = value_words == 2u ? values2[i] : uvec2(values[i]);
    }
    reorder_loaded(value_words);
    STORE_LOADED(value_words, values_out, values_out2)
}

void sort_tile(uint tile) {
    t = gl_LocalInvocationID.x;
    start = tile * TILE;
    filled = part == WHOLE ? TILE : min(len - start, TILE);

    [[unroll]] for (uint k = 0u; k < items; k++) loaded[k] = load_key(start + min(origin(k), filled - 1u));
    [[unroll]] for (uint i = 0u; i < 256u / lanes; i++) counters[i * GROUP + t] = 0u;
    if (t == 0u) {
        disordered = false;
        only_digit = 256u;
    }
    barrier();
    for (uint digit = t; digit < 256u && tiles > 1u; digit += GROUP) {
        uint in_chunk = tile_starts[256u * tile + digit];
        offsets[digit] = chunk_starts[digit * chunks() + tile / chunk_tiles] + (in_chunk & ~ONLY_DIGIT);
        if (in_chunk >= ONLY_DIGIT) only_digit = digit;
    }
    barrier();
    if (only_digit < 256u) {
        copy_tile(offsets[only_digit]);
        return;
    }

    rank_with_atomics();
    if (KEYS_ARE_TAGS) {
        store_tags_as_keys();
        return;
    }
    load_tags();
    check_order();
    if (disordered) {
        rank_with_barriers();
        load_tags();
    }
    store_tile();
}

void main() {
    uint end = part == WHOLE ? len / TILE : tiles;
    uint stride = gl_NumWorkGroups.x * gl_NumWorkGroups.y * gl_NumWorkGroups.z;
    for (uint tile = part == LAST ? tiles - 1u : vka_group_index(); tile < end; tile += stride) {
        sort_tile(tile);
        if (!strided) return;
        barrier();
    }
}
