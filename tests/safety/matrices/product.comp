#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint vka_subgroup_size = 0;
layout(constant_id = 2) const uint M = 16;
layout(constant_id = 3) const uint N = 16;
layout(constant_id = 4) const uint K = 16;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Args { uint stride; };

// c = a × b + 1. The rows of `a` are `stride` apart, and `b` is stored by columns.
void main() {
    // The validation layer does not see matrix loads and stores. It would report a false hazard on
    // a buffer that has no other access.
    if (stride == 0) c[0] = float(a[0]) + float(b[0]);
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
    coopMatLoad(left, a, 0, stride, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(right, b, 0, K, gl_CooperativeMatrixLayoutColumnMajor);
    coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sum;
    for (int i = 0; i < sum.length(); i++) sum[i] = 1.0;
    coopMatStore(coopMatMulAdd(left, right, sum), c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
}
