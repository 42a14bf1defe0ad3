// Applies one function of math.glsl to the arguments in each element. The includer defines `real`,
// `pair` and `quad`.
layout(local_size_x = 64) in;
// A place in the list of tests/gpu/ops/math/functions.rs.
layout(constant_id = 0) const uint function = 0u;
layout(binding = 0) readonly buffer Arguments { quad arguments[]; };
layout(binding = 1) writeonly buffer Results { pair results[]; };
// How many ulp to add to each of the device's estimates.
layout(push_constant) uniform Args { int skew; };

#define VKAM_ESTIMATE(value) intBitsToFloat(floatBitsToInt(value) + skew)
#include <vkarena/math.glsl>

pair apply(real x, real y, pair z, pair w) {
    pair result = pair(0.0);
    switch (function) {
        case 0u: result.x = vka_exp(x); break;
        case 1u: result.x = vka_exp2(x); break;
        case 2u: result.x = vka_expm1(x); break;
        case 3u: result.x = vka_log(x); break;
        case 4u: result.x = vka_log2(x); break;
        case 5u: result.x = vka_log10(x); break;
        case 6u: result.x = vka_log1p(x); break;
        case 7u: result.x = vka_sqrt(x); break;
        case 8u: result = pair(vka_sin(x), vka_cos(x)); break;
        case 9u: result.x = vka_tan(x); break;
        case 10u: result.x = vka_asin(x); break;
        case 11u: result.x = vka_acos(x); break;
        case 12u: result.x = vka_atan(x); break;
        case 13u: result.x = vka_sinh(x); break;
        case 14u: result.x = vka_cosh(x); break;
        case 15u: result.x = vka_tanh(x); break;
        case 16u: result.x = vka_asinh(x); break;
        case 17u: result.x = vka_acosh(x); break;
        case 18u: result.x = vka_atanh(x); break;
        case 19u: result.x = vka_erf(x); break;
        case 20u: result.x = vka_pow(x, y); break;
        case 21u: result.x = vka_atan2(x, y); break;
        case 22u: result.x = vka_hypot(x, y); break;
        case 23u: result.x = vka_div(x, y); break;
        case 24u: result = vka_cmul(z, vka_conj(w)); break;
        case 25u: result = vka_cdiv(z, w); break;
        case 26u: result = vka_csqrt(z); break;
        case 27u: result = vka_cexp(z); break;
        case 28u: result = vka_clog(z); break;
        case 29u: result = pair(vka_cabs(z), vka_carg(z)); break;
    }
    return result;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= arguments.length()) return;
    quad given = arguments[i];
    results[i] = apply(given.x, given.y, given.xy, given.zw);
}
