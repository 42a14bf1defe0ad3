#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 1) in;
readonly buffer Next { uint next[]; };
readonly buffer Narrow { int16_t narrow[]; };
writeonly buffer Seen { uint seen[]; };

/// Reads buffers where a guard has to split a block with care: in the header of a loop, in a loop
/// of one block, before a phi, and with a type that the shader can only load and convert.
void main() {
    uint at = 0, steps = 0;
    while (next[at] != 0) {
        at = next[at];
        steps++;
    }
    seen[0] = steps;
    uint sum = 0, k = 0;
    do sum += next[k]; while (++k < at);
    seen[1] = sum;
    seen[2] = steps > 1 && next[steps] > 0 ? next[1] : next[at];
    for (uint j = 0; j < 3; j++) seen[3 + j] = uint(int(narrow[j]));
}
