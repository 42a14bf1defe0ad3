// The arguments of a dense product, and the part of it that a group computes.
#include <vkarena.glsl>
#include "unrolled.glsl"

// A loop over a specialized `count` that the build can unroll, as `most` is a plain constant. It
// then turns private arrays into variables. Left to itself, NVIDIA's driver keeps some such arrays
// in memory, which makes a product over ten times slower.
#define UP_TO(i, count, most) UNROLLED(i, most) if (i < (count))

layout(push_constant) uniform Args {
    // Along the outer batch axis, the inner one, the side and the depth. The side of `a` is its
    // rows, and that of `b` its columns. Negative strides wrap.
    uvec4 a_strides;
    uvec4 b_strides;
    // The index of the first element of `a`, `b` and `c`.
    uint a_start, b_start, c_start;
    uint outer, inner, rows, columns, depth;
    // The depth is cut into chunks of this length, and each has a matrix of its own in `c`.
    uint chunk;
};

struct Place {
    bool is_past_the_end;
    // The first row and column of the tile, and the length of its chunk.
    uint row, column, depth;
    // Where the chunk starts in the first row of `a` and the first column of `b`, and its matrix.
    uint a, b, c;
};

Place find_place(uint tile_rows, uint tile_columns) {
    uint down = (rows - 1) / tile_rows + 1, across = (columns - 1) / tile_columns + 1;
    uint matrix = vka_group_index() / (down * across), tile = vka_group_index() % (down * across);
    uint chunks = (depth - 1) / chunk + 1, batch = matrix / chunks, skipped = matrix % chunks * chunk;
    uint i = batch / inner, j = batch % inner;
    // Tiles go down bands of eight rows, so that the groups that run together share cached inputs.
    uint band = tile / (8 * across) * 8, height = min(down - band, 8), within = tile % (8 * across);
    return Place(
        i >= outer,
        (band + within % height) * tile_rows,
        within / height * tile_columns,
        min(chunk, depth - skipped),
        a_start + i * a_strides.x + j * a_strides.y + skipped * a_strides.w,
        b_start + i * b_strides.x + j * b_strides.y + skipped * b_strides.w,
        c_start + matrix * rows * columns);
}
