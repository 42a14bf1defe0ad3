#version 450
#include "body.glsl"
#include "../real/body.glsl"
#ifdef T_IS_F64
#define WORD uvec2
#define BITS(x) unpackDouble2x32(x)
#else
#define WORD uint
#define BITS(x) floatBitsToUint(x)
#endif
layout(local_size_x = 1) in;
layout(constant_id = 0) const T GAIN = 2.0;
writeonly buffer Bodies { Body bodies[]; };
writeonly buffer Points { T_VEC3 points[]; };
writeonly buffer Bits { WORD bits[]; };
buffer List { uint count; T items[]; } list;
uniform Table { uint shift; T weights[2]; } table;
layout(push_constant) uniform Args { bool negate; Body first; };

/// Has an argument for each way in which a layout can depend on T.
void main() {
    T mass = GAIN * (negate ? -first.mass : first.mass) + table.weights[1];
    bodies[1] = Body(first.id + table.shift, mass, first.place.yx);
    points[1] = T_VEC3(first.place, mass);
    bits[0] = BITS(mass);
    list.count = 1;
    list.items[0] = mass;
}
