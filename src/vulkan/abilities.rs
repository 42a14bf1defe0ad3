//! What the library can rely on for one device: its limits, its features and its known faults.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use super::capabilities::SpirvSupport;
use super::{FeatureSet, matrices};
use crate::types::info::{DeviceInfo, DeviceKind, Features, Limits};
use crate::types::settings::{Quirks, Settings};

#[derive(Debug)]
pub struct Abilities {
    pub info: DeviceInfo,
    pub version: u32,
    pub driver: vk::DriverId,
    /// The most descriptors that can be pushed; 0 without push descriptors.
    pub push_descriptors: u32,
    pub sync2: bool,
    /// Whether an out-of-bounds access stays within its binding, rounded up to four bytes.
    pub exact_bounds: bool,
    pub null_descriptors: bool,
    pub workarounds: Workarounds,
    /// Whether checked mode is on.
    pub checks_access: bool,
    /// Whether kernels may print. The layer keeps one buffer of text for each encoded dispatch.
    pub prints: bool,
    /// Whether a copy is known to write each byte of its destination once, with its final value.
    /// Vulkan says nothing of what the host sees before the copy has ended.
    pub copies_write_once: bool,
    pub budget: bool,
    pub texel_alignment: u64,
    /// The largest buffer or image that fits one allocation. A larger buffer is sparse.
    pub allocation_bytes: u64,
    /// Whether the host can reset queries, which a transfer queue cannot do itself.
    pub host_query_reset: bool,
    pub most_allocations: u32,
    pub most_resources: u32,
    /// The nanoseconds in one timestamp tick.
    pub tick: f32,
    #[cfg_attr(not(feature = "interop"), allow(dead_code))]
    pub host_import_alignment: u64,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// Changes whenever a cached pipeline would be stale.
    pub cache_key: Vec<u8>,
    /// The device's UUID, then the driver's. Memory can be shared where both are equal.
    #[cfg_attr(not(all(feature = "interop", unix)), allow(dead_code))]
    pub uuids: [[u8; 16]; 2],
    pub spirv: SpirvSupport,
    /// Whether a pipeline can ask for a subgroup size.
    pub subgroup_size_control: bool,
    /// The most subgroups in a workgroup, for a pipeline that requires a subgroup size.
    pub most_subgroups: u32,
    /// The least and the greatest texel offset of a gather.
    pub gather_offsets: (i64, i64),
}

/// What the library does differently, to work around a driver's faults or costs.
#[derive(Clone, Copy, Debug)]
pub struct Workarounds {
    pub guard_buffers: bool,
    pub guard_images: bool,
    /// Whether to replace array lengths that are specialization constants with plain constants.
    pub freeze_array_lengths: bool,
    /// Whether push constants go into the descriptor set, as an inline uniform block.
    pub inline_push_constants: bool,
    /// A kernel does the copies within device memory that are at least this large.
    pub kernel_copy_bytes: u64,
    /// Whether the exit of the process waits for submitted work.
    pub finish_before_exit: bool,
}

impl Workarounds {
    fn new(driver: vk::DriverId, set: &FeatureSet, quirks: &Quirks) -> Self {
        // MoltenVK reports robust access but adds no checks. Before 1.3.0 it also sizes an array by
        // the default value of its specialization constant. That workaround costs nothing, so every
        // version gets it.
        let is_moltenvk = driver == vk::DriverId::MOLTENVK;
        // SwiftShader does not check atomics on buffers, and a stray one crashes the process.
        let is_swiftshader = driver == vk::DriverId::GOOGLE_SWIFTSHADER;
        let robust_images = set.robust2.robust_image_access2 | set.robust_image.robust_image_access;
        // On NVIDIA's GPUs, a dispatch that reads both descriptors and push constants takes 0.3 µs
        // longer than one that reads either alone. That is an eighth of a small dispatch.
        let is_nvidia = driver == vk::DriverId::NVIDIA_PROPRIETARY;
        let can_inline =
            set.inline_block.inline_uniform_block & set.v12.uniform_buffer_standard_layout;
        Self {
            inline_push_constants: can_inline == vk::TRUE
                && quirks.inline_push_constants.unwrap_or(is_nvidia),
            kernel_copy_bytes: quirks.kernel_copy_bytes.unwrap_or(if is_nvidia {
                8 << 20
            } else {
                u64::MAX
            }),
            finish_before_exit: is_swiftshader || quirks.finish_before_exit,
            guard_buffers: is_moltenvk || is_swiftshader,
            guard_images: is_moltenvk || is_swiftshader || robust_images == vk::FALSE,
            freeze_array_lengths: is_moltenvk,
        }
    }
}

impl Abilities {
    /// Queries the device. Without `entry`, it reports no shapes of cooperative matrices.
    ///
    /// # Safety
    /// `instance` must come from `entry`. `physical` must belong to `instance`, and must support
    /// everything in `set`.
    pub unsafe fn new(
        entry: Option<&ash::Entry>,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        set: &FeatureSet,
        settings: &Settings,
    ) -> Self {
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut matrices = vk::PhysicalDeviceCooperativeMatrixPropertiesKHR::default();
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
        if set.has(ext::subgroup_size_control::NAME) {
            all = all.push_next(&mut sizes);
        }
        if set.has(khr::cooperative_matrix::NAME) {
            all = all.push_next(&mut matrices);
        }
        // SAFETY: the caller's promise, and the chain holds only structs that the device knows.
        let memory = unsafe {
            instance.get_physical_device_properties2(physical, &mut all);
            instance.get_physical_device_memory_properties(physical)
        };
        let properties = all.properties;
        let (raw, compute) = (&properties.limits, vk::ShaderStageFlags::COMPUTE);
        let subgroup_size_control = set.subgroups.subgroup_size_control == vk::TRUE
            && sizes.required_subgroup_size_stages.contains(compute);
        if !subgroup_size_control {
            (sizes.min_subgroup_size, sizes.max_subgroup_size) =
                (v11.subgroup_size, v11.subgroup_size);
        }
        let has_matrices = set.matrices.cooperative_matrix & set.v12.vulkan_memory_model
            == vk::TRUE
            && matrices.cooperative_matrix_supported_stages.contains(compute);
        let mut shapes = match entry {
            // SAFETY: the caller's promise, and the device has the extension.
            Some(entry) if has_matrices => unsafe { matrices::shapes(entry, instance, physical) },
            _ => Vec::new(),
        };

        // SwiftShader refuses an allocation of the largest size that it reports.
        if v12.driver_id == vk::DriverId::GOOGLE_SWIFTSHADER {
            v11.max_memory_allocation_size = v11.max_memory_allocation_size.saturating_sub(1);
        }
        // A little under the largest allocation, since a buffer may need more memory than its size.
        let largest = v11.max_memory_allocation_size.min(maintenance4.max_buffer_size);
        let round = |bytes: u64| bytes.min(isize::MAX as u64) & !0xffff;
        let allocation_bytes =
            round(largest.min(settings.quirks.allocation_bytes.unwrap_or(largest)));
        let local = |heap: &&vk::MemoryHeap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL);
        let heaps = memory.memory_heaps_as_slice().iter().filter(local);
        let memory_bytes = heaps.map(|heap| heap.size).max().unwrap_or(0);
        // Without maintenance4, nothing says how large a sparse buffer may be.
        let sparse_bytes =
            match set.core.sparse_binding == vk::TRUE && set.has(khr::maintenance4::NAME) {
                true => memory_bytes
                    .min(maintenance4.max_buffer_size)
                    .min(raw.sparse_address_space_size),
                false => 0,
            };
        let buffer_bytes = allocation_bytes.max(round(sparse_bytes));
        let mut limits = Limits {
            buffer_bytes,
            binding_bytes: u64::from(raw.max_storage_buffer_range)
                .min(round(largest))
                .min(buffer_bytes),
            // At least 16, because Vulkan requires the application to keep a block's vectors
            // aligned.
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
            min_subgroup_size: sizes.min_subgroup_size,
            max_subgroup_size: sizes.max_subgroup_size,
            texture_1d: raw.max_image_dimension1_d,
            texture_2d: raw.max_image_dimension2_d,
            texture_3d: raw.max_image_dimension3_d,
            texture_layers: raw.max_image_array_layers,
        };
        let operations = v11.subgroup_supported_operations;
        let mut features = features(set, operations, !shapes.is_empty());
        // SAFETY: the caller's promise, and the extension is there.
        features.host_import = features.host_import && unsafe { imports_host(instance, physical) };
        settings.quirks.limits.inspect(|lower| lower(&mut limits));
        settings.quirks.features.inspect(|take_away| take_away(&mut features));
        shapes.retain(|_| features.cooperative_matrix);
        // Checked mode binds a buffer of its own to every kernel.
        let reserved = u32::from(settings.check_access);
        limits.kernel_buffers = limits.kernel_buffers.saturating_sub(reserved);
        let most_resources = raw.max_per_stage_resources.min(v11.max_per_set_descriptors);
        let workarounds = Workarounds::new(v12.driver_id, set, &settings.quirks);

        let text = |text: Result<&CStr, _>| text.unwrap_or_default().to_string_lossy().into_owned();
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
                memory_bytes,
                limits,
                features,
                cooperative_matrices: shapes,
            },
            version: set.version,
            driver: v12.driver_id,
            push_descriptors: push.max_push_descriptors,
            sync2: set.sync2.synchronization2 == vk::TRUE,
            exact_bounds: set.robust2.robust_buffer_access2 == vk::TRUE
                || workarounds.guard_buffers,
            null_descriptors: set.robust2.null_descriptor == vk::TRUE,
            workarounds,
            checks_access: settings.check_access,
            prints: settings.printf,
            copies_write_once: v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY
                || settings.quirks.reads_on_arrival,
            budget: set.has(ext::memory_budget::NAME),
            texel_alignment: raw.min_texel_buffer_offset_alignment.max(limits.binding_alignment),
            allocation_bytes: allocation_bytes.min(limits.buffer_bytes),
            host_query_reset: set.v12.host_query_reset == vk::TRUE,
            most_allocations: raw.max_memory_allocation_count,
            most_resources: most_resources.saturating_sub(reserved),
            tick: raw.timestamp_period,
            host_import_alignment: host.min_imported_host_pointer_alignment,
            memory,
            cache_key: [bytemuck::bytes_of(&ids), &properties.pipeline_cache_uuid].concat(),
            uuids: [v11.device_uuid, v11.driver_uuid],
            spirv: SpirvSupport::new(set, &features, operations, &v12),
            subgroup_size_control,
            most_subgroups: sizes.max_compute_workgroup_subgroups,
            gather_offsets: (
                raw.min_texel_gather_offset.into(),
                raw.max_texel_gather_offset.into(),
            ),
        }
    }
}

/// Whether a storage buffer can import host memory. SwiftShader has the extension, but reports that
/// no buffer can.
///
/// # Safety
/// `physical` must belong to `instance`, and must support `VK_EXT_external_memory_host`.
unsafe fn imports_host(instance: &ash::Instance, physical: vk::PhysicalDevice) -> bool {
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER)
        .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
    let mut answer = vk::ExternalBufferProperties::default();
    // SAFETY: the caller's promise.
    unsafe {
        instance.get_physical_device_external_buffer_properties(physical, &info, &mut answer)
    };
    let can = answer.external_memory_properties.external_memory_features;
    can.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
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
    cooperative_matrix: bool,
) -> Features {
    use vk::SubgroupFeatureFlags as Subgroup;
    let all = |flags: &[vk::Bool32]| flags.iter().all(|&flag| flag == vk::TRUE);
    let FeatureSet { core, v11, v12, atomic_float: float, atomic_float2: float2, .. } = set;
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
        full_subgroups: all(&[set.subgroups.compute_full_subgroups]),
        f32_atomic_min_max: all(&[
            float2.shader_buffer_float32_atomic_min_max,
            float2.shader_shared_float32_atomic_min_max,
        ]),
        shader_clock: all(&[set.clock.shader_subgroup_clock]),
        cooperative_matrix,
        memory_model: all(&[v12.vulkan_memory_model]),
        device_addresses: interop && all(&[v12.buffer_device_address]),
        host_import: interop && set.has(ext::external_memory_host::NAME),
        fd_memory: interop && cfg!(unix) && set.has(khr::external_memory_fd::NAME),
    }
}
