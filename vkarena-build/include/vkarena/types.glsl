// What map.glsl, reduce.glsl and scan.glsl need to know of an element type.
#ifndef VKA_TYPES_GLSL
#define VKA_TYPES_GLSL

#extension GL_EXT_shader_explicit_arithmetic_types_int64 : enable

#define VKA_PASTE(a, b) a##b

// Four neighbours, which one instruction moves where the device can.
// For a struct S of your own: #define VKA_QUAD_S S[4]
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

// The size, in 32-bit words.
#define VKA_WORDS(T) VKA_PASTE(VKA_WORDS_, T)
#define VKA_WORDS_float 1
#define VKA_WORDS_int 1
#define VKA_WORDS_uint 1
#define VKA_WORDS_double 2
#define VKA_WORDS_int64_t 2
#define VKA_WORDS_uint64_t 2
#define VKA_WORDS_vec2 2
#define VKA_WORDS_ivec2 2
#define VKA_WORDS_uvec2 2
#define VKA_WORDS_vec4 4
#define VKA_WORDS_ivec4 4
#define VKA_WORDS_uvec4 4

// To and from those words. The compiler drops the overloads that go unused, so the 64-bit ones
// ask nothing of the device.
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
