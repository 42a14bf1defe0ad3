#version 450
// Sorts a tile by one digit in shared memory, then writes each digit's keys to their place.
//
// A run of `lanes` neighbouring invocations takes a stretch of the tile, and finds each key's slot
// with one atomic add. That is stable if the run goes in step and its atomics land in lane order,
// as they do on common hardware when a run is a subgroup. Vulkan promises neither, so the tile is
// checked, and if need be placed again in a slower way that relies on barriers alone.
#include "radix.glsl"

layout(local_size_x_id = 1) in; // a multiple of `lanes`, and 16 or more
layout(constant_id = 2) const uint lanes = 32u;
layout(constant_id = 3) const uint items = 16u;      // keys for each invocation
layout(constant_id = 4) const uint value_words = 0u; // 0, 1 or 2
// Which tiles this run takes. A whole tile needs no checks of its length.
const uint ALL = 0u, WHOLE = 1u, LAST = 2u;
layout(constant_id = 5) const uint part = ALL;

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
const uint RUNS = GROUP / lanes;
const uint TILE = GROUP * items;
// Bare 32-bit keys are their own tags. Other keys are tagged with their digit and their index in
// the tile, and follow the tags afterwards.
const bool BARE = key_words == 1u && value_words == 0u;

shared uint stage[TILE];
shared uint cells[RUNS * 256u]; // [run][digit]: a count, then a slot
shared uint totals[16 * 17];    // by digit, in rows of 16 with the row's sum after each
shared uint offsets[256];       // by digit: from a slot to its place in the output
shared uint only_digit;
shared bool disordered;

uint t, start, filled;

// The index in the tile of this invocation's key `k`.
uint origin(uint k) { return t / lanes * lanes * items + t % lanes + k * lanes; }
uint cell_of(uvec2 key) { return t / lanes * 256u + digit_of(key); }
uint tag_of(uvec2 key, uint k) { return BARE ? key.x : digit_of(key) << 16 | origin(k); }
uint tag_digit(uint tag) { return BARE ? digit_of(uvec2(tag)) : tag >> 16; }

// Never falls along a rightly placed tile. Bare keys came in sorted by their lower digits, and
// the order of those that tie so far cannot be told from the result.
uint tag_order(uint tag) { return BARE ? ordered_word(uvec2(tag)) << (24u - shift) : tag; }

// Turns the counts in `cells` into first slots.
void assign_slots() {
    for (uint digit = t; digit < 256u; digit += GROUP) {
        uint total = 0u;
        [[unroll]] for (uint run = 0u; run < RUNS; run++) total += cells[256u * run + digit];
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
        [[unroll]] for (uint run = 0u; run < RUNS; run++) {
            uint count = cells[256u * run + digit];
            cells[256u * run + digit] = slot;
            slot += count;
        }
    }
    barrier();
}

// Places the tile again, last key first, since `cells` now holds the ends. Sixteen lanes at a time
// sign the upper half of their cell, to learn who else has their digit.
void place_with_care() {
    uint bit = t % lanes % 16u, parts = (lanes + 15u) / 16u;
    for (uint step = items * parts; step-- > 0u;) {
        uint k = step / parts;
        bool turn = t % lanes / 16u == step % parts && origin(k) < filled;
        uvec2 key = load_key(start + min(origin(k), filled - 1u));
        if (turn) atomicAdd(cells[cell_of(key)], 0x10000u << bit);
        barrier();
        uint cell = cells[cell_of(key)];
        barrier();
        if (turn) {
            stage[(cell & 0xffffu) - bitCount(cell >> 16 >> bit)] = tag_of(key, k);
            atomicAdd(cells[cell_of(key)], ~(0x10000u << bit));
        }
    }
    barrier();
}

uvec2 held[items];
uint tags[items];

// Reorders what `held` has as the tags were, a word at a time.
void follow_tags(uint words) {
    [[unroll]] for (uint w = 0u; w < words; w++) {
        barrier();
        [[unroll]] for (uint k = 0u; k < items; k++) stage[origin(k)] = held[k][w];
        barrier();
        [[unroll]] for (uint k = 0u; k < items; k++) held[k][w] = stage[tags[k] & 0xffffu];
    }
}

#define STORE_HELD(words, narrow, wide) \
    [[unroll]] for (uint k = 0u; k < items; k++) { \
        uint slot = k * GROUP + t, place = offsets[tag_digit(tags[k])] + slot; \
        if (slot < filled && words == 1u) narrow[place] = held[k].x; \
        if (slot < filled && words == 2u) wide[place] = held[k]; \
    }

// Spares a tile of one digit the atomics, which would all wait on each other.
void copy_tile(uint first_place) {
    for (uint i = t; i < TILE; i += GROUP) {
        if (key_words == 1u) keys_out[first_place + i] = keys[start + i];
        if (key_words == 2u) keys_out2[first_place + i] = keys2[start + i];
        if (value_words == 1u) values_out[first_place + i] = values[start + i];
        if (value_words == 2u) values_out2[first_place + i] = values2[start + i];
    }
}

// Leaves the tags in `stage`, by digit, and most likely in a stable order.
void place_in_hope() {
    [[unroll]] for (uint k = 0u; k < items; k++) {
        if (origin(k) < filled) atomicAdd(cells[cell_of(held[k])], 1u);
    }
    barrier();
    assign_slots();
    [[unroll]] for (uint k = 0u; k < items; k++) {
        if (origin(k) < filled) stage[atomicAdd(cells[cell_of(held[k])], 1u)] = tag_of(held[k], k);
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

// Stores bare keys while it checks them. A slot has the same digit however the tile is placed, so
// after a repair each invocation overwrites only what it wrote itself.
void store_bare_tile() {
    bool falls = false;
    [[unroll]] for (uint k = 0u; k < items; k++) {
        uint slot = k * GROUP + t, key = stage[slot], before = stage[max(slot, 1u) - 1u];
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
    place_with_care();
    for (uint slot = t; slot < filled; slot += GROUP) {
        keys_out[offsets[tag_digit(stage[slot])] + slot] = stage[slot];
    }
}

void store_tile() {
    follow_tags(key_words);
    STORE_HELD(key_words, keys_out, keys_out2)
    if (value_words == 0u) return;
    [[unroll]] for (uint k = 0u; k < items; k++) {
        uint i = start + min(origin(k), filled - 1u);
        held[k] = value_words == 2u ? values2[i] : uvec2(values[i]);
    }
    follow_tags(value_words);
    STORE_HELD(value_words, values_out, values_out2)
}

void main() {
    uint tile = part == LAST ? tiles - 1u : vka_group_index();
    if (tile >= (part == WHOLE ? len / TILE : tiles)) return;
    t = gl_LocalInvocationID.x;
    start = tile * TILE;
    filled = part == WHOLE ? TILE : min(len - start, TILE);

    [[unroll]] for (uint k = 0u; k < items; k++) held[k] = load_key(start + min(origin(k), filled - 1u));
    [[unroll]] for (uint i = 0u; i < 256u / lanes; i++) cells[i * GROUP + t] = 0u;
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

    place_in_hope();
    if (BARE) {
        store_bare_tile();
        return;
    }
    load_tags();
    check_order();
    if (disordered) {
        place_with_care();
        load_tags();
    }
    store_tile();
}
