#version 450
layout(local_size_x = 4) in;
buffer Y { T y[]; };

void main() { y[gl_LocalInvocationID.x] *= T(2); }
