//! What a device offers, what of that is turned on, and what the library may therefore use.

use std::ffi::{CStr, CString};

use ash::{ext, khr, vk};

use super::capabilities;
use crate::types::info::{DeviceInfo, DeviceKind, Features, Limits};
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
    pub dot_product: vk::PhysicalDeviceShaderIntegerDotProductFeatures<'static>,
    pub zero_shared: vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures<'static>,
    pub atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
}

/// Extensions that Vulkan 1.3 took in.
const PROMOTED: [&CStr; 7] = [
    khr::synchronization2::NAME,
    ext::image_robustness::NAME,
    ext::subgroup_size_control::NAME,
    khr::maintenance4::NAME,
    khr::shader_integer_dot_product::NAME,
    khr::zero_initialize_workgroup_memory::NAME,
    khr::shader_non_semantic_info::NAME,
];

impl FeatureSet {
    /// All that a Vulkan 1.2 device offers and the library or a kernel could use.
    ///
    /// # Safety
    /// `physical` belongs to `instance`.
    pub unsafe fn wanted(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
        offered: &[vk::ExtensionProperties],
        quirks: &Quirks,
    ) -> Self {
        let interop = cfg!(feature = "interop");
        let optional = [
            (khr::push_descriptor::NAME, !quirks.no_push_descriptors),
            (ext::robustness2::NAME, !quirks.no_robustness2),
            (ext::memory_budget::NAME, !quirks.no_budget),
            (ext::shader_atomic_float::NAME, true),
            (khr::portability_subset::NAME, true),
            (khr::external_memory_fd::NAME, interop),
            (ext::external_memory_host::NAME, interop),
        ];
        let promoted = PROMOTED.map(|name| (name, version < vk::API_VERSION_1_3));
        let is_offered = |name| offered.iter().any(|e| e.extension_name_as_c_str() == Ok(name));
        let extensions = optional.into_iter().chain(promoted);
        let extensions = extensions.filter(|&(name, on)| on && is_offered(name));
        let extensions = extensions.map(|(name, _)| name.into()).collect();
        let mut set = Self { extensions, version, ..Self::default() };
        // SAFETY: the caller's promise, and the chain holds only structs that the device knows.
        set.chained(|all| unsafe { instance.get_physical_device_features2(physical, all) });

        set.core.sparse_binding = vk::FALSE;
        set.sync2.synchronization2 &= u32::from(!quirks.no_sync2);
        let v12 = &mut set.v12;
        v12.buffer_device_address &= u32::from(interop);
        v12.buffer_device_address_capture_replay = vk::FALSE;
        v12.buffer_device_address_multi_device = vk::FALSE;
        // With the model on and this off, the scope that plain GLSL's atomics use is illegal.
        v12.vulkan_memory_model &= v12.vulkan_memory_model_device_scope;
        // Robust access and updates after binding exclude each other on some devices.
        v12.descriptor_binding_uniform_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_storage_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_uniform_texel_buffer_update_after_bind = vk::FALSE;
        v12.descriptor_binding_storage_texel_buffer_update_after_bind = vk::FALSE;
        set.v11.protected_memory = vk::FALSE;
        set
    }

    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
            || (self.version >= vk::API_VERSION_1_3 && PROMOTED.contains(&extension))
    }

    /// Lends the structs that apply as one chain, to be filled in or read.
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
            dot_product if self.has(khr::shader_integer_dot_product::NAME);
            zero_shared if self.has(khr::zero_initialize_workgroup_memory::NAME);
            atomic_float if self.has(ext::shader_atomic_float::NAME);
        }
        let result = with(&mut all);
        self.core = all.features;
        result
    }
}

/// What the library may count on, on one open device.
#[derive(Debug)]
pub struct Abilities {
    pub info: DeviceInfo,
    pub version: u32,
    /// The most descriptors that can be pushed; 0 without push descriptors.
    pub push_descriptors: u32,
    pub sync2: bool,
    /// A kernel's stray access stays within its binding, rounded up to four bytes.
    pub exact_bounds: bool,
    pub null_descriptors: bool,
    pub robust_images: bool,
    pub budget: bool,
    pub texel_alignment: u64,
    pub most_allocations: u32,
    pub most_resources: u32,
    /// Nanoseconds a timestamp tick.
    pub tick: f32,
    #[cfg_attr(not(feature = "interop"), allow(dead_code))]
    pub host_import_alignment: u64,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// Changes whenever a cached pipeline would be stale.
    pub cache_key: Vec<u8>,
    /// The device's UUID, then the driver's. Memory can be shared where both are equal.
    #[cfg_attr(not(all(feature = "interop", unix)), allow(dead_code))]
    pub uuids: [[u8; 16]; 2],
    /// The SPIR-V capabilities that a kernel may declare, and the names of the others known.
    pub capabilities: Vec<capabilities::Row>,
    pub non_semantic_info: bool,
}

impl Abilities {
    /// # Safety
    /// `physical` belongs to `instance`, and supports what `set` holds.
    pub unsafe fn new(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        set: &FeatureSet,
        quirks: &Quirks,
    ) -> Self {
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut push = vk::PhysicalDevicePushDescriptorPropertiesKHR::default();
        let mut maintenance4 =
            vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
        let mut host = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceProperties2::default();
        if set.version >= vk::API_VERSION_1_2 {
            all = all.push_next(&mut v11).push_next(&mut v12);
        }
        if set.has(khr::push_descriptor::NAME) {
            all = all.push_next(&mut push);
        }
        if set.has(khr::maintenance4::NAME) {
            all = all.push_next(&mut maintenance4);
        }
        if set.has(ext::external_memory_host::NAME) {
            all = all.push_next(&mut host);
        }
        // SAFETY: the caller's promise, and the chain holds only structs that the device knows.
        let memory = unsafe {
            instance.get_physical_device_properties2(physical, &mut all);
            instance.get_physical_device_memory_properties(physical)
        };
        let properties = all.properties;
        let raw = &properties.limits;

        // A little under the largest allocation, since a buffer may need more than its size.
        let largest = v11.max_memory_allocation_size.min(maintenance4.max_buffer_size);
        let buffer_bytes = largest.min(isize::MAX as u64) & !0xffff;
        let mut limits = Limits {
            buffer_bytes,
            binding_bytes: u64::from(raw.max_storage_buffer_range).min(buffer_bytes),
            // Vulkan leaves it to the caller that a vector in a block is aligned.
            binding_alignment: raw.min_storage_buffer_offset_alignment.max(16),
            groups: raw.max_compute_work_group_count,
            group_size: raw.max_compute_work_group_size,
            group_invocations: raw.max_compute_work_group_invocations,
            shared_bytes: raw.max_compute_shared_memory_size,
            push_bytes: raw.max_push_constants_size,
            uniform_bytes: raw.max_uniform_buffer_range,
            kernel_buffers: raw
                .max_per_stage_descriptor_storage_buffers
                .min(raw.max_descriptor_set_storage_buffers),
            kernel_uniforms: raw
                .max_per_stage_descriptor_uniform_buffers
                .min(raw.max_descriptor_set_uniform_buffers),
            kernel_samplers: raw
                .max_per_stage_descriptor_samplers
                .min(raw.max_per_stage_descriptor_sampled_images),
            kernel_images: raw
                .max_per_stage_descriptor_storage_images
                .min(raw.max_descriptor_set_storage_images),
            texel_elements: raw.max_texel_buffer_elements,
            subgroup_size: v11.subgroup_size,
            texture_1d: raw.max_image_dimension1_d,
            texture_2d: raw.max_image_dimension2_d,
            texture_3d: raw.max_image_dimension3_d,
            texture_layers: raw.max_image_array_layers,
        };
        let operations = v11.subgroup_supported_operations;
        let full_subgroups = set.subgroups.compute_full_subgroups == vk::TRUE;
        let mut features = features(set, operations, full_subgroups);
        quirks.limits.inspect(|lower| lower(&mut limits));
        quirks.features.inspect(|take_away| take_away(&mut features));

        let text = |text: Result<&CStr, _>| text.unwrap_or_default().to_string_lossy().into_owned();
        let local = |heap: &&vk::MemoryHeap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
        let heaps = memory.memory_heaps_as_slice().iter().filter(local);
        let api = properties.api_version;
        let ids = [properties.vendor_id, properties.device_id, properties.driver_version];
        Self {
            info: DeviceInfo {
                name: text(properties.device_name_as_c_str()),
                kind: kind(properties.device_type),
                driver: format!(
                    "{} {}",
                    text(v12.driver_name_as_c_str()),
                    text(v12.driver_info_as_c_str())
                ),
                vulkan: (vk::api_version_major(api), vk::api_version_minor(api)),
                memory_bytes: heaps.map(|heap| heap.size).max().unwrap_or(0),
                limits,
                features,
            },
            version: set.version,
            push_descriptors: push.max_push_descriptors,
            sync2: set.sync2.synchronization2 == vk::TRUE,
            exact_bounds: set.robust2.robust_buffer_access2 == vk::TRUE,
            null_descriptors: set.robust2.null_descriptor == vk::TRUE,
            robust_images: set.robust2.robust_image_access2 | set.robust_image.robust_image_access
                == vk::TRUE,
            budget: set.has(ext::memory_budget::NAME),
            texel_alignment: raw.min_texel_buffer_offset_alignment.max(limits.binding_alignment),
            most_allocations: raw.max_memory_allocation_count,
            most_resources: raw.max_per_stage_resources.min(v11.max_per_set_descriptors),
            tick: raw.timestamp_period,
            host_import_alignment: host.min_imported_host_pointer_alignment,
            memory,
            cache_key: [bytemuck::bytes_of(&ids), &properties.pipeline_cache_uuid].concat(),
            uuids: [v11.device_uuid, v11.driver_uuid],
            capabilities: capabilities::table(set, &features, operations, &v12),
            non_semantic_info: set.has(khr::shader_non_semantic_info::NAME),
        }
    }
}

fn kind(raw: vk::PhysicalDeviceType) -> DeviceKind {
    match raw {
        vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::Discrete,
        vk::PhysicalDeviceType::INTEGRATED_GPU => DeviceKind::Integrated,
        vk::PhysicalDeviceType::VIRTUAL_GPU => DeviceKind::Virtual,
        vk::PhysicalDeviceType::CPU => DeviceKind::Software,
        _ => DeviceKind::Other,
    }
}

fn features(
    set: &FeatureSet,
    subgroups: vk::SubgroupFeatureFlags,
    full_subgroups: bool,
) -> Features {
    use vk::SubgroupFeatureFlags as Subgroup;
    let all = |flags: &[vk::Bool32]| flags.iter().all(|&flag| flag == vk::TRUE);
    let FeatureSet { core, v11, v12, atomic_float: float, .. } = set;
    let interop = cfg!(feature = "interop");
    Features {
        f16: all(&[v12.shader_float16, v11.storage_buffer16_bit_access]),
        f64: all(&[core.shader_float64]),
        i8: all(&[v12.shader_int8, v12.storage_buffer8_bit_access]),
        i16: all(&[core.shader_int16, v11.storage_buffer16_bit_access]),
        i64: all(&[core.shader_int64]),
        i64_atomics: all(&[v12.shader_buffer_int64_atomics, v12.shader_shared_int64_atomics]),
        f32_atomic_add: all(&[
            float.shader_buffer_float32_atomic_add,
            float.shader_shared_float32_atomic_add,
        ]),
        subgroup_arithmetic: subgroups.contains(Subgroup::ARITHMETIC),
        subgroup_ballot: subgroups.contains(Subgroup::BALLOT),
        subgroup_shuffle: subgroups.contains(Subgroup::SHUFFLE | Subgroup::SHUFFLE_RELATIVE),
        full_subgroups,
        memory_model: all(&[v12.vulkan_memory_model]),
        device_addresses: interop && all(&[v12.buffer_device_address]),
        host_import: interop && set.has(ext::external_memory_host::NAME),
        fd_memory: interop && cfg!(unix) && set.has(khr::external_memory_fd::NAME),
    }
}
