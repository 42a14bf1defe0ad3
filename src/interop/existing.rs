//! A context on a device that other code opened.

use std::ffi::CStr;
use std::fmt;

use ash::vk;

use crate::types::error::{Error, Result, refuse};
use crate::vulkan::{Abilities, Device, FeatureSet, Instance, Queue, process};
use crate::{Context, ContextBuilder};

/// An open device, for [`ContextBuilder::build_on`].
pub struct ExistingDevice<'a> {
    instance: &'a ash::Instance,
    api_version: u32,
    physical_device: vk::PhysicalDevice,
    device: &'a ash::Device,
    made_with: &'a vk::DeviceCreateInfo<'a>,
    queue: (u32, u32),
}

impl<'a> ExistingDevice<'a> {
    /// `api_version` is what the instance was made for, and `made_with` what the device was made
    /// with: the context uses only what that turned on. `queue` is a family and an index in it.
    pub fn new(
        instance: &'a ash::Instance,
        api_version: u32,
        physical_device: vk::PhysicalDevice,
        device: &'a ash::Device,
        made_with: &'a vk::DeviceCreateInfo<'a>,
        queue: (u32, u32),
    ) -> Self {
        Self { instance, api_version, physical_device, device, made_with, queue }
    }
}

impl fmt::Debug for ExistingDevice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExistingDevice")
            .field("device", &self.device.handle())
            .finish_non_exhaustive()
    }
}

impl ContextBuilder {
    /// Builds the context on an instance, a device and a queue that it does not destroy. The
    /// choice of device, validation, printing and debug names are then the instance's affair.
    ///
    /// # Safety
    /// `existing` is true. The instance and the device live until the context has closed, which
    /// a successful [`shutdown`](Context::shutdown) shows. Other code uses the queue only while no
    /// thread calls into the context or drops a handle of it.
    ///
    /// # Errors
    /// - [`Unsupported`](Error::Unsupported) below Vulkan 1.2, or without `robustBufferAccess`
    ///   and `timelineSemaphore`.
    /// - [`InvalidArgument`](Error::InvalidArgument) if the device has no such compute queue.
    #[track_caller]
    pub unsafe fn build_on(self, existing: ExistingDevice<'_>) -> Result<Context> {
        let ExistingDevice {
            instance,
            api_version,
            physical_device: physical,
            device,
            made_with,
            queue,
        } = existing;
        process::watch_fork();
        process::watch_exit();
        // SAFETY: the caller's promise.
        let (device, queue) = process::exclusively(|| unsafe {
            let version =
                api_version.min(instance.get_physical_device_properties(physical).api_version);
            let set = turned_on(made_with, version.min(vk::API_VERSION_1_3));
            if version < vk::API_VERSION_1_2
                || set.core.robust_buffer_access & set.v12.timeline_semaphore == vk::FALSE
            {
                return Err(Error::unsupported(
                    "a context needs Vulkan 1.2, and a device made with robustBufferAccess and \
                     timelineSemaphore turned on",
                ));
            }
            check_queue(
                &instance.get_physical_device_queue_family_properties(physical),
                made_with,
                queue,
            )?;
            let abilities = Abilities::new(instance, physical, &set, &self.settings.quirks);
            let (raw_queue, instance) = (
                device.get_device_queue(queue.0, queue.1),
                Instance::borrowed(instance.clone(), version),
            );
            let device = Device::new(
                instance,
                physical,
                device.clone(),
                queue.0,
                abilities,
                &self.settings,
                false,
            );
            Ok((device.clone(), Queue::new(device, raw_queue)?))
        })?;
        self.open(device, queue)
    }
}

/// # Safety
/// The list is valid for `count` items, if that is not zero.
unsafe fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
/// `info` is valid.
unsafe fn check_queue(
    families: &[vk::QueueFamilyProperties],
    info: &vk::DeviceCreateInfo<'_>,
    (family, index): (u32, u32),
) -> Result<()> {
    // SAFETY: the caller's promise.
    let made = unsafe { list(info.p_queue_create_infos, info.queue_create_info_count) };
    let exists = made.iter().any(|made| {
        made.queue_family_index == family && index < made.queue_count && made.flags.is_empty()
    });
    let computes = families
        .get(family as usize)
        .is_some_and(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE));
    if !(exists && computes) {
        refuse!("the device was made with no compute queue {index} of family {family}");
    }
    Ok(())
}

/// # Safety
/// `info` is valid.
unsafe fn turned_on(info: &vk::DeviceCreateInfo<'_>, version: u32) -> FeatureSet {
    let mut set = FeatureSet { version, ..FeatureSet::default() };
    // SAFETY: the caller's promise: each pointer is null or valid, and each struct of the chain is
    // of the type that it names.
    unsafe {
        let names = list(info.pp_enabled_extension_names, info.enabled_extension_count);
        set.extensions = names.iter().map(|&name| CStr::from_ptr(name).into()).collect();
        set.core = info.p_enabled_features.as_ref().copied().unwrap_or_default();
        let mut next = info.p_next.cast::<vk::BaseInStructure<'_>>();
        while let Some(link) = next.as_ref() {
            ash::match_in_struct!(match next {
                it @ vk::PhysicalDeviceFeatures2 => {
                    set.core = it.features
                }
                it @ vk::PhysicalDeviceVulkan11Features => {
                    set.v11 = *it
                }
                it @ vk::PhysicalDeviceVulkan12Features => {
                    set.v12 = *it
                }
                it @ vk::PhysicalDeviceVulkan13Features => {
                    set.sync2.synchronization2 = it.synchronization2;
                    set.robust_image.robust_image_access = it.robust_image_access;
                    set.subgroups.compute_full_subgroups = it.compute_full_subgroups;
                    set.dot_product.shader_integer_dot_product = it.shader_integer_dot_product;
                }
                it @ vk::PhysicalDeviceTimelineSemaphoreFeatures => {
                    set.v12.timeline_semaphore = it.timeline_semaphore
                }
                it @ vk::PhysicalDeviceBufferDeviceAddressFeatures => {
                    set.v12.buffer_device_address = it.buffer_device_address
                }
                it @ vk::PhysicalDeviceSynchronization2Features => {
                    set.sync2 = *it
                }
                it @ vk::PhysicalDeviceRobustness2FeaturesEXT => {
                    set.robust2 = *it
                }
                it @ vk::PhysicalDeviceImageRobustnessFeatures => {
                    set.robust_image = *it
                }
                it @ vk::PhysicalDeviceSubgroupSizeControlFeatures => {
                    set.subgroups = *it
                }
                it @ vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT => {
                    set.atomic_float = *it
                }
            });
            next = link.p_next;
        }
    }
    set
}
