#version 450
#include <vkarena.glsl>
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer X { int x[]; };
layout(binding = 1) readonly buffer Table { int table[]; };
layout(binding = 2) writeonly buffer Y { int y[]; };
layout(push_constant) uniform Args { uint rows; uint columns; int offset; int down; int across; };

/// Adds `table` to each row of a strided matrix.
void main() {
    uint i = vka_index(), row = i / columns, column = i % columns;
    if (row < rows) y[i] = x[offset + int(row) * down + int(column) * across] + table[column];
}
