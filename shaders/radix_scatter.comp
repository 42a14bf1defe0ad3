#version 450
// One pass of the radix sort. A group sorts a tile by one digit in shared memory, finds out how many
// keys with each digit come before the tile, and writes each digit's keys to their place.
//
// A team of `lanes` neighbouring invocations takes a range of the tile, and ranks each key with one
// atomic add. That is stable if the team runs in lockstep and its atomics land in lane order, as
// they do on common hardware when the team lies within a subgroup. Vulkan promises neither. So the
// order is checked, and if it is wrong the tile is ranked again, in a slower way that relies on
// barriers alone.
#include "radix.glsl"

layout(local_size_x_id = 2) in; // 64, 128 or 256
layout(constant_id = 3) const uint items = 16u;      // keys for each invocation: a power of two
layout(constant_id = 4) const uint value_words = 0u; // 0, 1 or 2
// Whether all tiles of this dispatch are whole, and so need no checks of their length.
layout(constant_id = 5) const bool whole = false;
// Whether there are fewer groups than tiles, so that each group takes several.
layout(constant_id = 6) const bool strided = false;

layout(binding = 1) writeonly buffer KeysOut { uint keys_out[]; };
layout(binding = 1) writeonly buffer KeysOut2 { uvec2 keys_out2[]; };
layout(binding = 2) readonly buffer Values { uint values[]; };
layout(binding = 2) readonly buffer Values2 { uvec2 values2[]; };
layout(binding = 3) writeonly buffer ValuesOut { uint values_out[]; };
layout(binding = 3) writeonly buffer ValuesOut2 { uvec2 values_out2[]; };
layout(push_constant) uniform Args {
    uint len;
    uint tiles;        // how many this dispatch takes
    uint first_ticket; // the tiles of all earlier passes
    uint shift;        // where this pass's digit starts in the key
    uint polls;        // how often to look for another tile's counts, before counting it here
    bool backwards;    // lets a test start the tiles in the worst order
};

#define TEAMS 8u
const uint GROUP = gl_WorkGroupSize.x;
const uint LANES = GROUP / TEAMS;
const uint TILE = GROUP * items;
// The keys that an invocation moves at once, where it need not hold all of its own. Registers limit
// how many groups run at once.
const uint BATCH = items < 8u ? items : 8u;
// What is sorted in shared memory is one word for each key, its tag. A 32-bit key with no value is
// its own tag. Otherwise the tag is the key's digit and its index in the tile, and the keys and
// values are afterwards put in the order of their tags.
const bool KEYS_ARE_TAGS = key_words == 1u && value_words == 0u;

// The digits are shared out among the invocations, and `digit` is this one's number `own`.
#define FOR_EACH_DIGIT \
    [[unroll]] for (uint own = 0u, digit = t; own < 256u / GROUP; own++, digit += GROUP)
#define FOR_EACH_ITEM [[unroll]] for (uint k = 0u; k < items; k++)
#define FOR_EACH_IN_BATCH [[unroll]] for (uint k = 0u; k < BATCH; k++)

// This invocation's index in the group, the tile's first key, and the number of keys in the tile.
uint t, start, filled;
uvec2 loaded[items];
uint tags[items];

uint digit_of(uvec2 key) { return digit_at(key, shift); }

#include "group_scan.glsl"
#include "radix_look_back.glsl"

shared uint stage[TILE];            // the tags, by slot
shared uint counters[TEAMS * 256u]; // [team][digit]: at first a count of keys, later their next slot
shared uint ticket;
shared bool disordered;
// By digit: from a slot to its place in the output. It is needed only after the look-back.
#define offsets totals

// A sort of one tile has no board.
bool has_board() { return whole || len > TILE; }
bool in_tile(uint i) { return whole || i < filled; }
uint within_tile(uint i) { return whole ? i : min(i, filled - 1u); }

// The index in the tile of this invocation's key `k`.
uint origin(uint k) { return t / LANES * LANES * items + t % LANES + k * LANES; }
uint counter_of(uvec2 key) { return t / LANES * 256u + digit_of(key); }
uint tag_of(uvec2 key, uint k) { return KEYS_ARE_TAGS ? key.x : digit_of(key) << 16 | origin(k); }
uint place_of(uint tag, uint slot) { return offsets[KEYS_ARE_TAGS ? digit_of(uvec2(tag)) : tag >> 16] + slot; }

// A number that never decreases along a tile that was sorted stably. Keys that are their own tags
// arrive sorted by their lower digits, and the order of those that tie so far does not matter.
uint tag_order(uint tag) { return KEYS_ARE_TAGS ? tag << (24u - shift) : tag; }

uvec2 load_value(uint i) { return value_words == 2u ? values2[i] : uvec2(values[i]); }

void store_key(uint place, uvec2 key) {
    if (key_words == 1u) keys_out[place] = from_ordered(key.xx).x;
    if (key_words == 2u) keys_out2[place] = from_ordered(key);
}

void store_value(uint place, uvec2 value) {
    if (value_words == 1u) values_out[place] = value.x;
    if (value_words == 2u) values_out2[place] = value;
}

// Where the keys with a digit start in the output.
uint digit_start(uint digit) { return digit < 256u ? board[32u * shift + digit] : len; }

// The fast path: leaves the tags in `stage`, sorted by digit, and most likely in a stable order.
void rank_with_atomics(uint tile) {
    FOR_EACH_ITEM if (in_tile(origin(k))) atomicAdd(counters[counter_of(loaded[k])], 1u);
    barrier();
    FOR_EACH_DIGIT {
        uint count = 0u;
        [[unroll]] for (uint team = 0u; team < TEAMS; team++) count += counters[256u * team + digit];
        if (has_board()) publish_count(tile, digit, count);
        put_count(digit, count);
    }
    scan_counts();
    FOR_EACH_DIGIT {
        uint slot = counts_before(digit);
        [[unroll]] for (uint team = 0u; team < TEAMS; team++) {
            uint count = counters[256u * team + digit];
            counters[256u * team + digit] = slot;
            slot += count;
        }
    }
    barrier();
    // This equals `shift`, but a driver cannot tell. NVIDIA's would keep each key's counter from
    // above in registers, and with 32 signed keys an invocation only half as many groups would run.
    uint same_shift = KEYS_ARE_TAGS ? shift | len >> 31 : shift;
    FOR_EACH_ITEM {
        uint counter = t / LANES * 256u + digit_at(loaded[k], same_shift);
        if (in_tile(origin(k))) stage[atomicAdd(counters[counter], 1u)] = tag_of(loaded[k], k);
    }
    barrier();
}

// Sets `disordered` if a tag is out of order. An invocation checks a run of odd length, so that
// neighbours read different banks.
void check_order() {
    uint first = t * (items + 1u), before = tag_order(stage[min(first, filled - 1u)]);
    bool falls = false;
    [[unroll]] for (uint k = 1u; k <= items + 1u; k++) {
        uint order = tag_order(stage[min(first + k, filled - 1u)]);
        falls = falls || before > order;
        before = order;
    }
    if (falls) disordered = true;
}

// The slow path: ranks the tile again, last key first, since `counters` now holds the end slots.
// Sixteen lanes at a time each set a bit in the upper half of their counter, to learn which of the
// others have the same digit.
void rank_with_barriers() {
    uint bit = t % LANES % 16u, parts = (LANES + 15u) / 16u;
    [[dont_unroll]] for (uint step = items * parts; step-- > 0u;) {
        uint k = step / parts;
        bool turn = t % LANES / 16u == step % parts && in_tile(origin(k));
        uvec2 key = load_key(start + within_tile(origin(k)));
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

void store_tags_as_keys() {
    [[dont_unroll]] for (uint first = 0u; first < TILE; first += BATCH * GROUP) {
        uint key[BATCH];
        FOR_EACH_IN_BATCH key[k] = stage[within_tile(first + k * GROUP + t)];
        FOR_EACH_IN_BATCH {
            uint slot = first + k * GROUP + t, place = place_of(key[k], slot);
            if (in_tile(slot)) store_key(place, uvec2(key[k]));
        }
    }
}

// Puts the keys or values in `loaded` in the order of the tags, a word at a time.
void reorder_loaded(uint words) {
    [[unroll]] for (uint w = 0u; w < words; w++) {
        barrier();
        FOR_EACH_ITEM stage[origin(k)] = loaded[k][w];
        barrier();
        FOR_EACH_ITEM loaded[k][w] = stage[tags[k] & 0xffffu];
    }
}

void store_by_tags() {
    FOR_EACH_ITEM tags[k] = stage[within_tile(k * GROUP + t)];
    reorder_loaded(key_words);
    FOR_EACH_ITEM {
        uint slot = k * GROUP + t, place = place_of(tags[k], slot);
        if (in_tile(slot)) store_key(place, loaded[k]);
    }
    if (value_words == 0u) return;
    FOR_EACH_ITEM loaded[k] = load_value(start + within_tile(origin(k)));
    reorder_loaded(value_words);
    FOR_EACH_ITEM {
        uint slot = k * GROUP + t, place = place_of(tags[k], slot);
        if (in_tile(slot)) store_value(place, loaded[k]);
    }
}

void copy_tile() {
    [[dont_unroll]] for (uint first = t; first < filled; first += BATCH * GROUP) {
        uvec2 key[BATCH], value[BATCH];
        FOR_EACH_IN_BATCH {
            key[k] = load_key(start + within_tile(first + k * GROUP));
            if (value_words != 0u) value[k] = load_value(start + within_tile(first + k * GROUP));
        }
        FOR_EACH_IN_BATCH if (in_tile(first + k * GROUP)) {
            store_key(start + first + k * GROUP, key[k]);
            if (value_words != 0u) store_value(start + first + k * GROUP, value[k]);
        }
    }
}

void sort_tile() {
    // Groups take tiles in the order that they start, so a tile that is waited for is under way.
    if (t == 0u) {
        ticket = has_board() ? atomicAdd(board[TICKETS], 1u) - first_ticket : 0u;
        missing = 0u;
        disordered = false;
    }
    uint first_digit = digit_of(load_key(0u)), starts[256u / GROUP];
    bool one_digit = has_board() && digit_start(first_digit + 1u) - digit_start(first_digit) == len;
    FOR_EACH_DIGIT starts[own] = has_board() ? digit_start(digit) : 0u;
    [[unroll]] for (uint i = 0u; i < 256u / LANES; i++) counters[i * GROUP + t] = 0u;
    barrier();
    uint tile = backwards ? tiles - 1u - ticket : ticket;
    start = tile * TILE;
    filled = whole ? TILE : min(len - start, TILE);

    // If all keys have one digit, as the high bytes of small keys do, their atomics would contend.
    if (one_digit) {
        copy_tile();
        FOR_EACH_DIGIT publish(tile, digit, 0u);
        return;
    }

    FOR_EACH_ITEM loaded[k] = load_key(start + within_tile(origin(k)));
    rank_with_atomics(tile);
    check_order();
    if (has_board()) look_back(tile);
    FOR_EACH_DIGIT {
        // The last team's counter has reached the end of the digit's slots.
        uint end = counters[256u * (TEAMS - 1u) + digit];
        offsets[digit] = has_board() ? starts[own] + totals[digit] - end : 0u;
    }
    barrier();
    if (disordered) rank_with_barriers();
    if (KEYS_ARE_TAGS) {
        store_tags_as_keys();
    } else {
        store_by_tags();
    }
}

void main() {
    t = gl_LocalInvocationID.x;
    uint stride = gl_NumWorkGroups.x * gl_NumWorkGroups.y * gl_NumWorkGroups.z;
    for (uint taken = vka_group_index(); taken < tiles; taken += stride) {
        sort_tile();
        if (!strided) return;
        barrier();
    }
}
