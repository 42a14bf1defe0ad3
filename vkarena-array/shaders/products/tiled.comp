#version 450
#extension GL_EXT_control_flow_attributes : require
#include "multiply.glsl"
#include "place.glsl"

// ROW_LANES × COLUMN_LANES invocations.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint ROW_LANES = 1;
layout(constant_id = 2) const uint COLUMN_LANES = 1;
// Each invocation computes this many quads, which are runs of four rows or columns.
layout(constant_id = 3) const uint ROW_QUADS = 1;
layout(constant_id = 4) const uint COLUMN_QUADS = 1;
// The depth that is in shared memory at a time.
layout(constant_id = 5) const uint STEP = 8;
// Whether neighbours in memory lie along the depth, and not along the side.
layout(constant_id = 6) const bool A_ALONG_DEPTH = true;
layout(constant_id = 7) const bool B_ALONG_DEPTH = false;

layout(binding = 0) readonly buffer A { T a[]; };
layout(binding = 1) readonly buffer B { T b[]; };
layout(binding = 2) writeonly buffer C { T c[]; };

#if defined(T_IS_F32X2)
#define Quad mat4x2
#elif defined(T_IS_F64X2)
#define Quad dmat4x2
#else
#define Quad T_VEC4
#endif

const uint LANES = ROW_LANES * COLUMN_LANES;
const uint A_QUADS = ROW_LANES * ROW_QUADS, B_QUADS = COLUMN_LANES * COLUMN_QUADS;
const uint A_LOADS = (A_QUADS * STEP + LANES - 1) / LANES;
const uint B_LOADS = (B_QUADS * STEP + LANES - 1) / LANES;

// Two steps each: one is read while the next is written. A quad of padding avoids bank conflicts.
shared Quad a_tile[2 * STEP * (A_QUADS + 1)];
shared Quad b_tile[2 * STEP * (B_QUADS + 1)];

// The quad and the depth of this invocation's load `i`. Neighbours load neighbours in memory.
uvec2 position(uint i, uint quads, bool along_depth) {
    uint load = min(gl_LocalInvocationIndex + i * LANES, quads * STEP - 1);
    return along_depth ? uvec2(load / STEP, load % STEP) : uvec2(load % quads, load / quads);
}

// Past the depth a quad is zero. Past the side it repeats the edge, whose results are not stored.
#define FETCH(next, LOADS, QUADS, ALONG_DEPTH, source, start, strides, first, side) \
    [[unroll]] for (uint i = 0; i < LOADS; i++) { \
        uvec2 at = position(i, QUADS, ALONG_DEPTH); \
        uvec4 index = start + min(done + at.y, place.depth - 1) * strides.w \
            + min(first + 4 * at.x + uvec4(0, 1, 2, 3), side - 1) * strides.z; \
        Quad quad = Quad(source[index.x], source[index.y], source[index.z], source[index.w]); \
        next[i] = done + at.y < place.depth ? quad : Quad(0); \
    }

#define SHARE(next, LOADS, QUADS, ALONG_DEPTH, tile) \
    [[unroll]] for (uint i = 0; i < LOADS; i++) { \
        uvec2 at = position(i, QUADS, ALONG_DEPTH); \
        if (gl_LocalInvocationIndex + i * LANES < QUADS * STEP) \
            tile[(turn + at.y) * (QUADS + 1) + at.x] = next[i]; \
    }

#define FETCH_BOTH \
    FETCH(a_next, A_LOADS, A_QUADS, A_ALONG_DEPTH, a, place.a, a_strides, place.row, rows) \
    FETCH(b_next, B_LOADS, B_QUADS, B_ALONG_DEPTH, b, place.b, b_strides, place.column, columns)

Quad scale(T x, Quad y) {
#ifdef IS_COMPLEX
    return Quad(multiply(x, y[0]), multiply(x, y[1]), multiply(x, y[2]), multiply(x, y[3]));
#else
    return x * y;
#endif
}

/// `c = a × b` for batches of strided matrices. A group computes a tile, and keeps it in registers.
void main() {
    Place place = find_place(4 * A_QUADS, 4 * B_QUADS);
    if (place.is_past_the_end) return;
    uint down = gl_LocalInvocationIndex / COLUMN_LANES % ROW_LANES;
    uint across = gl_LocalInvocationIndex % COLUMN_LANES;

    Quad sums[4 * ROW_QUADS * COLUMN_QUADS], a_next[A_LOADS], b_next[B_LOADS];
    [[unroll]] for (uint i = 0; i < 4 * ROW_QUADS * COLUMN_QUADS; i++) sums[i] = Quad(0);

    uint done = 0;
    FETCH_BOTH
    while (done < place.depth) {
        uint turn = done / STEP % 2 * STEP;
        SHARE(a_next, A_LOADS, A_QUADS, A_ALONG_DEPTH, a_tile)
        SHARE(b_next, B_LOADS, B_QUADS, B_ALONG_DEPTH, b_tile)
        barrier();
        done += STEP;
        FETCH_BOTH
        [[unroll]] for (uint k = 0; k < STEP; k++) {
            [[unroll]] for (uint i = 0; i < ROW_QUADS; i++) {
                Quad x = a_tile[(turn + k) * (A_QUADS + 1) + i * ROW_LANES + down];
                [[unroll]] for (uint j = 0; j < COLUMN_QUADS; j++) {
                    Quad y = b_tile[(turn + k) * (B_QUADS + 1) + j * COLUMN_LANES + across];
                    [[unroll]] for (uint r = 0; r < 4; r++)
                        sums[(4 * i + r) * COLUMN_QUADS + j] += scale(x[r], y);
                }
            }
        }
    }

    [[unroll]] for (uint i = 0; i < 4 * ROW_QUADS; i++) {
        uint row = place.row + 4 * (i / 4 * ROW_LANES + down) + i % 4;
        [[unroll]] for (uint j = 0; j < COLUMN_QUADS; j++) {
            uint column = place.column + 4 * (j * COLUMN_LANES + across);
            Quad quad = sums[i * COLUMN_QUADS + j];
            uint count = row < rows && column < columns ? min(columns - column, 4) : 0;
            for (uint r = 0; r < count; r++) c[place.c + row * columns + column + r] = quad[r];
        }
    }
}
