#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
shared float tile[LENGTH];

// Stores a 16×16 matrix in shared memory, at a place that the macros give.
void main() {
    coopMatStore(coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(1.0), tile, START,
        STRIDE, gl_CooperativeMatrixLayoutRowMajor);
}
