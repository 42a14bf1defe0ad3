//! Reads which features other code enabled when it made a device.

use std::ffi::CStr;

use ash::vk;

use super::existing::list;
use crate::vulkan::FeatureSet;

/// Copies the fields of the same names from one struct to another.
macro_rules! copy {
    ($from:ident => $to:expr; $($field:ident),+) => {{ $($to.$field = $from.$field;)+ }};
}

/// A feature can be enabled through the struct of a Vulkan version, or through that of the
/// extension that it came from. This reads both.
///
/// # Safety
/// `info` must be valid, as for `vkCreateDevice`.
#[rustfmt::skip]
pub(super) unsafe fn enabled_features(info: &vk::DeviceCreateInfo<'_>, version: u32) -> FeatureSet {
    let mut set = FeatureSet { version, ..FeatureSet::default() };
    // SAFETY: `info` is valid, so each pointer is null or valid, and each struct in the chain has
    // the type that its `s_type` names.
    unsafe {
        let names = list(info.pp_enabled_extension_names, info.enabled_extension_count);
        set.extensions = names.iter().map(|&name| CStr::from_ptr(name).into()).collect();
        set.core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
        let mut next = info.p_next.cast::<vk::BaseInStructure<'_>>();
        while let Some(link) = next.as_ref() {
            ash::match_in_struct!(match next {
                it @ vk::PhysicalDeviceFeatures2 => { set.core = it.features }
                it @ vk::PhysicalDeviceVulkan11Features => { set.v11 = *it }
                it @ vk::PhysicalDeviceVulkan12Features => { set.v12 = *it }
                it @ vk::PhysicalDeviceVulkan13Features => {
                    copy!(it => set.sync2; synchronization2);
                    copy!(it => set.robust_image; robust_image_access);
                    copy!(it => set.subgroups; subgroup_size_control, compute_full_subgroups);
                    copy!(it => set.dot_product; shader_integer_dot_product);
                    copy!(it => set.maintenance4; maintenance4);
                    copy!(it => set.inline_block; inline_uniform_block);
                    copy!(it => set.zero_shared; shader_zero_initialize_workgroup_memory);
                }
                it @ vk::PhysicalDevice16BitStorageFeatures => {
                    copy!(it => set.v11; storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16)
                }
                it @ vk::PhysicalDevice8BitStorageFeatures => {
                    copy!(it => set.v12; storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8)
                }
                it @ vk::PhysicalDeviceShaderFloat16Int8Features => { copy!(it => set.v12; shader_float16, shader_int8) }
                it @ vk::PhysicalDeviceShaderAtomicInt64Features => { copy!(it => set.v12; shader_buffer_int64_atomics, shader_shared_int64_atomics) }
                it @ vk::PhysicalDeviceTimelineSemaphoreFeatures => { copy!(it => set.v12; timeline_semaphore) }
                it @ vk::PhysicalDeviceBufferDeviceAddressFeatures => { copy!(it => set.v12; buffer_device_address) }
                it @ vk::PhysicalDeviceScalarBlockLayoutFeatures => { copy!(it => set.v12; scalar_block_layout) }
                it @ vk::PhysicalDeviceUniformBufferStandardLayoutFeatures => { copy!(it => set.v12; uniform_buffer_standard_layout) }
                it @ vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures => { copy!(it => set.v12; shader_subgroup_extended_types) }
                it @ vk::PhysicalDeviceVulkanMemoryModelFeatures => { copy!(it => set.v12; vulkan_memory_model, vulkan_memory_model_device_scope) }
                it @ vk::PhysicalDeviceDescriptorIndexingFeatures => {
                    copy!(it => set.v12;
                        shader_uniform_texel_buffer_array_dynamic_indexing,
                        shader_uniform_buffer_array_non_uniform_indexing,
                        shader_sampled_image_array_non_uniform_indexing,
                        shader_storage_buffer_array_non_uniform_indexing,
                        shader_storage_image_array_non_uniform_indexing,
                        shader_uniform_texel_buffer_array_non_uniform_indexing
                    )
                }
                it @ vk::PhysicalDeviceSynchronization2Features => { set.sync2 = *it }
                it @ vk::PhysicalDeviceRobustness2FeaturesEXT => { set.robust2 = *it }
                it @ vk::PhysicalDeviceImageRobustnessFeatures => { set.robust_image = *it }
                it @ vk::PhysicalDeviceSubgroupSizeControlFeatures => { set.subgroups = *it }
                it @ vk::PhysicalDeviceMaintenance4Features => { set.maintenance4 = *it }
                it @ vk::PhysicalDeviceInlineUniformBlockFeatures => { set.inline_block = *it }
                it @ vk::PhysicalDeviceShaderIntegerDotProductFeatures => { set.dot_product = *it }
                it @ vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures => { set.zero_shared = *it }
                it @ vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT => { set.atomic_float = *it }
                it @ vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT => { set.atomic_float2 = *it }
                it @ vk::PhysicalDeviceShaderClockFeaturesKHR => { set.clock = *it }
                it @ vk::PhysicalDeviceCooperativeMatrixFeaturesKHR => { set.matrices = *it }
            });
            next = link.p_next;
        }
    }
    set
}
