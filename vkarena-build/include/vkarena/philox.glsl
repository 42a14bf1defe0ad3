// Philox4x32-10, the counter-based generator behind `vkarena::ops::Random`.
#ifndef VKA_PHILOX_GLSL
#define VKA_PHILOX_GLSL

#extension GL_EXT_control_flow_attributes : enable

// 128 random bits for each counter and key.
uvec4 vka_philox(uvec4 counter, uvec2 key) {
    [[unroll]] for (uint i = 0u; i < 10u; i++) {
        uvec2 high, low;
        umulExtended(uvec2(0xd2511f53u, 0xcd9e8d57u), counter.xz, high, low);
        counter = uvec4(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
        key += uvec2(0x9e3779b9u, 0xbb67ae85u);
    }
    return counter;
}

#endif
