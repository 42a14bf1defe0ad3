#version 450
readonly buffer Headed { uint header; uvec2 pairs[]; } headed;
readonly buffer Many { uint words[]; } many[2];
buffer Seen { uint seen[]; };

/// The length of an array behind a header, and of one in an array of blocks.
void main() {
    seen[0] = headed.pairs.length();
    seen[1] = many[1].words.length();
}
