// A scan kernel, run by `vkarena::ops::inclusive_scan!` and `exclusive_scan!`.
//
//     #version 450
//     #define VKA_X int              // the inputs: VKA_X, then VKA_Y, then VKA_Z
//     #define VKA_OUT int
//     #define VKA_IDENTITY 0
//     #include <vkarena/scan.glsl>
//     int map(int x) { return abs(x); }
//     int combine(int earlier, int later) { return max(earlier, later); }
//
// `combine` must be associative, and neither function may have side effects. VKA_ARGS adds push
// constants, and `vka_element` is the element's index.
//
// It is a single-pass scan with decoupled look-back. A group scans one tile and publishes the
// tile's total. Every 256th tile is a checkpoint, and publishes the total of everything up to its
// end instead. A tile's prefix is the last checkpoint and the tiles since, combined in a fixed
// order, so timing cannot change a bit of the result. A group that waits too long for a tile
// computes that tile itself, so no group relies on another making progress.
#extension GL_KHR_memory_scope_semantics : enable

#define VKA_ACC VKA_OUT
#define VKA_WORDS VKA_SIZE(VKA_OUT)
// As many as fit the 16 KiB of shared memory that every device has.
#define VKA_QUADS (VKA_WORDS == 4u ? 1u : 8u / VKA_WORDS)
#include <vkarena/pack.glsl>
#include <vkarena/terms.glsl>
VKA_PACKING(VKA_OUT)

// A bit of `vka_mode`.
#define VKA_EXCLUSIVE 1u

// Lets a test start the tiles in the worst order.
#ifndef VKA_TILE_OF
#define VKA_TILE_OF(ticket) ticket
#endif

#ifdef VKA_EMIT
// Takes the place of the output, for kernels that act on their prefixes.
void emit(uint element, VKA_OUT before, VKA_OUT after);
#else
layout(set = 7, binding = 3) writeonly buffer VkaOut { VKA_OUT vka_out[]; };
layout(set = 7, binding = 3) writeonly buffer VkaOut4 { VKA_QUAD(VKA_OUT) vka_out4[]; };
#endif

// What the groups tell each other, zeroed before the first dispatch. Word 0 is the counter that
// hands out tiles, and the tiles' totals begin at VKA_BOARD_START. Each word holds 16 bits of a
// total and a ready flag, so a reader knows whether it is valid without a fence.
layout(set = 7, binding = 4) coherent buffer VkaBoard { uint vka_board[]; };
#define VKA_BOARD_START 32u
#define VKA_HALVES (2u * VKA_WORDS)
#define VKA_READY 0x10000u
#define VKA_RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed

// How often a group polls for a total before it computes the total itself.
#define VKA_POLLS 256u
#define VKA_NONE 0xffffffffu

// A group's values in shared memory, as rows of 16. The gap after each row puts the invocations
// that take a row each on different banks.
#define VKA_ROWS (VKA_GROUP / 16u)
#define VKA_SLOTS (17u * VKA_ROWS)
uint vka_slot(uint i) { return i + i / 16u; }

// Three levels of exclusive prefixes inside the tile: of quads in runs of VKA_QUADS, of runs in
// rows of 16, and of rows. The last row entry is the tile's total.
shared VKA_OUT vka_quads[VKA_QUADS * VKA_GROUP * 33u / 32u];
shared VKA_OUT vka_runs[VKA_SLOTS];
shared VKA_OUT vka_rows[VKA_ROWS + 1u];
shared VKA_OUT vka_window[VKA_SLOTS];
shared uint vka_ticket;
shared uint vka_missing;

// Inclusive prefixes inside each of this invocation's quads.
VKA_OUT vka_terms[4u * VKA_QUADS];

uint vka_quad_slot(uint i) { return i + i / 32u; }

void vka_publish(uint tile, VKA_OUT total) {
    uvec4 words = vka_pack(total);
    [[unroll]] for (uint h = 0u; h < VKA_HALVES; h++) {
        uint part = (words[h / 2u] >> (h % 2u * 16u)) & 0xffffu;
        atomicStore(vka_board[VKA_BOARD_START + tile * VKA_HALVES + h], part | VKA_READY, VKA_RELAXED);
    }
}

bool vka_fetch(uint tile, out VKA_OUT total) {
    uvec4 words = uvec4(0u);
    uint ready = VKA_READY;
    [[unroll]] for (uint h = 0u; h < VKA_HALVES; h++) {
        uint part = atomicLoad(vka_board[VKA_BOARD_START + tile * VKA_HALVES + h], VKA_RELAXED);
        ready &= part;
        words[h / 2u] |= (part & 0xffffu) << (h % 2u * 16u);
    }
    vka_unpack(words, total);
    return ready != 0u;
}

// Replaces `count` shared values by their exclusive prefixes, and declares their `total`.
#define VKA_SCAN_SHARED(count, value) \
    VKA_OUT total = vka_identity(); \
    [[unroll]] for (uint j = 0u; j < count; j++) { \
        VKA_OUT next = combine(total, value); \
        value = total; \
        total = next; \
    }

// Fills `vka_terms` and the three levels. Only invocation 0 sees the rows until the next barrier.
void vka_scan_tile(uint tile) {
    uint t = gl_LocalInvocationID.x;
    uint start = tile * VKA_STEP - vka_first;
    vka_load(start);
    [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) {
        vka_terms[4u * k] = vka_term(start, k, 0u);
        [[unroll]] for (uint lane = 1u; lane < 4u; lane++) {
            vka_terms[4u * k + lane] = combine(vka_terms[4u * k + lane - 1u], vka_term(start, k, lane));
        }
        vka_quads[vka_quad_slot(k * VKA_GROUP + t)] = vka_terms[4u * k + 3u];
    }
    barrier();
    {
        VKA_SCAN_SHARED(VKA_QUADS, vka_quads[vka_quad_slot(t * VKA_QUADS) + j])
        vka_runs[vka_slot(t)] = total;
    }
    if (t == 0u) vka_missing = VKA_NONE;
    barrier();
    if (t < VKA_ROWS) {
        VKA_SCAN_SHARED(16u, vka_runs[17u * t + j])
        vka_rows[t] = total;
    }
    barrier();
    if (t == 0u) {
        VKA_SCAN_SHARED(VKA_ROWS, vka_rows[j])
        vka_rows[VKA_ROWS] = total;
        if (tile % VKA_GROUP != 0u) vka_publish(tile, total);
    }
}

// The total of all tiles before `tile`. If one of them is not ready, the result is void, and
// `vka_missing` names that tile.
VKA_OUT vka_look_back(uint tile, uint polls) {
    uint t = gl_LocalInvocationID.x;
    uint other = (max(tile, 1u) - 1u) / VKA_GROUP * VKA_GROUP + t;
    VKA_OUT total = vka_identity();
    if (other < tile) {
        bool found = false;
        for (uint tries = 0u; tries < polls && !found; tries++) found = vka_fetch(other, total);
        if (!found) atomicMin(vka_missing, other);
    }
    vka_window[vka_slot(t)] = total;
    barrier();
    if (t < VKA_ROWS) {
        total = vka_window[17u * t];
        [[unroll]] for (uint j = 1u; j < 16u; j++) total = combine(total, vka_window[17u * t + j]);
        vka_window[17u * t] = total;
    }
    barrier();
    total = vka_window[0];
    [[unroll]] for (uint j = 1u; j < VKA_ROWS; j++) total = combine(total, vka_window[17u * j]);
    return total;
}

void vka_store(uint tile, VKA_OUT before_tile) {
    uint start = tile * VKA_STEP - vka_first;
    [[unroll]] for (uint k = 0u; k < VKA_QUADS; k++) {
        uint quad = k * VKA_GROUP + gl_LocalInvocationID.x;
        uint run = quad / VKA_QUADS;
        VKA_OUT in_row = combine(vka_runs[vka_slot(run)], vka_quads[vka_quad_slot(quad)]);
        VKA_OUT edges[5];
        edges[0] = combine(before_tile, combine(vka_rows[run / 16u], in_row));
        [[unroll]] for (uint lane = 0u; lane < 4u; lane++) {
            edges[lane + 1u] = combine(edges[0], vka_terms[4u * k + lane]);
        }
        uint i = vka_quad_start(start, k);
#ifdef VKA_EMIT
        [[unroll]] for (uint lane = 0u; lane < 4u; lane++) {
            if (i + lane < vka_len) emit(vka_first + i + lane, edges[lane], edges[lane + 1u]);
        }
#else
        VKA_QUAD(VKA_OUT) prefixes;
        [[unroll]] for (uint lane = 0u; lane < 4u; lane++) {
            prefixes[lane] = (vka_mode & VKA_EXCLUSIVE) != 0u ? edges[lane] : edges[lane + 1u];
        }
        if (i + 4u <= vka_len) {
            vka_out4[i / 4u] = prefixes;
        } else {
            [[unroll]] for (uint lane = 0u; lane < 3u; lane++) {
                if (i + lane < vka_len) vka_out[i + lane] = prefixes[lane];
            }
        }
#endif
    }
}

void main() {
    // Groups take tiles in the order that they start, so a tile that is waited for is under way.
    if (gl_LocalInvocationID.x == 0u) vka_ticket = atomicAdd(vka_board[0], 1u);
    barrier();
    uint mine = VKA_TILE_OF(vka_ticket);

    // A missing tile goes through the same code as in its own group, so both publish the same bits.
    uint tile = mine;
    uint polls = VKA_POLLS;
    VKA_OUT before;
    while (true) {
        vka_scan_tile(tile);
        before = vka_look_back(tile, polls);
        uint missing = vka_missing;
        bool checkpoint = tile % VKA_GROUP == 0u;
        if (checkpoint && missing == VKA_NONE && gl_LocalInvocationID.x == 0u) {
            vka_publish(tile, combine(before, vka_rows[VKA_ROWS]));
        }
        if (tile == mine && missing == VKA_NONE) break;
        tile = missing == VKA_NONE ? mine : missing;
        polls = 1u;
        memoryBarrierBuffer(); // so that the whole group finds what it has just published
    }
    vka_store(mine, before);
}
