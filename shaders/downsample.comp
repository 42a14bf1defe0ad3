#version 450
// Makes a box of one mip level from the level before, both as packed texels of any format.
// An invocation makes one word of the result, which holds one to four channels.
#include <vkarena.glsl>
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Target { uint target[]; };
layout(push_constant) uniform Args {
    uvec4 level_size;  // of the whole source level
    uvec4 source_size; // of the source box; w counts layers
    uvec4 origin;      // of the target box in its level; the source box starts at twice this
    uvec4 size;        // of the target box
    uint channels;
    uint bits;         // in a channel
    uint encoding;
};

// The values of `encoding` in src/ops/levels.rs.
#define UNSIGNED 0u
#define SIGNED 1u
#define SNORM 2u
#define FLOAT 3u
#define SRGB 4u

// Integer weights for source texels 2i, 2i + 1 and 2i + 2: how much of each lies under target texel i.
uvec3 weights(uint i, uint extent) {
    if (extent == 1u) return uvec3(1u, 0u, 0u);
    if (extent % 2u == 0u) return uvec3(1u, 1u, 0u);
    return uvec3(extent / 2u - i, extent / 2u, i + 1u);
}

uint load(uvec4 at, uint channel) {
    uint texel = at.x + source_size.x * (at.y + source_size.y * (at.z + source_size.z * at.w));
    uint byte = (texel * channels + channel) * (bits / 8u);
    return bitfieldExtract(source[byte / 4u], int(byte % 4u * 8u), int(bits));
}

float decode(uint raw) {
    if (encoding == FLOAT) return bits == 16u ? unpackHalf2x16(raw).x : uintBitsToFloat(raw);
    float c = float(raw) / 255.0;
    return c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4);
}

// `packHalf2x16` may round toward zero, which would darken level after level.
uint nearest_half(float value) {
    uint raw = packHalf2x16(vec2(value, 0.0));
    float here = abs(unpackHalf2x16(raw).x), next = abs(unpackHalf2x16(raw + 1u).x);
    return (raw & 0x7fffu) < 0x7bffu && next - abs(value) < abs(value) - here ? raw + 1u : raw;
}

uint encode(float value) {
    if (encoding == FLOAT) return bits == 16u ? nearest_half(value) : floatBitsToUint(value);
    float c = value <= 0.0031308 ? 12.92 * value : 1.055 * pow(value, 1.0 / 2.4) - 0.055;
    return uint(clamp(c, 0.0, 1.0) * 255.0 + 0.5);
}

// Divides a 64-bit `sum`, low word first, and rounds to the nearest. The quotient must fit a word.
uint divide(uvec2 sum, uint divisor) {
    uint carry;
    sum.x = uaddCarry(sum.x, divisor / 2u, carry);
    sum.y += carry;
    if (sum.y == 0u) return sum.x / divisor;
    for (uint i = 0u; i < 32u; i++) {
        bool overflows = sum.y >= 0x80000000u;
        sum = uvec2(sum.x << 1, sum.y << 1 | sum.x >> 31);
        if (overflows || sum.y >= divisor) sum = uvec2(sum.x | 1u, sum.y - divisor);
    }
    return sum.x;
}

uint average(uvec4 at, uint channel) {
    uvec3 along_x = weights(origin.x + at.x, level_size.x);
    uvec3 along_y = weights(origin.y + at.y, level_size.y);
    uvec3 along_z = weights(origin.z + at.z, level_size.z);
    uvec3 sums = uvec3(along_x.x + along_x.y + along_x.z, along_y.x + along_y.y + along_y.z,
                       along_z.x + along_z.y + along_z.z);
    uint whole = sums.x * sums.y * sums.z;
    bool in_floats = encoding == FLOAT || (encoding == SRGB && channel != 3u);
    // Signed values are averaged with their sign flipped, which makes them unsigned.
    uint bias = encoding == SIGNED || encoding == SNORM ? 1u << (bits - 1u) : 0u;

    float mean = 0.0;
    uvec2 sum = uvec2(0u);
    for (uint z = 0u; z < 3u && along_z[z] != 0u; z++) {
        for (uint y = 0u; y < 3u && along_y[y] != 0u; y++) {
            for (uint x = 0u; x < 3u && along_x[x] != 0u; x++) {
                uint weight = along_x[x] * along_y[y] * along_z[z];
                uint raw = load(uvec4(2u * at.xyz + uvec3(x, y, z), at.w), channel);
                if (in_floats) {
                    mean += float(weight) / float(whole) * decode(raw);
                } else {
                    // The two lowest codes of a signed normalized channel both mean -1.
                    uint value = max(raw ^ bias, encoding == SNORM ? 1u : 0u), high, low, carry;
                    umulExtended(value, weight, high, low);
                    sum.x = uaddCarry(sum.x, low, carry);
                    sum.y += high + carry;
                }
            }
        }
    }
    return in_floats ? encode(mean) : divide(sum, whole) ^ bias;
}

void main() {
    uint word = vka_index(), per_word = 32u / bits;
    uint len = size.x * size.y * size.z * size.w * channels;
    if (word >= (len + per_word - 1u) / per_word) return;
    uint packed = 0u;
    for (uint i = word * per_word; i < min((word + 1u) * per_word, len); i++) {
        uint texel = i / channels, row = texel / size.x, slice = row / size.y;
        uvec4 at = uvec4(texel % size.x, row % size.y, slice % size.z, slice / size.z);
        packed |= average(at, i % channels) << (i % per_word * bits);
    }
    target[word] = packed;
}
