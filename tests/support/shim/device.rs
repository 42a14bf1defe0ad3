//! The description of a simulated device, and the queries that report it.

use std::ffi::{CStr, c_char};
use std::ptr::null_mut;

use ash::vk::{self, TaggedStructure};

use super::intercept::{self, Ptr, adopt, array, enumerate, find_in_chain};
use super::{Heap, LossReport, MemoryType};

/// How a simulated device differs from the real one. The default is no difference.
#[derive(Clone, Debug, Default)]
pub struct Device {
    pub kind: Option<vk::PhysicalDeviceType>,
    pub driver_id: Option<vk::DriverId>,
    pub driver_version: Option<u32>,
    /// Makes the loader one of Vulkan 1.2, whatever the driver is.
    pub old_loader: bool,
    /// Edits the properties and limits. They must not exceed what the real device can do.
    pub properties: Option<fn(&mut vk::PhysicalDeviceProperties, Chain)>,
    /// Takes features away.
    pub features: Option<fn(&mut vk::PhysicalDeviceFeatures, Chain)>,
    pub hidden_extensions: Vec<&'static CStr>,
    /// With heaps, the device also has `VK_EXT_memory_budget`, unless that is hidden.
    pub heaps: Vec<Heap>,
    /// Set these together with `heaps`.
    pub memory_types: Vec<MemoryType>,
    /// All their queues are one real queue, so a submit must not wait for a later one.
    pub queue_families: Vec<vk::QueueFamilyProperties>,
    /// Each batch runs only once something needs it, so that its queue is overtaken where it may be.
    pub defers_batches: bool,
    /// How the loss that `lose_next_batch` causes is reported.
    pub loss_report: LossReport,
    /// The driver keeps using a batch's objects after it signals the timeline, as MoltenVK's
    /// completion handlers do. Only `vkQueueWaitIdle`, or a query that waits, guarantees that they
    /// have ended.
    pub late_completion: bool,
    /// A kernel can reach past its binding, to the end of the buffer, as on MoltenVK.
    pub ignores_binding_ranges: bool,
    /// An array is sized by its specialization constant's default value, as before MoltenVK 1.3.0.
    pub ignores_constants_in_array_lengths: bool,
}

/// The `pNext` chain of a query for features or properties.
#[derive(Debug)]
pub struct Chain(Ptr);

impl Chain {
    /// Edits the struct of type `T`, if the library asked for one.
    pub fn edit<T: TaggedStructure>(&self, edit: impl FnOnce(&mut T)) {
        // SAFETY: a `Chain` is made only of the valid, writable chain of a query in progress.
        unsafe { find_in_chain::<T>(self.0).map(|found| edit(&mut *found)) };
    }
}

const BUDGET: &CStr = ash::ext::memory_budget::NAME;

impl Device {
    pub(super) fn lacks_function(&self, name: &str) -> bool {
        self.old_loader
            && matches!(name, "vkGetPhysicalDeviceToolProperties" | "vkCmdPipelineBarrier2")
    }

    fn edit_properties(&self, core: &mut vk::PhysicalDeviceProperties, chain: Chain) {
        core.device_type = self.kind.unwrap_or(core.device_type);
        core.driver_version = self.driver_version.unwrap_or(core.driver_version);
        if let Some(id) = self.driver_id {
            chain.edit(|it: &mut vk::PhysicalDeviceVulkan12Properties<'_>| it.driver_id = id);
            chain.edit(|it: &mut vk::PhysicalDeviceDriverProperties<'_>| it.driver_id = id);
        }
        if !self.heaps.is_empty() {
            core.limits.non_coherent_atom_size = super::memory::ATOM_BYTES;
        }
        self.properties.inspect(|edit| edit(core, chain));
    }

    fn edit_extensions(&self, list: &mut Vec<vk::ExtensionProperties>) {
        let is = |it: &vk::ExtensionProperties, name| it.extension_name_as_c_str() == Ok(name);
        if !self.heaps.is_empty() && !list.iter().any(|it| is(it, BUDGET)) {
            list.push(vk::ExtensionProperties::default().extension_name(BUDGET).unwrap());
        }
        list.retain(|it| !self.hidden_extensions.iter().any(|hidden| is(it, hidden)));
    }
}

intercept! {
    shim, real;

    fn vkEnumerateInstanceVersion(version: *mut u32) -> vk::Result = {
        let code = real(version);
        if shim.state().device.old_loader {
            *version = vk::API_VERSION_1_2;
        }
        code
    };

    fn vkGetPhysicalDeviceProperties(
        physical: vk::PhysicalDevice, core: &mut vk::PhysicalDeviceProperties
    ) = {
        real(physical, core);
        shim.state().device.edit_properties(core, Chain(std::ptr::null()));
    };

    fn vkGetPhysicalDeviceProperties2(
        physical: vk::PhysicalDevice, all: &mut vk::PhysicalDeviceProperties2<'_>
    ) = {
        real(physical, all);
        shim.state().device.edit_properties(&mut all.properties, Chain(all.p_next));
    };

    fn vkGetPhysicalDeviceFeatures(
        physical: vk::PhysicalDevice, core: &mut vk::PhysicalDeviceFeatures
    ) = {
        real(physical, core);
        shim.state().device.features.inspect(|edit| edit(core, Chain(std::ptr::null())));
    };

    fn vkGetPhysicalDeviceFeatures2(
        physical: vk::PhysicalDevice, all: &mut vk::PhysicalDeviceFeatures2<'_>
    ) = {
        real(physical, all);
        shim.state().device.features.inspect(|edit| edit(&mut all.features, Chain(all.p_next)));
    };

    fn vkEnumerateDeviceExtensionProperties(
        physical: vk::PhysicalDevice, layer: Ptr, count: &mut u32, list: *mut vk::ExtensionProperties
    ) -> vk::Result = {
        let mut offered = 0;
        _ = real(physical, layer, &mut offered, null_mut());
        let mut all = vec![vk::ExtensionProperties::default(); offered as usize];
        _ = real(physical, layer, &mut offered, all.as_mut_ptr());
        shim.state().device.edit_extensions(&mut all);
        enumerate(&all, count, list)
    };

    fn vkCreateDevice(
        physical: vk::PhysicalDevice, info: &vk::DeviceCreateInfo<'_>, allocator: Ptr,
        made: *mut vk::Device
    ) -> vk::Result = {
        let device = shim.state().device.clone();
        let mut extensions: Vec<*const c_char> = Vec::new();
        for &name in array(info.pp_enabled_extension_names, info.enabled_extension_count) {
            if device.hidden_extensions.contains(&CStr::from_ptr(name)) {
                return vk::Result::ERROR_EXTENSION_NOT_PRESENT;
            } else if device.heaps.is_empty() || CStr::from_ptr(name) != BUDGET {
                extensions.push(name);
            }
        }
        let asked = array(info.p_queue_create_infos, info.queue_create_info_count);
        let queues = shim.real_queues(physical, asked);
        let info = info.enabled_extension_names(&extensions).queue_create_infos(&queues);

        let mut memory = vk::PhysicalDeviceMemoryProperties::default();
        let query: vk::PFN_vkGetPhysicalDeviceMemoryProperties =
            intercept::real(&physical, "vkGetPhysicalDeviceMemoryProperties");
        query(physical, &mut memory);
        shim.state().memory.real_types = memory.memory_types_as_slice().to_vec();

        let code = real(physical, &info, allocator, made);
        if code == vk::Result::SUCCESS {
            adopt(&shim, &*made);
            shim.state().queue.device = *made;
        }
        shim.created("Device", code)
    };
}
