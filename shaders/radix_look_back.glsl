// Part of radix_scatter.comp: how a group learns how many keys with each digit earlier tiles have.
//
// A group publishes its tile's counts on a board. It then adds up those of the tiles before it, going
// back until it meets running totals, and publishes running totals itself. A group that waits too
// long for a tile counts that tile's keys itself, so no group relies on another making progress.
#extension GL_KHR_memory_scope_semantics : enable

// Zeroed before the sort. It holds the starts from radix_count.comp, the counter that hands out
// tiles, and from ENTRIES on an entry for each tile and digit.
layout(binding = 4) coherent buffer Board { uint board[]; };
#define TICKETS 2048u
#define ENTRIES 2304u
#define RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed

// An entry is one word, so a reader needs no fence. Its top bit alternates from pass to pass. Each
// pass writes every entry, so that bit tells a new entry from an old one.
#define IS_TOTAL 0x40000000u
uint pass_bit() { return (shift / 8u + 1u) << 31; }

// The entries that an invocation reads at once. One at a time, it would fall behind new tiles.
#define WINDOW 4u

// By digit: the keys in the tiles from `unread` up to this group's own.
shared uint totals[256];
shared uint unread[256];
// One more than the last tile that an invocation gave up on, or 0.
shared uint missing;
// The counts of that tile. They take the place of the scan, to fit 16 KiB of shared memory.
#define missing_counts scanned

void publish(uint tile, uint digit, uint entry) {
    atomicStore(board[ENTRIES + 256u * tile + digit], entry | pass_bit(), RELAXED);
}

// Call this once for each digit, from the invocation that has it in `look_back`.
void publish_count(uint tile, uint digit, uint count) {
    publish(tile, digit, count);
    totals[digit] = count;
    unread[digit] = tile;
}

// Adds entries to a digit's total, until that is complete or an entry has been polled too often.
void read_entries(uint tile, uint digit) {
    uint total = totals[digit], left = unread[digit];
    for (uint waits = 0u; left != 0u && waits < polls;) {
        uint entries[WINDOW];
        [[unroll]] for (uint j = 0u; j < WINDOW; j++) {
            entries[j] = atomicLoad(board[ENTRIES + 256u * (max(left, j + 1u) - j - 1u) + digit], RELAXED);
        }
        bool ready = true;
        [[unroll]] for (uint j = 0u; j < WINDOW; j++) {
            ready = !any(bvec3(!ready, left == 0u, int(entries[j] ^ pass_bit()) < 0));
            total += ready ? entries[j] % IS_TOTAL : 0u;
            left -= ready ? ((entries[j] & IS_TOTAL) != 0u ? left : 1u) : 0u;
        }
        waits += uint(!ready);
    }
    totals[digit] = total;
    unread[digit] = left;
    if (left == 0u) {
        publish(tile, digit, total | IS_TOTAL);
    } else {
        atomicMax(missing, left);
    }
}

// Counts a tile from its keys, for the digits that wait for it. Only the last tile can be short,
// and none waits for that.
void count_missing(uint tile) {
    FOR_EACH_DIGIT missing_counts[digit] = 0u;
    barrier();
    for (uint i = t; i < TILE; i += GROUP) {
        atomicAdd(missing_counts[digit_of(load_key(tile * TILE + i))], 1u);
    }
    if (t == 0u) missing = 0u;
    barrier();
    FOR_EACH_DIGIT {
        if (unread[digit] != tile + 1u) continue;
        totals[digit] += missing_counts[digit];
        unread[digit] = tile;
    }
}

// Leaves in `totals` the keys in all tiles up to and including `tile`. `missing` must be 0.
void look_back(uint tile) {
    while (true) {
        FOR_EACH_DIGIT read_entries(tile, digit);
        barrier();
        uint gave_up_on = missing;
        if (gave_up_on == 0u) return;
        count_missing(gave_up_on - 1u);
    }
}
