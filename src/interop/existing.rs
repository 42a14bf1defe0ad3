//! A context on a device that other code opened.

use std::fmt;

use ash::vk;

use super::enabled::enabled_features;
use crate::types::error::{Error, Result, refuse};
use crate::vulkan::{Abilities, Device, Families, Family, Instance, Queue, process};
use crate::{Context, ContextBuilder};

/// An open device, for [`ContextBuilder::build_on`].
pub struct ExistingDevice<'a> {
    entry: Option<&'a ash::Entry>,
    instance: &'a ash::Instance,
    api_version: u32,
    physical_device: vk::PhysicalDevice,
    device: &'a ash::Device,
    made_with: &'a vk::DeviceCreateInfo<'a>,
    queue: (u32, u32),
}

impl<'a> ExistingDevice<'a> {
    /// Describes a device. `api_version` is the Vulkan version that the instance was created for.
    /// `made_with` is the create info of the device: the context uses only the features and
    /// extensions that it enabled. `queue` is a queue family and a queue index within that family.
    pub fn new(
        instance: &'a ash::Instance,
        api_version: u32,
        physical_device: vk::PhysicalDevice,
        device: &'a ash::Device,
        made_with: &'a vk::DeviceCreateInfo<'a>,
        queue: (u32, u32),
    ) -> Self {
        Self { entry: None, instance, api_version, physical_device, device, made_with, queue }
    }

    /// Gives the loader that the instance was created from. The context needs it to query the
    /// shapes of cooperative matrices, and reports no shapes without it.
    pub fn with_entry(self, entry: &'a ash::Entry) -> Self {
        Self { entry: Some(entry), ..self }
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
    /// Builds the context on an existing instance, device and queue, and never destroys them. The
    /// builder's settings for the choice of device, validation, shader printing and debug names
    /// have no effect, because the code that created the instance decides those.
    ///
    /// # Safety
    /// `existing` must describe the instance, the device and the queue accurately. The instance and
    /// the device must stay alive until the context has closed; a successful
    /// [`shutdown`](Context::shutdown) guarantees that it has. Other code must not use the queue
    /// while any thread is calling into the context or dropping one of its buffers or other
    /// handles.
    ///
    /// # Errors
    /// - [`Unsupported`](Error::Unsupported) below Vulkan 1.2, or without `robustBufferAccess`
    ///   and `timelineSemaphore`.
    /// - [`InvalidArgument`](Error::InvalidArgument) if the device has no such compute queue.
    #[track_caller]
    pub unsafe fn build_on(self, existing: ExistingDevice<'_>) -> Result<Context> {
        let ExistingDevice {
            entry,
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
        let (device, queues) = process::exclusively(|| unsafe {
            let version =
                api_version.min(instance.get_physical_device_properties(physical).api_version);
            let mut set = enabled_features(made_with, version.min(vk::API_VERSION_1_3));
            if version < vk::API_VERSION_1_2
                || set.core.robust_buffer_access & set.v12.timeline_semaphore == vk::FALSE
            {
                return Err(Error::unsupported(
                    "a context needs Vulkan 1.2, and a device made with robustBufferAccess and \
                     timelineSemaphore turned on",
                ));
            }
            let offered = instance.get_physical_device_queue_family_properties(physical);
            check_queue(&offered, made_with, queue)?;
            let can_bind =
                offered[queue.0 as usize].queue_flags.contains(vk::QueueFlags::SPARSE_BINDING);
            set.core.sparse_binding &= u32::from(can_bind);
            let families = Families {
                compute: Family { index: queue.0, count: 1 },
                transfer: Family::default(),
                sparse: can_bind.then_some(queue),
            };
            let abilities = Abilities::new(entry, instance, physical, &set, &self.settings);
            let (instance, raw) = (Instance::borrowed(instance.clone(), version), device.clone());
            let device =
                Device::new(instance, physical, raw, families, abilities, &self.settings, false);
            Queue::take_all(&device, [queue].into_iter()).map(|queues| (device, queues))
        })?;
        self.open(device, queues)
    }
}

/// # Safety
/// Unless `count` is zero, `first` must point to `count` valid items that live for `'a`.
pub(super) unsafe fn list<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// # Safety
/// `info` must be valid, as for `vkCreateDevice`.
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
