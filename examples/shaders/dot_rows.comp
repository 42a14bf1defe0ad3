#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Rows { vec4 rows[]; };
layout(binding = 1) writeonly buffer Products { float products[]; };
layout(push_constant) uniform Args { vec4 vector; uint n; };

/// Multiplies a matrix of `n` rows and four columns by a vector.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) products[i] = dot(rows[i], vector);
}
