// Part of scan.glsl: the types that a scan can give, which its groups pass on as 32-bit words.
//
// VKA_SIZE(T) is the number of those words. VKA_PACKING(T) defines `vka_pack` and `vka_unpack`,
// unless types.glsl has. It does so for the one type in use, since a shader may have macros of its
// own with the names of the others.
#include <vkarena/types.glsl>

#define VKA_SIZE(T) VKA_PASTE(VKA_SIZE_, T)
#define VKA_PACKING(T) VKA_PASTE(VKA_PACKING_, T)

// Two integers side by side in a word, in fields of `bits` bits.
uint vka_join(uvec2 v, int bits) { return bitfieldInsert(v.x, v.y, bits, bits); }

// Unpacking relies on a narrowing conversion to drop the bits above a field.
#define VKA_SMALL_INTEGER(T) VKA_BITS(T, v, words.x)
#define VKA_TWO_INTEGERS(T, bits) VKA_BITS(T, vka_join(uvec2(v), bits), words.xx >> uvec2(0, bits))
#define VKA_FOUR_BYTES(T) VKA_BITS(T, \
    vka_join(uvec2(vka_join(uvec2(v.xy), 8), vka_join(uvec2(v.zw), 8)), 16), \
    words.xxxx >> uvec4(0, 8, 16, 24))
#define VKA_FOUR_SHORTS(T) VKA_BITS(T, \
    uvec2(vka_join(uvec2(v.xy), 16), vka_join(uvec2(v.zw), 16)).xyxy, \
    words.xxyy >> uvec4(0, 16, 0, 16))
#define VKA_TWO_LONGS(T) VKA_BITS(T, \
    uvec4(unpackUint2x32(uint64_t(v.x)), unpackUint2x32(uint64_t(v.y))), \
    u64vec2(packUint2x32(words.xy), packUint2x32(words.zw)))

#define VKA_SIZE_float 1u
#define VKA_SIZE_int 1u
#define VKA_SIZE_uint 1u
#define VKA_SIZE_float32_t 1u
#define VKA_SIZE_int32_t 1u
#define VKA_SIZE_uint32_t 1u
#define VKA_SIZE_double 2u
#define VKA_SIZE_float64_t 2u
#define VKA_SIZE_int64_t 2u
#define VKA_SIZE_uint64_t 2u
#define VKA_SIZE_vec2 2u
#define VKA_SIZE_ivec2 2u
#define VKA_SIZE_uvec2 2u
#define VKA_SIZE_vec4 4u
#define VKA_SIZE_ivec4 4u
#define VKA_SIZE_uvec4 4u
#define VKA_SIZE_int8_t 1u
#define VKA_SIZE_uint8_t 1u
#define VKA_SIZE_int16_t 1u
#define VKA_SIZE_uint16_t 1u
#define VKA_SIZE_i8vec2 1u
#define VKA_SIZE_u8vec2 1u
#define VKA_SIZE_i16vec2 1u
#define VKA_SIZE_u16vec2 1u
#define VKA_SIZE_i8vec4 1u
#define VKA_SIZE_u8vec4 1u
#define VKA_SIZE_i16vec4 2u
#define VKA_SIZE_u16vec4 2u
#define VKA_SIZE_i64vec2 4u
#define VKA_SIZE_u64vec2 4u
#define VKA_SIZE_float16_t 1u
#define VKA_SIZE_f16vec2 1u
#define VKA_SIZE_f16vec4 2u
#define VKA_SIZE_dvec2 4u

#define VKA_PACKING_float
#define VKA_PACKING_int
#define VKA_PACKING_uint
#define VKA_PACKING_float32_t
#define VKA_PACKING_int32_t
#define VKA_PACKING_uint32_t
#define VKA_PACKING_double
#define VKA_PACKING_float64_t
#define VKA_PACKING_int64_t
#define VKA_PACKING_uint64_t
#define VKA_PACKING_vec2
#define VKA_PACKING_ivec2
#define VKA_PACKING_uvec2
#define VKA_PACKING_vec4
#define VKA_PACKING_ivec4
#define VKA_PACKING_uvec4
#define VKA_PACKING_int8_t VKA_SMALL_INTEGER(int8_t)
#define VKA_PACKING_uint8_t VKA_SMALL_INTEGER(uint8_t)
#define VKA_PACKING_int16_t VKA_SMALL_INTEGER(int16_t)
#define VKA_PACKING_uint16_t VKA_SMALL_INTEGER(uint16_t)
#define VKA_PACKING_i8vec2 VKA_TWO_INTEGERS(i8vec2, 8)
#define VKA_PACKING_u8vec2 VKA_TWO_INTEGERS(u8vec2, 8)
#define VKA_PACKING_i16vec2 VKA_TWO_INTEGERS(i16vec2, 16)
#define VKA_PACKING_u16vec2 VKA_TWO_INTEGERS(u16vec2, 16)
#define VKA_PACKING_i8vec4 VKA_FOUR_BYTES(i8vec4)
#define VKA_PACKING_u8vec4 VKA_FOUR_BYTES(u8vec4)
#define VKA_PACKING_i16vec4 VKA_FOUR_SHORTS(i16vec4)
#define VKA_PACKING_u16vec4 VKA_FOUR_SHORTS(u16vec4)
#define VKA_PACKING_i64vec2 VKA_TWO_LONGS(i64vec2)
#define VKA_PACKING_u64vec2 VKA_TWO_LONGS(u64vec2)
#define VKA_PACKING_float16_t VKA_BITS(float16_t, packFloat2x16(f16vec2(v)), unpackFloat2x16(words.x).x)
#define VKA_PACKING_f16vec2 VKA_BITS(f16vec2, packFloat2x16(v), unpackFloat2x16(words.x))
#define VKA_PACKING_f16vec4 VKA_BITS(f16vec4, \
    uvec2(packFloat2x16(v.xy), packFloat2x16(v.zw)).xyxy, \
    f16vec4(unpackFloat2x16(words.x), unpackFloat2x16(words.y)))
#define VKA_PACKING_dvec2 VKA_BITS(dvec2, \
    uvec4(unpackDouble2x32(v.x), unpackDouble2x32(v.y)), \
    dvec2(packDouble2x32(words.xy), packDouble2x32(words.zw)))
