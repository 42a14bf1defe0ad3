// The structure of a sparse matrix, which packs its small numbers two to a word.
layout(binding = 0) readonly buffer Structure { uint structure[]; };

// Half word `i` of those from word `start` on.
uint half_word(uint start, uint i) {
    return bitfieldExtract(structure[start + i / 2], int(i % 2 * 16), 16);
}
