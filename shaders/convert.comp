#version 450
// Converts between any two number types as Rust's `as` does. Every value is held as two words.
#include <vkarena/types.glsl>
#include "to_float.glsl"
#extension GL_EXT_control_flow_attributes : enable
layout(local_size_x = 256) in;

#define UNSIGNED 0u
#define SIGNED 1u
#define FLOAT 2u
layout(constant_id = 0) const uint from_kind = 0u;
layout(constant_id = 1) const uint from_words = 1u;
layout(constant_id = 2) const uint to_kind = 0u;
layout(constant_id = 3) const uint to_words = 1u;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 0) readonly buffer Source2 { uvec2 source2[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(binding = 1) writeonly buffer Target2 { uvec2 target2[]; };
layout(push_constant) uniform Args { uint len; };

#if BITS == 64
#define IF_WIDE(code) code
#else
#define IF_WIDE(code)
#endif
#if BITS == 64 && defined(FLOATS)
#define IF_DOUBLE(code) code
#else
#define IF_DOUBLE(code)
#endif

#define RETURN_AS_FLOAT(value) { \
    IF_DOUBLE(if (to_words == 2u) return vka_pack(double(value)).xy;) \
    return vka_pack(float(value)).xy; \
}

// SPIR-V leaves the conversion of a float that is out of range undefined, so saturate first.
#define RETURN_FROM_FLOAT(real, value, nan) { \
    real v = value; \
    if (to_kind == FLOAT) RETURN_AS_FLOAT(v) \
    real top = real(to_words == 2u ? 18446744073709551616.0 : 4294967296.0); \
    if (nan) return uvec2(0u); \
    if (to_kind == UNSIGNED) { \
        if (v <= 0.0) return uvec2(0u); \
        if (v >= top) return uvec2(0xffffffffu); \
        IF_WIDE(if (to_words == 2u) return vka_pack(uint64_t(v)).xy;) \
        return uvec2(uint(v)); \
    } \
    if (v <= -0.5 * top || v >= 0.5 * top) { \
        uvec2 bound = v < 0.0 ? uvec2(0u, 0x80000000u) : uvec2(0xffffffffu, 0x7fffffffu); \
        return to_words == 2u ? bound : bound.yy; \
    } \
    IF_WIDE(if (to_words == 2u) return vka_pack(int64_t(v)).xy;) \
    return uvec2(int(v)); \
}

uvec2 convert(uvec2 x) {
    if (from_kind == FLOAT) {
        if (to_kind == FLOAT && to_words == from_words) return x;
        IF_DOUBLE(if (from_words == 2u) RETURN_FROM_FLOAT(
            double, packDouble2x32(x), (packUint2x32(x) << 1) > 0xffe0000000000000ul))
        RETURN_FROM_FLOAT(float, uintBitsToFloat(x.x), (x.x << 1) > 0xff000000u)
    }
    if (to_kind != FLOAT) {
        return from_words == 2u ? x : uvec2(x.x, from_kind == SIGNED ? int(x.x) >> 31 : 0);
    }
    uint sign = from_kind == SIGNED ? (from_words == 2u ? x.y : x.x) & 0x80000000u : 0u;
    if (sign != 0u) x = uvec2(-x.x, from_words == 2u ? ~x.y + uint(x.x == 0u) : 0u);
    IF_DOUBLE(if (to_words == 2u) return unpackDouble2x32(to_double(x)) | uvec2(0u, sign);)
    return uvec2(floatBitsToUint(from_words == 2u ? to_float(x) : to_float(x.x)) | sign);
}

void main() {
    uint first = gl_WorkGroupID.x * 1024u + gl_LocalInvocationID.x;
    uvec2 values[4];
    [[unroll]] for (uint k = 0u; k < 4u; k++) {
        uint i = min(first + 256u * k, len - 1u);
        values[k] = from_words == 2u ? source2[i] : uvec2(source[i], 0u);
    }
    [[unroll]] for (uint k = 0u; k < 4u; k++) {
        uint i = first + 256u * k;
        uvec2 value = convert(values[k]);
        if (i < len && to_words == 2u) target2[i] = value;
        if (i < len && to_words == 1u) target[i] = value.x;
    }
}
