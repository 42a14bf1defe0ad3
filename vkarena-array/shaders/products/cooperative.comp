#version 450
#pragma use_vulkan_memory_model
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "../half.glsl"
#include "place.glsl"

// A fragment is a cooperative matrix of SIDE × SIDE. A group has 2 × ACROSS subgroups, each of
// which computes FRAGMENTS × FRAGMENTS of them, and a step is LAYERS of them deep. These are macros,
// so that the build can prove every matrix access to be in bounds.
//
// A packet is eight neighbours in memory. Each line of `a` and `b` starts with a whole packet, and
// a line along the depth also ends with one.

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint vka_subgroup_size = 32;
// Whether the lines lie along the depth, and not along the side.
layout(constant_id = 2) const bool A_ALONG_DEPTH = true;
layout(constant_id = 3) const bool B_ALONG_DEPTH = false;
// Whether `c` is rounded to `f16`, and whether its rows then consist of whole, aligned packets.
layout(constant_id = 4) const bool C_IS_ROUNDED = true;
layout(constant_id = 5) const bool C_HAS_PACKETS = false;

layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 0) readonly buffer APackets { uvec4 a_packets[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 1) readonly buffer BPackets { uvec4 b_packets[]; };
layout(binding = 2) writeonly buffer C { float16_t c[]; };
layout(binding = 2) writeonly buffer CPackets { uvec4 c_packets[]; };
layout(binding = 2) writeonly buffer CSingles { float c_singles[]; };

const uint ROWS = 2 * FRAGMENTS * SIDE, COLUMNS = ACROSS * FRAGMENTS * SIDE, STEP = LAYERS * SIDE;
const uint LANES = 2 * ACROSS * vka_subgroup_size;
const uint A_LOADS = (ROWS * STEP / 8 + LANES - 1) / LANES;
const uint B_LOADS = (COLUMNS * STEP / 8 + LANES - 1) / LANES;
// That is for the smallest subgroups that it takes, which have SIDE² / 16 invocations.
const uint MOST_LOADS = FRAGMENTS * LAYERS;

// A step of an operand keeps the order that it has in memory. Each line is padded to an odd number
// of packets, which avoids bank conflicts.
#define PITCH(len) ((len) / 8 | 1)
#define ROOM(side) max(side * PITCH(STEP), STEP * PITCH(side))
const uint B_START = ROOM(ROWS);
// In the end it holds a fragment of the result for each subgroup.
shared uvec4 tiles[max(B_START + ROOM(COLUMNS), 2 * ACROSS * SIDE * SIDE / 4)];

// The line of this invocation's load `i`, and the packet within it.
uvec2 position(uint i, uint side, bool along_depth) {
    uint load = (gl_LocalInvocationIndex % LANES + i * LANES) % (side * STEP / 8);
    return along_depth ? uvec2(load / (STEP / 8), load % (STEP / 8))
        : uvec2(load / (side / 8), load % (side / 8));
}

// Finds where each load starts. Past the side it repeats the edge, whose results are not stored.
#define LOCATE(starts, LOADS, TILE, ALONG_DEPTH, start, strides, first, side) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, TILE, ALONG_DEPTH); \
        uvec2 pitch = uvec2(ivec2(strides.zw) >> 3); \
        starts[i] = start / 8 + (ALONG_DEPTH ? min(first + at.x, side - 1) * pitch.x + at.y \
            : at.x * pitch.y + min(first / 8 + at.y, (side - 1) / 8)); \
    }

// Loads the step that starts at `from_depth`, with zeros for the first `zeros` of its depth.
#define FETCH(next, starts, LOADS, TILE, ALONG_DEPTH, from, strides, from_depth, zeros) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, TILE, ALONG_DEPTH); \
        int skipped = ALONG_DEPTH ? int(from_depth) >> 3 : int(from_depth) * (int(strides.w) >> 3); \
        next[i] = uvec4(0); \
        if ((ALONG_DEPTH ? 8 * at.y : at.x) >= zeros) next[i] = from[starts[i] + skipped]; \
    }

#define FETCH_BOTH(from_depth, zeros) \
    FETCH(a_next, a_starts, A_LOADS, ROWS, A_ALONG_DEPTH, a_packets, a_strides, from_depth, zeros) \
    FETCH(b_next, b_starts, B_LOADS, COLUMNS, B_ALONG_DEPTH, b_packets, b_strides, from_depth, zeros)

#define SHARE(next, LOADS, TILE, ALONG_DEPTH, START) \
    UP_TO(i, LOADS, MOST_LOADS) { \
        uvec2 at = position(i, TILE, ALONG_DEPTH); \
        if (TILE * STEP / 8 % LANES == 0 || gl_LocalInvocationIndex + i * LANES < TILE * STEP / 8) \
            tiles[START + at.x * (ALONG_DEPTH ? PITCH(STEP) : PITCH(TILE)) + at.y] = next[i]; \
    }

#define SHARE_BOTH \
    SHARE(a_next, A_LOADS, ROWS, A_ALONG_DEPTH, 0) \
    SHARE(b_next, B_LOADS, COLUMNS, B_ALONG_DEPTH, B_START)

#define LOAD(matrices, first, layer, TILE, ALONG_DEPTH, START, depth_order, side_order) \
    UNROLLED(i, FRAGMENTS) { \
        uint along = first + i % FRAGMENTS * SIDE, deep = (layer) % LAYERS * SIDE; \
        if (ALONG_DEPTH) { \
            uint start = START + along * PITCH(STEP) + deep / 8; \
            coopMatLoad(matrices[i], tiles, start, PITCH(STEP), depth_order); \
        } else { \
            uint start = START + deep * PITCH(TILE) + along / 8; \
            coopMatLoad(matrices[i], tiles, start, PITCH(TILE), side_order); \
        } \
    }

#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define Fragment(type, use) coopmat<type, gl_ScopeSubgroup, SIDE, SIDE, use>

#define LOAD_BOTH(layer) \
    LOAD(y, across, layer, COLUMNS, B_ALONG_DEPTH, B_START, BY_COLUMNS, BY_ROWS) \
    LOAD(x, down, layer, ROWS, A_ALONG_DEPTH, 0, BY_ROWS, BY_COLUMNS)

#define MULTIPLY \
    UNROLLED(i, FRAGMENTS) UNROLLED(j, FRAGMENTS) sums[i][j] = coopMatMulAdd(x[i], y[j], sums[i][j]);

// Stores the fragment at `tiles[from]`, as far as it is within the result.
void store(uint from, uint matrix, uint first_row, uint first_column) {
    // Each invocation takes a packet at a time, or else an element.
    const uint EACH = C_HAS_PACKETS ? 8 : 1;
    subgroupBarrier();
    for (uint e = EACH * gl_SubgroupInvocationID; e < SIDE * SIDE; e += EACH * vka_subgroup_size) {
        uint row = first_row + e / SIDE, column = first_column + e % SIDE;
        if (row >= rows || column >= columns) continue;
        uint index = matrix + row * columns + column;
        uint at = from + e / 4;
        if (C_HAS_PACKETS) {
            f16vec4 low = f16vec4(nearest_f16(tiles[at])), high = f16vec4(nearest_f16(tiles[at + 1]));
            c_packets[index / 8] = uvec4(packFloat2x16(low.xy), packFloat2x16(low.zw),
                packFloat2x16(high.xy), packFloat2x16(high.zw));
        } else if (C_IS_ROUNDED) {
            c[index] = float16_t(nearest_f16(uvec4(tiles[at][e % 4])).x);
        } else {
            c_singles[index] = uintBitsToFloat(tiles[at][e % 4]);
        }
    }
    subgroupBarrier();
}

/// `c = a × b` for batches of strided matrices of `f16`, on the matrix units, with sums in `f32`.
void main() {
    Place place = find_place(ROWS, COLUMNS);
    if (place.is_past_the_end) return;
    uint subgroup = gl_SubgroupID % (2 * ACROSS);
    uint down = subgroup / ACROSS * (FRAGMENTS * SIDE);
    uint across = subgroup % ACROSS * (FRAGMENTS * SIDE);

    Fragment(float16_t, gl_MatrixUseA) x[FRAGMENTS];
    Fragment(float16_t, gl_MatrixUseB) y[FRAGMENTS];
    Fragment(float, gl_MatrixUseAccumulator) sums[FRAGMENTS][FRAGMENTS];
    UNROLLED(i, FRAGMENTS) UNROLLED(j, FRAGMENTS)
        sums[i][j] = Fragment(float, gl_MatrixUseAccumulator)(0);
    uvec4 a_next[MOST_LOADS], b_next[MOST_LOADS];
    uint a_starts[MOST_LOADS], b_starts[MOST_LOADS];
    LOCATE(a_starts, A_LOADS, ROWS, A_ALONG_DEPTH, place.a, a_strides, place.row, rows)
    LOCATE(b_starts, B_LOADS, COLUMNS, B_ALONG_DEPTH, place.b, b_strides, place.column, columns)

    // The first step is the short one, so that the loop need not look for an edge. While one step
    // is multiplied, the next waits in registers.
    uint steps = (place.depth - 1) / STEP + 1, zeros = steps * STEP - place.depth;
    FETCH_BOTH(0 - zeros, zeros)
    SHARE_BOTH
    if (steps > 1) { FETCH_BOTH(STEP - zeros, 0) }
    barrier();
    [[dont_unroll]] for (uint step = 0; step < steps - 1; step++) {
        UNROLLED(layer, LAYERS - 1) {
            LOAD_BOTH(layer)
            MULTIPLY
        }
        LOAD_BOTH(LAYERS - 1)
        barrier();
        // The matrix units work on the last layer while the next step is stored.
        SHARE_BOTH
        // At the end it loads the last step again: a branch here would cost a third of the speed.
        FETCH_BOTH(min((step + 2) * STEP - zeros, place.depth - STEP), 0)
        MULTIPLY
        barrier();
    }
    UNROLLED(layer, LAYERS) {
        LOAD_BOTH(layer)
        MULTIPLY
    }
    barrier();

    // A fragment goes out through shared memory, as it may cross the edge of the result. The build
    // would not unroll a loop around the one in `store`, so these are spelled out.
#define STORE(i, j) \
    coopMatStore(sums[i][j], tiles, own, SIDE / 4, BY_ROWS); \
    store(own, place.c, place.row + down + i * SIDE, place.column + across + j * SIDE);
    uint own = subgroup * (SIDE * SIDE / 4);
#if FRAGMENTS == 2
    STORE(0, 0) STORE(0, 1) STORE(1, 0) STORE(1, 1)
#else
#define STORE_ROW(i) STORE(i, 0) STORE(i, 1) STORE(i, 2) STORE(i, 3)
    STORE_ROW(0) STORE_ROW(1) STORE_ROW(2) STORE_ROW(3)
#endif
}
