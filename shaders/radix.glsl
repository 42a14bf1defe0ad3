// What the two kernels of a radix sort pass share: the keys, and their 8-bit digits.
#include <vkarena.glsl>
#extension GL_EXT_control_flow_attributes : enable

layout(constant_id = 0) const uint key_words = 1u;

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 0) readonly buffer Keys2 { uvec2 keys2[]; };
layout(push_constant) uniform Args {
    uint len;
    uint tiles;
    uint chunk_tiles; // the tiles in a chunk, which one group of radix_count.comp counts
    uint shift;       // where this pass's digit starts in the key
    // The bits to flip in the word that holds the digit, so that unsigned order is the keys' order.
    // The second is for negative keys.
    uint flip;
    uint flip_negative;
};

// Set in an entry of `tile_starts` if every key of the tile has that digit. This is usual for the
// high bytes of small keys.
#define ONLY_DIGIT 0x80000000u

uvec2 load_key(uint i) { return key_words == 2u ? keys2[i] : uvec2(keys[i]); }

// The word that holds this pass's digit.
uint ordered_word(uvec2 key) {
    uint word = key_words == 2u && shift >= 32u ? key.y : key.x;
    return word ^ (int(key.y) < 0 ? flip_negative : flip);
}

uint digit_of(uvec2 key) { return bitfieldExtract(ordered_word(key), int(shift % 32u), 8); }

uint chunks() { return (tiles + chunk_tiles - 1u) / chunk_tiles; }
