// What map.glsl, reduce.glsl and scan.glsl need to know about an element type.
//
// A kernel needs a device feature only for the types that it uses: the compiler drops the functions
// here that go uncalled.
#ifndef VKA_TYPES_GLSL
#define VKA_TYPES_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types : enable

#define VKA_PASTE(a, b) a##b

// Kernels move elements in quads: four neighbours, which one instruction loads where the device
// can. For a struct S of your own: #define VKA_QUAD_S S[4]
#define VKA_QUAD(T) VKA_PASTE(VKA_QUAD_, T)
#define VKA_QUAD_float vec4
#define VKA_QUAD_int ivec4
#define VKA_QUAD_uint uvec4
#define VKA_QUAD_double dvec4
#define VKA_QUAD_int64_t i64vec4
#define VKA_QUAD_uint64_t u64vec4
#define VKA_QUAD_vec2 vec2[4]
#define VKA_QUAD_ivec2 ivec2[4]
#define VKA_QUAD_uvec2 uvec2[4]
#define VKA_QUAD_vec4 vec4[4]
#define VKA_QUAD_ivec4 ivec4[4]
#define VKA_QUAD_uvec4 uvec4[4]

// A shader may have defined these itself, as it would for a struct.
#ifndef VKA_QUAD_int8_t
#define VKA_QUAD_int8_t i8vec4
#endif
#ifndef VKA_QUAD_uint8_t
#define VKA_QUAD_uint8_t u8vec4
#endif
#ifndef VKA_QUAD_int16_t
#define VKA_QUAD_int16_t i16vec4
#endif
#ifndef VKA_QUAD_uint16_t
#define VKA_QUAD_uint16_t u16vec4
#endif
#ifndef VKA_QUAD_float16_t
#define VKA_QUAD_float16_t f16vec4
#endif
#ifndef VKA_QUAD_int32_t
#define VKA_QUAD_int32_t ivec4
#endif
#ifndef VKA_QUAD_uint32_t
#define VKA_QUAD_uint32_t uvec4
#endif
#ifndef VKA_QUAD_float32_t
#define VKA_QUAD_float32_t vec4
#endif
#ifndef VKA_QUAD_float64_t
#define VKA_QUAD_float64_t dvec4
#endif
#ifndef VKA_QUAD_i8vec2
#define VKA_QUAD_i8vec2 i8vec2[4]
#endif
#ifndef VKA_QUAD_u8vec2
#define VKA_QUAD_u8vec2 u8vec2[4]
#endif
#ifndef VKA_QUAD_i8vec4
#define VKA_QUAD_i8vec4 i8vec4[4]
#endif
#ifndef VKA_QUAD_u8vec4
#define VKA_QUAD_u8vec4 u8vec4[4]
#endif
#ifndef VKA_QUAD_i16vec2
#define VKA_QUAD_i16vec2 i16vec2[4]
#endif
#ifndef VKA_QUAD_u16vec2
#define VKA_QUAD_u16vec2 u16vec2[4]
#endif
#ifndef VKA_QUAD_f16vec2
#define VKA_QUAD_f16vec2 f16vec2[4]
#endif
#ifndef VKA_QUAD_i16vec4
#define VKA_QUAD_i16vec4 i16vec4[4]
#endif
#ifndef VKA_QUAD_u16vec4
#define VKA_QUAD_u16vec4 u16vec4[4]
#endif
#ifndef VKA_QUAD_f16vec4
#define VKA_QUAD_f16vec4 f16vec4[4]
#endif
#ifndef VKA_QUAD_i64vec2
#define VKA_QUAD_i64vec2 i64vec2[4]
#endif
#ifndef VKA_QUAD_u64vec2
#define VKA_QUAD_u64vec2 u64vec2[4]
#endif
#ifndef VKA_QUAD_dvec2
#define VKA_QUAD_dvec2 dvec2[4]
#endif

// `vka_pack` gives the bits of a value as 32-bit words, and `vka_unpack` turns them back.
#define VKA_BITS(T, to_words, from_words) \
    uvec4 vka_pack(T v) { return uvec4(to_words); } \
    void vka_unpack(uvec4 words, out T v) { v = T(from_words); }
VKA_BITS(float, floatBitsToUint(v), uintBitsToFloat(words.x))
VKA_BITS(int, v, words.x)
VKA_BITS(uint, v, words.x)
VKA_BITS(double, unpackDouble2x32(v).xyxy, packDouble2x32(words.xy))
VKA_BITS(int64_t, unpackInt2x32(v).xyxy, packUint2x32(words.xy))
VKA_BITS(uint64_t, unpackUint2x32(v).xyxy, packUint2x32(words.xy))
VKA_BITS(vec2, floatBitsToUint(v).xyxy, uintBitsToFloat(words.xy))
VKA_BITS(ivec2, v.xyxy, words.xy)
VKA_BITS(uvec2, v.xyxy, words.xy)
VKA_BITS(vec4, floatBitsToUint(v), uintBitsToFloat(words))
VKA_BITS(ivec4, v, words)
VKA_BITS(uvec4, v, words)

#endif
