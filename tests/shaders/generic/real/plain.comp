#version 450
layout(local_size_x = 1) in;
writeonly buffer Y { uint y[]; };

/// Never names T, so it is not generic.
void main() { y[0] = 7; }
