#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const int SIZED = 5;
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 0) readonly buffer Quads { uvec4 quads[]; };
layout(binding = 0) readonly buffer Fixed { uint fixed_length[64]; };
layout(binding = 1) buffer Target { uint head[2]; uint open[]; } target;
layout(binding = 2) writeonly buffer Seen { uint seen[]; };
layout(binding = 3) readonly buffer Parts { uint values[]; } parts[2];
layout(binding = 4) uniform Table { uvec4 rows[3]; } table;
layout(binding = 5) uniform usampler2D plane;
layout(binding = 6) uniform usampler2DArray layers;
layout(binding = 7) uniform usamplerBuffer texels;
layout(binding = 8, r32ui) uniform uimage2D picture;
// No local array has this length. Debian 12's shaderc would give the two one type, with a stride
// that newer validators refuse on a local variable.
layout(push_constant) uniform Args { uint kind; int i; uint pushed[5]; };

struct Row { uint pad; uint cells[3]; };
shared uint tile[6];
shared uint sized[SIZED];
shared Row grid[2];
uint in_private[7];

uint in_function() {
    uint scratch[9] = { 7, 7, 7, 7, 7, 7, 7, 7, kind - 16 };
    return scratch[i];
}

uint fetch(usampler2D from) { return texelFetch(from, ivec2(0, i), 0).x; }

uint access() {
    uint local[4] = { 7, 7, 7, kind - 15 };
    uvec3 vector = uvec3(7, 7, kind - 18);
    switch (kind) {
    case 0: return source[i];
    case 1: return quads[i].w;
    case 2: return fixed_length[i];
    case 3: target.open[i] = 7; return 0;
    case 4: return atomicExchange(target.open[i], 7);
    case 5: target.head[i] = 7; return 0;
    case 6: return parts[1].values[i];
    case 7: return table.rows[i].x;
    case 8: return texelFetch(plane, ivec2(i, 0), 0).x;
    case 9: return fetch(plane);
    case 10: return texelFetch(plane, ivec2(0), i).x;
    case 11: return texelFetchOffset(plane, ivec2(i, 0), 1, ivec2(1, 0)).x;
    case 12: return texelFetch(layers, ivec3(0, 0, i), 0).x;
    case 13: return texelFetch(texels, i).x;
    case 14: return imageLoad(picture, ivec2(i, 0)).x;
    case 15: imageStore(picture, ivec2(0, i), uvec4(7)); return 0;
    case 16: return imageAtomicExchange(picture, ivec2(i, 1), 7);
    case 17: return parts[i].values[0];
    case 18: return tile[i];
    // The optimizer would remove a store to an array that nothing reads.
    case 19: sized[i] = 7; return sized[clamp(i, 0, SIZED - 1)] - 7;
    case 20: return atomicExchange(grid[1].cells[i], 7);
    case 21: return in_private[i];
    case 22: return local[i];
    case 23: return in_function();
    case 24: return pushed[i];
    default: return (vector + 0)[i];
    }
}

/// Invocation 6 makes one access of the given kind, with the index `i`. Every element that it can
/// read holds 7.
void main() {
    if (gl_GlobalInvocationID.x != 6) return;
    for (int k = 0; k < 6; k++) tile[k] = grid[k / 3].cells[k % 3] = 7;
    for (int k = 0; k < 7; k++) in_private[k] = 7;
    seen[0] = access();
}
