// Elementary functions of `float` and `double`, and of complex numbers held in `vec2` and `dvec2`.
// GLSL has none for `double`, and Vulkan lets those for `float` be wrong in half of their digits.
//
//     vka_exp   vka_exp2  vka_expm1  vka_pow(x, y)
//     vka_log   vka_log2  vka_log10  vka_log1p
//     vka_sin   vka_cos   vka_tan    vka_sincos(x), a vector of both
//     vka_asin  vka_acos  vka_atan   vka_atan2(y, x)
//     vka_sinh  vka_cosh  vka_tanh   vka_asinh  vka_acosh  vka_atanh
//     vka_erf   vka_sqrt  vka_hypot(x, y)  vka_div(a, b)
//     vka_isnan vka_isinf vka_isfinite  vka_signbit  vka_copysign(x, sign)
//     vka_cmul  vka_cdiv  vka_csqrt  vka_cexp  vka_clog  vka_cabs  vka_carg  vka_conj
//
// Results are within 4 ulp, and zeros, infinities and NaNs give what they give in C. A subnormal
// result may be flushed to zero. The compiler drops the functions that a kernel does not call, so
// those of `float` do not need a device with doubles.
//
// The code relies only on sums and products being rounded to nearest:
// - `/` and `inversesqrt` of `float` give first estimates, which are then refined.
// - `fma` is used in polynomials alone, which are accurate whether it is fused or not.
// - Functions whose order of operations matters are `precise`, and no others, since it is slow on
//   MoltenVK. glslang does not carry `precise` into the arguments of `f(..).x`.
// - Zeros, infinities and NaNs are recognized and made through their bits.
//
// Names that start with `vkam_` or `VKAM_` are internal.
#ifndef VKA_MATH_GLSL
#define VKA_MATH_GLSL

#include <vkarena/math/constants.glsl>
#include <vkarena/math/bits.glsl>

// The rest is written once and compiled for each type. VKAM_PICK chooses between two constants.
#define vkam_real VKAM_PICK(float, double)
#define vkam_pair VKAM_PICK(vec2, dvec2)

#define VKAM_PICK(for_float, for_double) for_float
#include <vkarena/math/arithmetic.glsl>
#include <vkarena/math/exponential.glsl>
#include <vkarena/math/trigonometric.glsl>
#include <vkarena/math/complex.glsl>
#undef VKAM_PICK

#define VKAM_PICK(for_float, for_double) for_double
#include <vkarena/math/arithmetic.glsl>
#include <vkarena/math/exponential.glsl>
#include <vkarena/math/trigonometric.glsl>
#include <vkarena/math/complex.glsl>
#undef VKAM_PICK

#endif
