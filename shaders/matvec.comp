#version 450
// A row-major matrix times a vector. `lanes` invocations share a segment of a row. Where a row has
// several segments, further passes add them up, with `weighted` off.
#extension GL_EXT_control_flow_attributes : enable
#include "number.glsl"
layout(local_size_x = 256) in;

layout(constant_id = 1) const bool weighted = true;

layout(binding = 0) readonly buffer Matrix { word matrix[]; };
layout(binding = 1) readonly buffer Vector { word vector[]; };
layout(binding = 2) writeonly buffer Sums { word sums[]; };
layout(push_constant) uniform Args {
    uint rows;
    uint columns;
    uint segments; // in a row
    uint lanes;    // a power of two; a segment has 64 columns for each
    uint first_group;
};

shared word partials[256];

void main() {
    uint t = gl_LocalInvocationID.x, lane = t & (lanes - 1u);
    uint segment = (first_group + gl_WorkGroupID.x) * (256u / lanes) + t / lanes;
    uint row = segment / segments, start = segment % segments * 64u * lanes;
    uint end = row < rows ? min(start + 64u * lanes, columns) : 0u;

    word total = word(0);
    for (uint first = start + lane; first < end; first += 8u * lanes) {
        word terms[8];
        [[unroll]] for (uint k = 0u; k < 8u; k++) {
            uint column = min(first + k * lanes, end - 1u);
            word term = matrix[row * columns + column];
            if (weighted) term = multiply(term, vector[column]);
            terms[k] = first + k * lanes < end ? term : word(0);
        }
        [[unroll]] for (uint k = 0u; k < 4u; k++) terms[k] = add(terms[k], terms[k + 4u]);
        total = add(total, add(add(terms[0], terms[1]), add(terms[2], terms[3])));
    }

    for (uint apart = lanes / 2u; apart > 0u; apart /= 2u) {
        if (lane >= apart && lane < 2u * apart) partials[t] = total;
        barrier();
        if (lane < apart) total = add(total, partials[t + apart]);
    }
    if (lane == 0u && row < rows) sums[segment] = total;
}
