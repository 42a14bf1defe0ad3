#version 450
#pragma use_vulkan_memory_model
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#include "place.glsl"

// A fragment is a cooperative matrix of SIDE × SIDE. That is a macro, and the shared arrays have
// room for the largest tile, so that the build can prove every matrix access to be in bounds.

// Four subgroups, two by two.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint vka_subgroup_size = 32;
// The fragments of a subgroup: at most four each way.
layout(constant_id = 2) const uint ROW_FRAGMENTS = 4;
layout(constant_id = 3) const uint COLUMN_FRAGMENTS = 4;
// Whether neighbours in memory lie along the depth, and not along the side.
layout(constant_id = 4) const bool A_ALONG_DEPTH = true;
layout(constant_id = 5) const bool B_ALONG_DEPTH = false;
// Whether each packet, which is eight neighbours, is 16 aligned bytes.
layout(constant_id = 6) const bool A_IS_ALIGNED = false;
layout(constant_id = 7) const bool B_IS_ALIGNED = false;

layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 0) readonly buffer APackets { uvec4 a_packets[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 1) readonly buffer BPackets { uvec4 b_packets[]; };
layout(binding = 2) writeonly buffer C { float c[]; };

const uint LANES = 4 * vka_subgroup_size, STEP = 2 * SIDE;
const uint ROWS = 2 * ROW_FRAGMENTS * SIDE, COLUMNS = 2 * COLUMN_FRAGMENTS * SIDE;
const uint A_LOADS = (ROWS * STEP / 8 + LANES - 1) / LANES;
const uint B_LOADS = (COLUMNS * STEP / 8 + LANES - 1) / LANES;

// A tile keeps the order that it has in memory. These are the packets in one of its lines, with
// one of padding against bank conflicts.
const uint DEPTH_LINE = STEP / 8 + 1, SIDE_LINE = SIDE + 1;
shared uvec4 a_tile[8 * SIDE * DEPTH_LINE];
shared uvec4 b_tile[8 * SIDE * DEPTH_LINE];
shared float results[4 * SIDE * SIDE];

// The line of this invocation's load `i`, and the packet within it.
uvec2 position(uint i, uint side, bool along_depth) {
    uint load = gl_LocalInvocationIndex + i * LANES, packets = (along_depth ? STEP : side) / 8;
    return uvec2(load / packets, load % packets);
}

// Elements past an edge are zero.
#define FETCH(next, LOADS, TILE, ALONG_DEPTH, IS_ALIGNED, from, packets, start, strides, first, side) \
    [[unroll]] for (uint i = 0; i < LOADS; i++) { \
        uvec2 at = position(i, TILE, ALONG_DEPTH) * uvec2(1, 8) \
            + (ALONG_DEPTH ? uvec2(first, done) : uvec2(done, first)); \
        uvec2 end = ALONG_DEPTH ? uvec2(side, place.depth) : uvec2(place.depth, side); \
        uvec2 apart = ALONG_DEPTH ? strides.zw : strides.wz; \
        uint index = start + at.x * apart.x + at.y * apart.y; \
        uint count = at.x < end.x && at.y < end.y ? min(end.y - at.y, 8) : 0; \
        uvec4 packet = uvec4(0); \
        if (IS_ALIGNED && count == 8) { \
            packet = packets[index / 8]; \
        } else { \
            for (uint e = 0; e < count; e++) \
                packet[e / 2] |= packFloat2x16(f16vec2(from[index + e * apart.y], 0)) << e % 2 * 16; \
        } \
        next[i] = packet; \
    }

#define FETCH_BOTH \
    FETCH(a_next, A_LOADS, ROWS, A_ALONG_DEPTH, A_IS_ALIGNED, a, a_packets, place.a, a_strides, \
        place.row, rows) \
    FETCH(b_next, B_LOADS, COLUMNS, B_ALONG_DEPTH, B_IS_ALIGNED, b, b_packets, place.b, b_strides, \
        place.column, columns)

#define SHARE(next, LOADS, TILE, ALONG_DEPTH, tile) \
    [[unroll]] for (uint i = 0; i < LOADS; i++) { \
        uvec2 at = position(i, TILE, ALONG_DEPTH); \
        if (at.x < (ALONG_DEPTH ? TILE : STEP)) \
            tile[at.x * (ALONG_DEPTH ? DEPTH_LINE : SIDE_LINE) + at.y] = next[i]; \
    }

#define LOAD(matrix, tile, fragment, ALONG_DEPTH, depth_order, side_order) \
    if (ALONG_DEPTH) { \
        uint start = ((fragment) & 7) * (SIDE * DEPTH_LINE) + (k & 1) * (SIDE / 8); \
        coopMatLoad(matrix, tile, start, DEPTH_LINE, depth_order); \
    } else { \
        uint start = (k & 1) * (SIDE * SIDE_LINE) + ((fragment) & 7) * (SIDE / 8); \
        coopMatLoad(matrix, tile, start, SIDE_LINE, side_order); \
    }

#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define Sum coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>

/// `c = a × b` for batches of strided matrices of `f16`, on the matrix units, with sums in `f32`.
void main() {
    Place place = find_place(ROWS, COLUMNS);
    if (place.is_past_the_end) return;
    uint subgroup = gl_SubgroupID & 3;
    uint down = subgroup / 2 * ROW_FRAGMENTS, across = subgroup % 2 * COLUMN_FRAGMENTS;

    Sum sums[ROW_FRAGMENTS * COLUMN_FRAGMENTS];
    [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS * COLUMN_FRAGMENTS; i++) sums[i] = Sum(0.0);

    uvec4 a_next[A_LOADS], b_next[B_LOADS];
    uint done = 0;
    FETCH_BOTH
    while (done < place.depth) {
        SHARE(a_next, A_LOADS, ROWS, A_ALONG_DEPTH, a_tile)
        SHARE(b_next, B_LOADS, COLUMNS, B_ALONG_DEPTH, b_tile)
        barrier();
        done += STEP;
        FETCH_BOTH
        [[unroll]] for (uint k = 0; k < 2; k++) {
            coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA> x;
            coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB> y[COLUMN_FRAGMENTS];
            [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; j++) {
                LOAD(y[j], b_tile, across + j, B_ALONG_DEPTH, BY_COLUMNS, BY_ROWS)
            }
            [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS; i++) {
                LOAD(x, a_tile, down + i, A_ALONG_DEPTH, BY_ROWS, BY_COLUMNS)
                [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; j++) {
                    uint at = i * COLUMN_FRAGMENTS + j;
                    sums[at] = coopMatMulAdd(x, y[j], sums[at]);
                }
            }
        }
        barrier();
    }

    // A fragment goes out through shared memory, as it may cross the edge of the result.
    [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS * COLUMN_FRAGMENTS; i++) {
        coopMatStore(sums[i], results, subgroup * (SIDE * SIDE), SIDE, BY_ROWS);
        barrier();
        for (uint e = gl_SubgroupInvocationID; e < SIDE * SIDE; e += vka_subgroup_size) {
            uint row = place.row + (down + i / COLUMN_FRAGMENTS) * SIDE + e / SIDE;
            uint column = place.column + (across + i % COLUMN_FRAGMENTS) * SIDE + e % SIDE;
            if (row < rows && column < columns)
                c[place.c + row * columns + column] = results[subgroup * (SIDE * SIDE) + e];
        }
        barrier();
    }
}
