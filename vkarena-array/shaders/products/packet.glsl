// A packet is 16 bytes of neighbouring elements of `T`, which one instruction loads or stores.
//
// WIDTH                the number of elements in a packet
// ELEMENT(packet, e)   one of them; `e` is a literal
// EACH_ELEMENT(MACRO)  MACRO(0), MACRO(1) and so on
// GATHER(from, index)  the packet of `from[index.x]`, `from[index.y]` and so on
// scale(x, packet)     the product of `x` with each element
#include "multiply.glsl"

#if defined(T_IS_F64X2)
#define WIDTH 1
#define Packet dvec2
#define ELEMENT(packet, e) (packet)
Packet scale(T x, Packet y) { return multiply(x, y); }
#elif defined(T_IS_F32X2)
#define WIDTH 2
#define Packet vec4
#define ELEMENT(packet, e) T((packet)[2 * e], (packet)[2 * e + 1])
Packet scale(T x, Packet y) { return Packet(multiply(x, y.xy), multiply(x, y.zw)); }
#else
#if defined(T_IS_F64) || defined(T_IS_U64)
#define WIDTH 2
#define Packet T_VEC2
#else
#define WIDTH 4
#define Packet T_VEC4
#endif
#define ELEMENT(packet, e) (packet)[e]
Packet scale(T x, Packet y) { return x * y; }
#endif

#if WIDTH == 1
#define EACH_ELEMENT(MACRO) MACRO(0)
#define GATHER(from, index) from[index.x]
#elif WIDTH == 2
#define EACH_ELEMENT(MACRO) MACRO(0) MACRO(1)
#define GATHER(from, index) Packet(from[index.x], from[index.y])
#else
#define EACH_ELEMENT(MACRO) MACRO(0) MACRO(1) MACRO(2) MACRO(3)
#define GATHER(from, index) Packet(from[index.x], from[index.y], from[index.z], from[index.w])
#endif
