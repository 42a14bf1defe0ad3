#version 450
layout(local_size_x = 8) in;
layout(constant_id = 0) const int SIZED = 5;
readonly buffer Indices { int indices[]; };
writeonly buffer Seen { uint seen[][16]; };
readonly buffer Parts { uint value; } parts[3];
layout(push_constant) uniform Args { uint pushed[4]; uvec3 pushed_vector; };

struct Row { uint pad; uint cells[3]; };
shared uint in_group[6];
shared uint specialized[SIZED];
shared Row rows[2];
shared uint counters[3];
uint in_private[7];
const uint TABLE[5] = { 0, 1, 2, 3, 4 };

uint through_parameter(inout uint values[4], int i) {
    values[i] += 100;
    return values[3];
}

/// Each group takes one index, and reads or writes through it into each kind of storage. Every
/// element holds its own position.
void main() {
    uint g = gl_WorkGroupID.x;
    int i = indices[g];
    if (gl_LocalInvocationIndex == 0) {
        for (int k = 0; k < 6; k++) in_group[k] = k;
        for (int k = 0; k < SIZED; k++) specialized[k] = k;
        for (int k = 0; k < 6; k++) rows[k / 3].cells[k % 3] = k;
        for (int k = 0; k < 3; k++) counters[k] = 0;
    }
    barrier();
    atomicAdd(counters[i], 1);
    barrier();
    if (gl_LocalInvocationIndex != 0) return;

    uint local[4] = { 0, 1, 2, 3 };
    for (int k = 0; k < 7; k++) in_private[k] = k;
    uvec4 vector = uvec4(0, 1, 2, 3);
    mat3x2 matrix = mat3x2(0, 1, 2, 3, 4, 5);
    seen[g][0] = in_group[i];
    seen[g][1] = specialized[i];
    seen[g][2] = rows[i].cells[i];
    seen[g][3] = counters[2];
    seen[g][4] = local[i];
    seen[g][5] = in_private[i];
    seen[g][6] = TABLE[i];
    seen[g][7] = pushed[i];
    seen[g][8] = pushed_vector[i];
    seen[g][9] = (vector + g - g)[i];
    seen[g][10] = uint(matrix[i][i]);
    seen[g][11] = parts[i].value;
    seen[g][12] = through_parameter(local, i);
    vector[i] = 100;
    seen[g][13] = vector.w;
    in_group[i] = 100;
    seen[g][14] = in_group[5];
    seen[g][15] = gl_NumWorkGroups[i];
}
