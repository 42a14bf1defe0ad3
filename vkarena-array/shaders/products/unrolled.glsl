#extension GL_EXT_control_flow_attributes : require

#define UNROLLED(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
