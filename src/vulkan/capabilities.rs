//! What a device lets a SPIR-V module use, after the Vulkan specification's appendix "Vulkan
//! Environment for SPIR-V". A capability or an extension that is not listed here is refused.

use ash::{ext, khr, vk};
use vk::SubgroupFeatureFlags as Subgroup;
use vkarena_spirv::spirv::Capability;

use super::FeatureSet;
use crate::types::info::Features;

#[derive(Debug)]
pub struct SpirvSupport {
    /// Each capability, its description in terms of GLSL, and whether the device has it.
    pub capabilities: Vec<(Capability, &'static str, bool)>,
    /// Each SPIR-V extension, and whether the device has it.
    pub extensions: Vec<(&'static str, bool)>,
    /// The Vulkan names of the device's features that do not correspond to exactly one capability.
    pub features: Vec<&'static str>,
}

impl SpirvSupport {
    pub fn new(
        set: &FeatureSet,
        features: &Features,
        subgroups: Subgroup,
        properties: &vk::PhysicalDeviceVulkan12Properties<'_>,
    ) -> Self {
        let mut named = named_features(set, properties);
        let capabilities = capabilities(set, features, subgroups, &named);
        // lavapipe 22 does not report these, but implements them correctly.
        if properties.driver_id == vk::DriverId::MESA_LLVMPIPE {
            named.push("shaderSampledImageArrayDynamicIndexing");
            named.push("shaderStorageImageArrayDynamicIndexing");
        }
        Self { capabilities, extensions: extensions(set), features: named }
    }
}

#[rustfmt::skip]
fn capabilities(
    set: &FeatureSet,
    features: &Features,
    subgroups: Subgroup,
    named: &[&str],
) -> Vec<(Capability, &'static str, bool)> {
    use Capability::*;
    let FeatureSet { core, v11, v12, .. } = set;
    let on = |flag: vk::Bool32| flag == vk::TRUE;
    // These capabilities require any one of several features. Each instruction that uses them is
    // then checked for the exact feature that it needs.
    let any = |part: &str| named.iter().any(|name| name.contains(part));
    let dot = on(set.dot_product.shader_integer_dot_product);
    let non_uniform = v12.descriptor_indexing | v12.shader_storage_buffer_array_non_uniform_indexing | v12.shader_sampled_image_array_non_uniform_indexing;
    let always = [Matrix, Shader, Sampled1D, Image1D, SampledBuffer, StorageImageExtendedFormats, ImageQuery, DerivativeControl, DeviceGroup];
    let mut rows: Vec<_> = always.map(|capability| (capability, "", true)).into();
    rows.extend([
        (Float16, "16-bit floats (shaderFloat16)", features.f16),
        (Float64, "64-bit floats (shaderFloat64)", features.f64),
        (Int8, "8-bit integers (shaderInt8)", features.i8),
        (Int16, "16-bit integers (shaderInt16)", features.i16),
        (Int64, "64-bit integers (shaderInt64)", features.i64),
        (StorageBuffer16BitAccess, "16-bit values in buffers (storageBuffer16BitAccess)", on(v11.storage_buffer16_bit_access)),
        (UniformAndStorageBuffer16BitAccess, "16-bit values in uniform blocks (uniformAndStorageBuffer16BitAccess)", on(v11.uniform_and_storage_buffer16_bit_access)),
        (StoragePushConstant16, "16-bit push constants (storagePushConstant16)", on(v11.storage_push_constant16)),
        (StorageBuffer8BitAccess, "8-bit values in buffers (storageBuffer8BitAccess)", on(v12.storage_buffer8_bit_access)),
        (UniformAndStorageBuffer8BitAccess, "8-bit values in uniform blocks (uniformAndStorageBuffer8BitAccess)", on(v12.uniform_and_storage_buffer8_bit_access)),
        (StoragePushConstant8, "8-bit push constants (storagePushConstant8)", on(v12.storage_push_constant8)),

        (Int64Atomics, "64-bit atomics (shaderBufferInt64Atomics or shaderSharedInt64Atomics)", any("Int64Atomics")),
        (AtomicFloat16AddEXT, "atomicAdd on float16_t (VK_EXT_shader_atomic_float2)", any("Float16AtomicAdd")),
        (AtomicFloat32AddEXT, "atomicAdd on float (VK_EXT_shader_atomic_float)", any("Float32AtomicAdd")),
        (AtomicFloat64AddEXT, "atomicAdd on double (VK_EXT_shader_atomic_float)", any("Float64AtomicAdd")),
        (AtomicFloat16MinMaxEXT, "atomicMin and atomicMax on float16_t (VK_EXT_shader_atomic_float2)", any("Float16AtomicMinMax")),
        (AtomicFloat32MinMaxEXT, "atomicMin and atomicMax on float (VK_EXT_shader_atomic_float2)", any("Float32AtomicMinMax")),
        (AtomicFloat64MinMaxEXT, "atomicMin and atomicMax on double (VK_EXT_shader_atomic_float2)", any("Float64AtomicMinMax")),

        (GroupNonUniform, "subgroups", subgroups.contains(Subgroup::BASIC)),
        (GroupNonUniformVote, "subgroup votes", subgroups.contains(Subgroup::VOTE)),
        (GroupNonUniformArithmetic, "subgroup arithmetic", features.subgroup_arithmetic),
        (GroupNonUniformBallot, "subgroup ballots", features.subgroup_ballot),
        (GroupNonUniformShuffle, "subgroup shuffles", features.subgroup_shuffle),
        (GroupNonUniformShuffleRelative, "relative subgroup shuffles", features.subgroup_shuffle),
        (GroupNonUniformClustered, "clustered subgroup operations", subgroups.contains(Subgroup::CLUSTERED)),
        (GroupNonUniformQuad, "subgroup quads", subgroups.contains(Subgroup::QUAD)),
        (SubgroupVoteKHR, "GL_ARB_shader_group_vote (VK_EXT_shader_subgroup_vote)", set.has(ext::shader_subgroup_vote::NAME)),
        (SubgroupBallotKHR, "GL_ARB_shader_ballot (VK_EXT_shader_subgroup_ballot)", set.has(ext::shader_subgroup_ballot::NAME)),

        (ImageGatherExtended, "extended gathers (shaderImageGatherExtended)", on(core.shader_image_gather_extended)),
        (StorageImageReadWithoutFormat, "loads from images of no stated format (shaderStorageImageReadWithoutFormat)", on(core.shader_storage_image_read_without_format)),
        (StorageImageWriteWithoutFormat, "stores to images of no stated format (shaderStorageImageWriteWithoutFormat)", on(core.shader_storage_image_write_without_format)),

        (UniformBufferArrayDynamicIndexing, "indexed arrays of uniform blocks", any("UniformBufferArrayDynamicIndexing")),
        (SampledImageArrayDynamicIndexing, "indexed arrays of samplers", any("SampledImageArrayDynamicIndexing")),
        (StorageBufferArrayDynamicIndexing, "indexed arrays of buffers", any("StorageBufferArrayDynamicIndexing")),
        (StorageImageArrayDynamicIndexing, "indexed arrays of images", any("StorageImageArrayDynamicIndexing")),
        (UniformTexelBufferArrayDynamicIndexing, "indexed arrays of samplerBuffer", any("UniformTexelBufferArrayDynamicIndexing")),
        (ShaderNonUniform, "nonuniformEXT", on(non_uniform)),
        (UniformBufferArrayNonUniformIndexing, "non-uniformly indexed uniform blocks", on(v12.shader_uniform_buffer_array_non_uniform_indexing)),
        (SampledImageArrayNonUniformIndexing, "non-uniformly indexed samplers", on(v12.shader_sampled_image_array_non_uniform_indexing)),
        (StorageBufferArrayNonUniformIndexing, "non-uniformly indexed buffers", on(v12.shader_storage_buffer_array_non_uniform_indexing)),
        (StorageImageArrayNonUniformIndexing, "non-uniformly indexed images", on(v12.shader_storage_image_array_non_uniform_indexing)),
        (UniformTexelBufferArrayNonUniformIndexing, "non-uniformly indexed samplerBuffer", on(v12.shader_uniform_texel_buffer_array_non_uniform_indexing)),

        (DenormPreserve, "preserved denormals", any("DenormPreserve")),
        (DenormFlushToZero, "flushed denormals", any("DenormFlushToZero")),
        (SignedZeroInfNanPreserve, "preserved signed zeros, infinities and NaNs", any("SignedZeroInfNanPreserve")),
        (RoundingModeRTE, "rounding to even", any("RoundingModeRTE")),
        (RoundingModeRTZ, "rounding to zero", any("RoundingModeRTZ")),

        (VulkanMemoryModel, "the Vulkan memory model (vulkanMemoryModel)", features.memory_model),
        (VulkanMemoryModelDeviceScope, "the Vulkan memory model (vulkanMemoryModelDeviceScope)", features.memory_model),
        (PhysicalStorageBufferAddresses, "buffer device addresses (bufferDeviceAddress, and the Cargo feature `interop`)", features.device_addresses),
        (DotProduct, "integer dot products", dot),
        (DotProductInputAll, "integer dot products", dot),
        (DotProductInput4x8Bit, "integer dot products", dot),
        (DotProductInput4x8BitPacked, "integer dot products", dot),
        (ShaderClockKHR, "the shader clock (VK_KHR_shader_clock)", set.has(khr::shader_clock::NAME)),
        (CooperativeMatrixKHR, "cooperative matrices (VK_KHR_cooperative_matrix)", features.cooperative_matrix),
    ]);
    rows
}

fn extensions(set: &FeatureSet) -> Vec<(&'static str, bool)> {
    let in_vulkan_1_2 = [
        "SPV_KHR_storage_buffer_storage_class",
        "SPV_KHR_16bit_storage",
        "SPV_KHR_8bit_storage",
        "SPV_KHR_variable_pointers",
        "SPV_KHR_float_controls",
        "SPV_KHR_device_group",
        "SPV_KHR_vulkan_memory_model",
        "SPV_KHR_physical_storage_buffer",
        "SPV_EXT_physical_storage_buffer",
        "SPV_EXT_descriptor_indexing",
    ];
    let optional = [
        ("SPV_KHR_non_semantic_info", khr::shader_non_semantic_info::NAME),
        ("SPV_KHR_integer_dot_product", khr::shader_integer_dot_product::NAME),
        ("SPV_EXT_shader_atomic_float_add", ext::shader_atomic_float::NAME),
        ("SPV_EXT_shader_atomic_float16_add", ext::shader_atomic_float2::NAME),
        ("SPV_EXT_shader_atomic_float_min_max", ext::shader_atomic_float2::NAME),
        ("SPV_KHR_shader_ballot", ext::shader_subgroup_ballot::NAME),
        ("SPV_KHR_subgroup_vote", ext::shader_subgroup_vote::NAME),
        ("SPV_KHR_shader_clock", khr::shader_clock::NAME),
        ("SPV_KHR_cooperative_matrix", khr::cooperative_matrix::NAME),
    ];
    let optional = optional.map(|(name, extension)| (name, set.has(extension)));
    in_vulkan_1_2.map(|name| (name, true)).into_iter().chain(optional).collect()
}

/// The names are those that `vkarena_spirv::needs` asks for.
#[rustfmt::skip]
fn named_features(set: &FeatureSet, p: &vk::PhysicalDeviceVulkan12Properties<'_>) -> Vec<&'static str> {
    use vk::ShaderFloatControlsIndependence as Independence;
    let FeatureSet { core, v12, atomic_float: float, atomic_float2: float2, .. } = set;
    let all = |level| u32::from(level == Independence::ALL);
    let some = |level| u32::from(level != Independence::NONE);
    let rows = [
        ("scalarBlockLayout", v12.scalar_block_layout),
        ("uniformBufferStandardLayout", v12.uniform_buffer_standard_layout),
        ("shaderSubgroupExtendedTypes", v12.shader_subgroup_extended_types),
        ("subgroupBroadcastDynamicId", v12.subgroup_broadcast_dynamic_id),
        ("maintenance4", set.maintenance4.maintenance4),
        ("shaderZeroInitializeWorkgroupMemory", set.zero_shared.shader_zero_initialize_workgroup_memory),
        ("shaderSubgroupClock", set.clock.shader_subgroup_clock),
        ("shaderDeviceClock", set.clock.shader_device_clock),

        ("shaderUniformBufferArrayDynamicIndexing", core.shader_uniform_buffer_array_dynamic_indexing),
        ("shaderSampledImageArrayDynamicIndexing", core.shader_sampled_image_array_dynamic_indexing),
        ("shaderStorageBufferArrayDynamicIndexing", core.shader_storage_buffer_array_dynamic_indexing),
        ("shaderStorageImageArrayDynamicIndexing", core.shader_storage_image_array_dynamic_indexing),
        ("shaderUniformTexelBufferArrayDynamicIndexing", v12.shader_uniform_texel_buffer_array_dynamic_indexing),

        ("shaderBufferInt64Atomics", v12.shader_buffer_int64_atomics),
        ("shaderSharedInt64Atomics", v12.shader_shared_int64_atomics),
        ("shaderBufferFloat16Atomics", float2.shader_buffer_float16_atomics),
        ("shaderBufferFloat16AtomicAdd", float2.shader_buffer_float16_atomic_add),
        ("shaderBufferFloat16AtomicMinMax", float2.shader_buffer_float16_atomic_min_max),
        ("shaderBufferFloat32Atomics", float.shader_buffer_float32_atomics),
        ("shaderBufferFloat32AtomicAdd", float.shader_buffer_float32_atomic_add),
        ("shaderBufferFloat32AtomicMinMax", float2.shader_buffer_float32_atomic_min_max),
        ("shaderBufferFloat64Atomics", float.shader_buffer_float64_atomics),
        ("shaderBufferFloat64AtomicAdd", float.shader_buffer_float64_atomic_add),
        ("shaderBufferFloat64AtomicMinMax", float2.shader_buffer_float64_atomic_min_max),
        ("shaderSharedFloat16Atomics", float2.shader_shared_float16_atomics),
        ("shaderSharedFloat16AtomicAdd", float2.shader_shared_float16_atomic_add),
        ("shaderSharedFloat16AtomicMinMax", float2.shader_shared_float16_atomic_min_max),
        ("shaderSharedFloat32Atomics", float.shader_shared_float32_atomics),
        ("shaderSharedFloat32AtomicAdd", float.shader_shared_float32_atomic_add),
        ("shaderSharedFloat32AtomicMinMax", float2.shader_shared_float32_atomic_min_max),
        ("shaderSharedFloat64Atomics", float.shader_shared_float64_atomics),
        ("shaderSharedFloat64AtomicAdd", float.shader_shared_float64_atomic_add),
        ("shaderSharedFloat64AtomicMinMax", float2.shader_shared_float64_atomic_min_max),
        ("shaderImageFloat32Atomics", float.shader_image_float32_atomics),
        ("shaderImageFloat32AtomicAdd", float.shader_image_float32_atomic_add),
        ("shaderImageFloat32AtomicMinMax", float2.shader_image_float32_atomic_min_max),

        ("shaderDenormPreserveFloat16", p.shader_denorm_preserve_float16),
        ("shaderDenormPreserveFloat32", p.shader_denorm_preserve_float32),
        ("shaderDenormPreserveFloat64", p.shader_denorm_preserve_float64),
        ("shaderDenormFlushToZeroFloat16", p.shader_denorm_flush_to_zero_float16),
        ("shaderDenormFlushToZeroFloat32", p.shader_denorm_flush_to_zero_float32),
        ("shaderDenormFlushToZeroFloat64", p.shader_denorm_flush_to_zero_float64),
        ("shaderSignedZeroInfNanPreserveFloat16", p.shader_signed_zero_inf_nan_preserve_float16),
        ("shaderSignedZeroInfNanPreserveFloat32", p.shader_signed_zero_inf_nan_preserve_float32),
        ("shaderSignedZeroInfNanPreserveFloat64", p.shader_signed_zero_inf_nan_preserve_float64),
        ("shaderRoundingModeRTEFloat16", p.shader_rounding_mode_rte_float16),
        ("shaderRoundingModeRTEFloat32", p.shader_rounding_mode_rte_float32),
        ("shaderRoundingModeRTEFloat64", p.shader_rounding_mode_rte_float64),
        ("shaderRoundingModeRTZFloat16", p.shader_rounding_mode_rtz_float16),
        ("shaderRoundingModeRTZFloat32", p.shader_rounding_mode_rtz_float32),
        ("shaderRoundingModeRTZFloat64", p.shader_rounding_mode_rtz_float64),
        ("denormBehaviorIndependence ALL", all(p.denorm_behavior_independence)),
        ("denormBehaviorIndependence 32_BIT_ONLY", some(p.denorm_behavior_independence)),
        ("roundingModeIndependence ALL", all(p.rounding_mode_independence)),
        ("roundingModeIndependence 32_BIT_ONLY", some(p.rounding_mode_independence)),
    ];
    rows.into_iter().filter(|&(_, flag)| flag == vk::TRUE).map(|(name, _)| name).collect()
}
