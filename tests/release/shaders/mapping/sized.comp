#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 1) in;
struct Mixed { int8_t a; uint16_t b; float16_t c; int64_t d; double e; };
buffer Mix { Mixed mixed[]; };
buffer Bytes { u8vec3 bytes[]; };
buffer Halves { float16_t halves[]; };
layout(scalar) buffer Tight { vec3 tight[]; };
buffer Headed { double scale; float bias; float values[]; } headed;
layout(push_constant) uniform Args { uint64_t big; double wide; };

void main() {
    mixed[1].a = int8_t(int(mixed[0].a) - 1);
    mixed[1].b = uint16_t(uint(mixed[0].b) + 1);
    mixed[1].c = halves[1];
    mixed[1].d = mixed[0].d + int64_t(big);
    mixed[1].e = mixed[0].e * wide;
    bytes[1] = bytes[0].zyx;
    tight[1] = tight[0].zyx;
    headed.values[0] = float(headed.scale) + headed.bias;
}
