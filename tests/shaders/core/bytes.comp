#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 64) in;
buffer X { uint8_t x[]; };
layout(push_constant) uniform Args { uint value; };

/// Writes one byte for each invocation, with no check of its bounds.
void main() {
    x[gl_GlobalInvocationID.x] = uint8_t(value);
}
