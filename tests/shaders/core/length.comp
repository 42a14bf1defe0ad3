#version 450
readonly buffer X { uint x[]; };
buffer Seen { uint seen[]; };

/// The length of its binding, and the last element.
void main() {
    seen[0] = x.length();
    seen[1] = x.length() > 0 ? x[x.length() - 1] : 0;
}
