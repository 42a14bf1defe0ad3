#version 450
#include "packet.glsl"
#include "place.glsl"

// ROW_LANES × COLUMN_LANES invocations. Each is a power of two, and at least 2.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROW_LANES = 2;
layout(constant_id = 2) const uint COLUMN_LANES = 2;
// Each invocation computes this many packets of rows, and of columns.
layout(constant_id = 3) const uint ROW_PACKETS = 1;
layout(constant_id = 4) const uint COLUMN_PACKETS = 1;
// The depth that is in shared memory at a time.
layout(constant_id = 5) const uint STEP = 8;
// Whether neighbours in memory lie along the depth, and not along the side.
layout(constant_id = 6) const bool A_ALONG_DEPTH = true;
layout(constant_id = 7) const bool B_ALONG_DEPTH = false;
// Whether a matrix consists of whole, aligned packets along its side (for `c`, along its rows).
layout(constant_id = 8) const bool A_HAS_PACKETS = false;
layout(constant_id = 9) const bool B_HAS_PACKETS = false;
layout(constant_id = 10) const bool C_HAS_PACKETS = false;

layout(binding = 0) readonly buffer A { T a[]; };
layout(binding = 0) readonly buffer APackets { Packet a_packets[]; };
layout(binding = 1) readonly buffer B { T b[]; };
layout(binding = 1) readonly buffer BPackets { Packet b_packets[]; };
layout(binding = 2) writeonly buffer C { T c[]; };
layout(binding = 2) writeonly buffer CPackets { Packet c_packets[]; };

const uint LANES = ROW_LANES * COLUMN_LANES;
const uint A_PACKETS = ROW_LANES * ROW_PACKETS, B_PACKETS = COLUMN_LANES * COLUMN_PACKETS;
const uint A_LOADS = (A_PACKETS * STEP + LANES - 1) / LANES;
const uint B_LOADS = (B_PACKETS * STEP + LANES - 1) / LANES;
// The host keeps the loads, and the packets of rows and of columns, within these.
const uint MOST_LOADS = 4, MOST_PACKETS = WIDTH == 4 ? 2 : 4;

// Two steps each: one is read while the next is written. A packet of padding avoids bank conflicts.
// An index for each axis lets the driver move their clamps out of the inner loop.
shared Packet a_tile[2][STEP][A_PACKETS + 1];
shared Packet b_tile[2][STEP][B_PACKETS + 1];

// The packet and the depth of this invocation's load `i`. Neighbours load neighbours in memory.
uvec2 position(uint i, uint packets, bool along_depth) {
    uint load = gl_LocalInvocationIndex % LANES + i * LANES;
    return along_depth ? uvec2(load / STEP, load % STEP) : uvec2(load % packets, load / packets);
}

// A small step has fewer packets than there are invocations.
#define IS_NEEDED(at, PACKETS) (PACKETS * STEP >= LANES || at.y < STEP && at.x < PACKETS)

// Finds where each load starts. Past the side it repeats the edge, whose results are not stored.
#define LOCATE(starts, LOADS, PACKETS, ALONG_DEPTH, HAS_PACKETS, start, strides, first, side) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, PACKETS, ALONG_DEPTH); \
        uint along = first + WIDTH * at.x, line = start + at.y * strides.w; \
        starts[i] = HAS_PACKETS ? uvec4(line + min(along, side - WIDTH)) \
            : line + min(along + uvec4(0, 1, 2, 3), side - 1) * strides.z; \
    }

// Loads the step that starts at the depth `done`. Its first `zeros` lines are zero.
#define FETCH(next, starts, LOADS, PACKETS, ALONG_DEPTH, HAS_PACKETS, from, packets, strides, zeros) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, PACKETS, ALONG_DEPTH); \
        uvec4 index = starts[i] + done * strides.w; \
        next[i] = Packet(0); \
        if (at.y >= zeros && IS_NEEDED(at, PACKETS)) \
            next[i] = HAS_PACKETS ? packets[index.x / WIDTH] : GATHER(from, index); \
    }

#define FETCH_BOTH(zeros) \
    FETCH(a_next, a_starts, A_LOADS, A_PACKETS, A_ALONG_DEPTH, A_HAS_PACKETS, a, a_packets, \
        a_strides, zeros) \
    FETCH(b_next, b_starts, B_LOADS, B_PACKETS, B_ALONG_DEPTH, B_HAS_PACKETS, b, b_packets, \
        b_strides, zeros)

#define SHARE(next, LOADS, PACKETS, ALONG_DEPTH, tile) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, PACKETS, ALONG_DEPTH); \
        if (IS_NEEDED(at, PACKETS)) tile[turn][at.y][at.x] = next[i]; \
    }

#define SHARE_BOTH \
    SHARE(a_next, A_LOADS, A_PACKETS, A_ALONG_DEPTH, a_tile) \
    SHARE(b_next, B_LOADS, B_PACKETS, B_ALONG_DEPTH, b_tile)

// The sums are in blocks of WIDTH × WIDTH, with a packet for each row. One loop goes over them all,
// as the build unrolls no loop that has a loop and a branch in it.
#define EACH_BLOCK(block) \
    UNROLLED(block, MOST_PACKETS * MOST_PACKETS) \
        if (block / MOST_PACKETS < ROW_PACKETS && block % MOST_PACKETS < COLUMN_PACKETS)

#define ADD_ROW(r) sums[block * WIDTH + r] += scale(ELEMENT(x, r), y);
#define STORE_ROW(r) store(sums[block * WIDTH + r], place.c, row + r, column);

// Stores a packet of the result, as far as it is within the edges.
void store(Packet packet, uint matrix, uint row, uint column) {
    if (row >= rows || column >= columns) return;
    uint index = matrix + row * columns + column;
#define STORE(e) if (column + e < columns) c[index + e] = ELEMENT(packet, e);
    if (C_HAS_PACKETS) {
        c_packets[index / WIDTH] = packet;
    } else {
        EACH_ELEMENT(STORE)
    }
}

/// `c = a × b` for batches of strided matrices. A group computes a tile, and keeps it in registers.
void main() {
    Place place = find_place(WIDTH * A_PACKETS, WIDTH * B_PACKETS);
    if (place.is_past_the_end) return;
    // Four neighbours are a square, so that they read only two packets of each tile. Squares lie
    // in strips that are four wide.
    const uint STRIP = COLUMN_LANES < 8 ? COLUMN_LANES / 2 : 4;
    uint lane = gl_LocalInvocationIndex % LANES, square = lane / 4;
    uint down = square / STRIP % (ROW_LANES / 2) * 2 + lane / 2 % 2;
    uint across = (square / (STRIP * ROW_LANES / 2) * STRIP + square % STRIP) * 2 + lane % 2;

    Packet sums[MOST_PACKETS * MOST_PACKETS * WIDTH];
    Packet a_next[MOST_LOADS], b_next[MOST_LOADS];
    UNROLLED(i, MOST_PACKETS * MOST_PACKETS * WIDTH) sums[i] = Packet(0);
    uvec4 a_starts[MOST_LOADS], b_starts[MOST_LOADS];
    LOCATE(a_starts, A_LOADS, A_PACKETS, A_ALONG_DEPTH, A_HAS_PACKETS, place.a, a_strides,
        place.row, rows)
    LOCATE(b_starts, B_LOADS, B_PACKETS, B_ALONG_DEPTH, B_HAS_PACKETS, place.b, b_strides,
        place.column, columns)

    // The first step is the short one, so that the loop need not look for an edge.
    uint zeros = (0 - place.depth) % STEP, done = 0 - zeros, turn = 0;
    FETCH_BOTH(zeros)
    SHARE_BOTH
    // The last turn loads its own step again, which is quicker than a branch. If that is the short
    // one, it loads the first elements instead.
    if (place.depth < STEP) {
        done = 0;
        UNROLLED(i, MOST_LOADS) a_starts[i] = uvec4(place.a), b_starts[i] = uvec4(place.b);
    }
    [[dont_unroll]] for (uint left = (place.depth - 1) / STEP + 1; left > 0; left--) {
        barrier();
        if (left > 1) done += STEP;
        FETCH_BOTH(0)
        UNROLLED(k, STEP) EACH_BLOCK(block) {
            Packet x = a_tile[turn][k][block / MOST_PACKETS * ROW_LANES + down];
            Packet y = b_tile[turn][k][block % MOST_PACKETS * COLUMN_LANES + across];
            EACH_ELEMENT(ADD_ROW)
        }
        turn ^= 1;
        SHARE_BOTH
    }

    EACH_BLOCK(block) {
        uint row = place.row + WIDTH * (block / MOST_PACKETS * ROW_LANES + down);
        uint column = place.column + WIDTH * (block % MOST_PACKETS * COLUMN_LANES + across);
        EACH_ELEMENT(STORE_ROW)
    }
}
