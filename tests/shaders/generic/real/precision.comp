#version 450
layout(local_size_x = 1) in;
#ifdef T_IS_F64
layout(constant_id = 0) const uint BYTES = 8;
#else
layout(constant_id = 0) const uint BYTES = 4;
#endif
buffer Y { uint y[]; };

/// Uses T, though none of its arguments does.
void main() { y[0] = BYTES + uint((T(y[0]) + T(1)) - T(y[0])); }
