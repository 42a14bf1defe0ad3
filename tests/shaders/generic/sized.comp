#version 450
layout(local_size_x = 1) in;
writeonly buffer Y { uint y[]; };

void main() { y[0] = LEN; }
