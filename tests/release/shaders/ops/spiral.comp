#version 450
// A map with no input, and a struct for its output.
struct Point { uint index; float turn; uint square; };
#define VKA_QUAD_Point Point[4]

#define VKA_OUT Point
#include <vkarena/map.glsl>

Point map() { return Point(vka_element, float(vka_element % 7u), vka_element * vka_element); }
