//! The features and extensions that a device offers, and which of them are enabled.

use std::ffi::{CStr, CString};

use ash::{ext, khr, vk};

use crate::types::settings::Quirks;

/// The features and extensions that matter here. Its structs are chained only during a call.
#[derive(Default)]
pub struct FeatureSet {
    pub extensions: Vec<CString>,
    /// The lower of the instance's version and the device's.
    pub version: u32,
    pub core: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub sync2: vk::PhysicalDeviceSynchronization2Features<'static>,
    pub robust2: vk::PhysicalDeviceRobustness2FeaturesEXT<'static>,
    pub robust_image: vk::PhysicalDeviceImageRobustnessFeatures<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupSizeControlFeatures<'static>,
    pub maintenance4: vk::PhysicalDeviceMaintenance4Features<'static>,
    pub inline_block: vk::PhysicalDeviceInlineUniformBlockFeatures<'static>,
    pub dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    pub zero_shared: vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures<'static>,
    pub atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    pub atomic_float2: vk::PhysicalDeviceShaderAtomicFloat2FeaturesEXT<'static>,
    pub clock: vk::PhysicalDeviceShaderClockFeaturesKHR<'static>,
    pub matrices: vk::PhysicalDeviceCooperativeMatrixFeaturesKHR<'static>,
}

/// Extensions that are part of Vulkan 1.3.
const PROMOTED: [&CStr; 8] = [
    khr::synchronization2::NAME,
    ext::image_robustness::NAME,
    ext::subgroup_size_control::NAME,
    khr::maintenance4::NAME,
    ext::inline_uniform_block::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::zero_initialize_workgroup_memory::NAME,
    khr::shader_non_semantic_info::NAME,
];

impl FeatureSet {
    /// The features of a Vulkan 1.2 device that the library or a kernel could use.
    ///
    /// # Safety
    /// `physical` must belong to `instance`.
    pub unsafe fn wanted(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
        offered: &[vk::ExtensionProperties],
        quirks: &Quirks,
    ) -> Self {
        let interop = cfg!(feature = "interop");
        let is_offered = |name| offered.iter().any(|e| e.extension_name_as_c_str() == Ok(name));
        let optional = [
            (khr::push_descriptor::NAME, !quirks.no_push_descriptors),
            (ext::robustness2::NAME, !quirks.no_robustness2),
            (ext::memory_budget::NAME, !quirks.no_budget),
            (ext::shader_atomic_float::NAME, true),
            (ext::shader_atomic_float2::NAME, is_offered(ext::shader_atomic_float::NAME)),
            (ext::shader_subgroup_ballot::NAME, true),
            (ext::shader_subgroup_vote::NAME, true),
            (khr::shader_clock::NAME, true),
            (khr::cooperative_matrix::NAME, true),
            (khr::portability_subset::NAME, true),
            (khr::external_memory_fd::NAME, interop),
            (ext::external_memory_host::NAME, interop),
        ];
        let promoted = PROMOTED.map(|name| (name, version < vk::API_VERSION_1_3));
        let extensions = optional.into_iter().chain(promoted);
        let extensions = extensions.filter(|&(name, on)| on && is_offered(name));
        let extensions = extensions.map(|(name, _)| name.into()).collect();
        let mut set = Self { extensions, version, ..Self::default() };
        // SAFETY: the caller's promise, and the chain holds only structs that the device knows.
        set.chained(|all| unsafe { instance.get_physical_device_features2(physical, all) });

        set.sync2.synchronization2 &= u32::from(!quirks.no_sync2);
        // Robust matrix access would slow every kernel that has matrices, and few devices have it.
        set.matrices.cooperative_matrix_robust_buffer_access = vk::FALSE;
        let v12 = &mut set.v12;
        v12.buffer_device_address &= u32::from(interop);
        v12.buffer_device_address_capture_replay = vk::FALSE;
        v12.buffer_device_address_multi_device = vk::FALSE;
        // Atomics in plain GLSL have device scope. Enabling the memory model without device scope
        // would make them invalid.
        v12.vulkan_memory_model &= v12.vulkan_memory_model_device_scope;
        // On some devices, robust access cannot be enabled together with update-after-bind.
        v12.descriptor_binding_uniform_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_storage_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_uniform_texel_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_storage_texel_buffer_update_after_bind = vk::FALSE;
        set.inline_block.descriptor_binding_inline_uniform_block_update_after_bind = vk::FALSE;
        set.v11.protected_memory = vk::FALSE;
        set
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
            || (self.version >= vk::API_VERSION_1_3 && PROMOTED.contains(&extension))
    }

    /// Links the structs that apply into one `pNext` chain, for `with` to fill in or read.
    pub fn chained<T>(
        &mut self,
        with: impl FnOnce(&mut vk::PhysicalDeviceFeatures2<'_>) -> T,
    ) -> T {
        let mut all = vk::PhysicalDeviceFeatures2::default().features(self.core);
        macro_rules! chain {
            ($($field:ident if $on:expr;)*) => {
                let mut on = [$($on),*].into_iter();
                $(
                    self.$field.p_next = std::ptr::null_mut();
                    if on.next() == Some(true) {
                        all = all.push_next(&mut self.$field);
                    }
                )*
            };
        }
        chain! {
            v11 if true;
            v12 if true;
            sync2 if self.has(khr::synchronization2::NAME);
            robust2 if self.has(ext::robustness2::NAME);
            robust_image if self.has(ext::image_robustness::NAME);
            subgroups if self.has(ext::subgroup_size_control::NAME);
            maintenance4 if self.has(khr::maintenance4::NAME);
            inline_block if self.has(ext::inline_uniform_block::NAME);
            dot_product if self.has(khr::shader_integer_dot_product::NAME);
            zero_shared if self.has(khr::zero_initialize_workgroup_memory::NAME);
            atomic_float if self.has(ext::shader_atomic_float::NAME);
            atomic_float2 if self.has(ext::shader_atomic_float2::NAME);
            clock if self.has(khr::shader_clock::NAME);
            matrices if self.has(khr::cooperative_matrix::NAME);
        }
        let result = with(&mut all);
        self.core = all.features;
        result
    }
}
