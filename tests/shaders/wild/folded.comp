#version 450
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 1) in;
layout(constant_id = 0) const int AT = 0;
buffer Seen { uint seen[]; };
shared uint in_group[4];

/// Wild indices that the optimizer, or the driver, can see as constants.
void main() {
    uint local[4] = { seen[0], seen[0], seen[0], seen[0] };
    uvec4 vector = uvec4(seen[0]);
    mat2 matrix = mat2(seen[0]);
    int far = 1000000, before = -1;
    in_group[far] = 1;
    in_group[AT] = 2;
    local[far] = 3;
    vector[far] = 4;
    matrix[before][far] = 5.0;
    [[unroll]] for (int k = 0; k < 6; k++) seen[1] += local[k] + vector[k];
    seen[2] = local[before] + local[AT] + (vector + 1)[far] + uint(matrix[far][0]) + in_group[before];
    seen[3] = 1;
}
