//! Which SPIR-V capabilities a device allows, after the Vulkan specification's appendix
//! "Vulkan Environment for SPIR-V". One that is not listed here is refused.

use ash::vk;
use vk::SubgroupFeatureFlags as Subgroup;

use super::FeatureSet;
use crate::types::info::Features;

/// A capability's number, what it is to a reader of GLSL, and whether the device has it.
pub type Row = (u32, &'static str, bool);

#[rustfmt::skip]
pub fn table(
    set: &FeatureSet,
    features: &Features,
    subgroups: Subgroup,
    floats: &vk::PhysicalDeviceVulkan12Properties<'_>,
) -> Vec<Row> {
    let FeatureSet { core, v11, v12, atomic_float, .. } = set;
    let on = |flag: vk::Bool32| flag == vk::TRUE;
    let dot = on(set.dot_product.shader_integer_dot_product);
    let f64_add = atomic_float.shader_buffer_float64_atomic_add & atomic_float.shader_shared_float64_atomic_add;
    // Matrix, Shader, Sampled1D, Image1D, SampledBuffer, StorageImageExtendedFormats, ImageQuery,
    // DerivativeControl and DeviceGroup.
    let mut rows: Vec<Row> = [0, 1, 43, 44, 46, 49, 50, 51, 4437].map(|always| (always, "", true)).into();
    rows.extend([
        (9, "16-bit floats (shaderFloat16)", features.f16),
        (10, "64-bit floats (shaderFloat64)", features.f64),
        (11, "64-bit integers (shaderInt64)", features.i64),
        (12, "64-bit atomics (shaderBufferInt64Atomics, shaderSharedInt64Atomics)", features.i64_atomics),
        (22, "16-bit integers (shaderInt16)", features.i16),
        (25, "extended gathers (shaderImageGatherExtended)", on(core.shader_image_gather_extended)),
        (28, "indexed arrays of uniform blocks", on(core.shader_uniform_buffer_array_dynamic_indexing)),
        (29, "indexed arrays of samplers", on(core.shader_sampled_image_array_dynamic_indexing)),
        (30, "indexed arrays of buffers", on(core.shader_storage_buffer_array_dynamic_indexing)),
        (31, "indexed arrays of images", on(core.shader_storage_image_array_dynamic_indexing)),
        (39, "8-bit integers (shaderInt8)", features.i8),
        (55, "loads from images of no stated format (shaderStorageImageReadWithoutFormat)", on(core.shader_storage_image_read_without_format)),
        (56, "stores to images of no stated format (shaderStorageImageWriteWithoutFormat)", on(core.shader_storage_image_write_without_format)),
        (61, "subgroups", subgroups.contains(Subgroup::BASIC)),
        (62, "subgroup votes", subgroups.contains(Subgroup::VOTE)),
        (63, "subgroup arithmetic", features.subgroup_arithmetic),
        (64, "subgroup ballots", features.subgroup_ballot),
        (65, "subgroup shuffles", features.subgroup_shuffle),
        (66, "relative subgroup shuffles", features.subgroup_shuffle),
        (67, "clustered subgroup operations", subgroups.contains(Subgroup::CLUSTERED)),
        (68, "subgroup quads", subgroups.contains(Subgroup::QUAD)),
        (4433, "16-bit values in buffers (storageBuffer16BitAccess)", on(v11.storage_buffer16_bit_access)),
        (4434, "16-bit values in uniform blocks (uniformAndStorageBuffer16BitAccess)", on(v11.uniform_and_storage_buffer16_bit_access)),
        (4435, "16-bit push constants (storagePushConstant16)", on(v11.storage_push_constant16)),
        (4448, "8-bit values in buffers (storageBuffer8BitAccess)", on(v12.storage_buffer8_bit_access)),
        (4449, "8-bit values in uniform blocks (uniformAndStorageBuffer8BitAccess)", on(v12.uniform_and_storage_buffer8_bit_access)),
        (4450, "8-bit push constants (storagePushConstant8)", on(v12.storage_push_constant8)),
        (4464, "preserved denormals", on(floats.shader_denorm_preserve_float32)),
        (4465, "flushed denormals", on(floats.shader_denorm_flush_to_zero_float32)),
        (4466, "preserved signed zeros, infinities and NaNs", on(floats.shader_signed_zero_inf_nan_preserve_float32)),
        (4467, "rounding to even", on(floats.shader_rounding_mode_rte_float32)),
        (4468, "rounding to zero", on(floats.shader_rounding_mode_rtz_float32)),
        (5301, "nonuniformEXT", on(v12.descriptor_indexing | v12.shader_storage_buffer_array_non_uniform_indexing | v12.shader_sampled_image_array_non_uniform_indexing)),
        (5304, "indexed arrays of samplerBuffer", on(v12.shader_uniform_texel_buffer_array_dynamic_indexing)),
        (5306, "non-uniformly indexed uniform blocks", on(v12.shader_uniform_buffer_array_non_uniform_indexing)),
        (5307, "non-uniformly indexed samplers", on(v12.shader_sampled_image_array_non_uniform_indexing)),
        (5308, "non-uniformly indexed buffers", on(v12.shader_storage_buffer_array_non_uniform_indexing)),
        (5309, "non-uniformly indexed images", on(v12.shader_storage_image_array_non_uniform_indexing)),
        (5311, "non-uniformly indexed samplerBuffer", on(v12.shader_uniform_texel_buffer_array_non_uniform_indexing)),
        (5345, "the Vulkan memory model (vulkanMemoryModel)", features.memory_model),
        (5346, "the Vulkan memory model (vulkanMemoryModelDeviceScope)", features.memory_model),
        (5347, "buffer device addresses (bufferDeviceAddress, and the Cargo feature `interop`)", features.device_addresses),
        (6016, "integer dot products", dot),
        (6017, "integer dot products", dot),
        (6018, "integer dot products", dot),
        (6019, "integer dot products", dot),
        (6033, "atomicAdd on float (shaderBufferFloat32AtomicAdd, shaderSharedFloat32AtomicAdd)", features.f32_atomic_add),
        (6034, "atomicAdd on double (shaderBufferFloat64AtomicAdd, shaderSharedFloat64AtomicAdd)", on(f64_add)),
    ]);
    rows
}
