#version 450
// Transposes 32 × 32 tiles in shared memory, so that reads and writes both run along rows.
#extension GL_EXT_control_flow_attributes : enable
layout(local_size_x = 256) in;

layout(constant_id = 0) const uint words = 1u;
// Whether there are fewer groups than tiles, so that each group takes several.
layout(constant_id = 1) const bool strided = false;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 0) readonly buffer Source2 { uvec2 source2[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(binding = 1) writeonly buffer Target2 { uvec2 target2[]; };
layout(push_constant) uniform Args { uint rows; uint columns; uint first_tile; };

// The spare column puts a column's elements on different banks.
shared uint low[32 * 33];
shared uint high[32 * 33];

void transpose_tile(uint tile) {
    uint across = (columns + 31u) / 32u;
    uint top = tile / across * 32u, left = tile % across * 32u;
    uint x = gl_LocalInvocationID.x % 32u, first_y = gl_LocalInvocationID.x / 32u;
    [[unroll]] for (uint k = 0u; k < 4u; k++) {
        uint y = first_y + 8u * k;
        uint i = min(top + y, rows - 1u) * columns + min(left + x, columns - 1u);
        uvec2 value = words == 2u ? source2[i] : uvec2(source[i]);
        low[33u * y + x] = value.x;
        if (words == 2u) high[33u * y + x] = value.y;
    }
    barrier();
    [[unroll]] for (uint k = 0u; k < 4u; k++) {
        uint y = first_y + 8u * k;
        if (left + y >= columns || top + x >= rows) continue;
        uint i = (left + y) * rows + top + x;
        if (words == 2u) {
            target2[i] = uvec2(low[33u * x + y], high[33u * x + y]);
        } else {
            target[i] = low[33u * x + y];
        }
    }
}

void main() {
    uint tiles = ((rows + 31u) / 32u) * ((columns + 31u) / 32u);
    for (uint tile = first_tile + gl_WorkGroupID.x; tile < tiles; tile += gl_NumWorkGroups.x) {
        transpose_tile(tile);
        if (!strided) return;
        barrier();
    }
}
