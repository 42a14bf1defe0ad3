//! The instance, the device and its queue.

use anyhow::{Context, Result};
use ash::{khr, vk};
use std::sync::Mutex;

pub struct Gpu {
    pub device: ash::Device,
    pub push: khr::push_descriptor::Device,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub family: u32,
    /// A spinning host would take a core from a device that is itself software.
    pub is_software: bool,
    /// With the number of its last submit.
    queue: Mutex<(vk::Queue, u64)>,
    timeline: vk::Semaphore,
    instance: ash::Instance,
    _entry: ash::Entry,
}

impl Gpu {
    pub fn open(name: &str) -> Result<Self> {
        // SAFETY: the system's loader is trusted.
        let entry = unsafe { ash::Entry::load()? };
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` is valid.
        let instance = unsafe { entry.create_instance(&info, None)? };
        // SAFETY: these only ask about the instance's own devices.
        let (physical, properties) = unsafe {
            (instance.enumerate_physical_devices()?.into_iter())
                .map(|physical| (physical, instance.get_physical_device_properties(physical)))
                .find(|(_, it)| it.device_name_as_c_str().is_ok_and(|it| it.to_str() == Ok(name)))
                .with_context(|| format!("ash finds no {name}"))?
        };
        // SAFETY: as above.
        let (families, memory) = unsafe {
            let families = instance.get_physical_device_queue_family_properties(physical);
            (families, instance.get_physical_device_memory_properties(physical))
        };
        // A compute-only family answers sooner.
        let family = (0..families.len())
            .filter(|&i| families[i].queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|&i| families[i].queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .context("no compute queue")? as u32;

        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let extensions = [khr::push_descriptor::NAME.as_ptr()];
        let mut features = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .buffer_device_address(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: `info` is valid; what the device lacks comes back as an error.
        let device = unsafe { instance.create_device(physical, &info, None)? };
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the queue and the feature were asked for above.
        let (queue, timeline) =
            unsafe { (device.get_device_queue(family, 0), device.create_semaphore(&info, None)?) };
        Ok(Self {
            push: khr::push_descriptor::Device::new(&instance, &device),
            is_software: properties.device_type == vk::PhysicalDeviceType::CPU,
            queue: Mutex::new((queue, 0)),
            device,
            memory,
            family,
            timeline,
            instance,
            _entry: entry,
        })
    }

    /// Gives the number to wait for.
    pub fn submit(&self, commands: &[vk::CommandBuffer]) -> Result<u64> {
        let mut guard = self.queue.lock().expect("a submit does not panic");
        let (queue, last) = &mut *guard;
        let (timeline, number) = ([self.timeline], [*last + 1]);
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&number);
        let info = vk::SubmitInfo::default()
            .command_buffers(commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        // SAFETY: the lock guards the queue, and callers pass finished command buffers.
        unsafe { self.device.queue_submit(*queue, &[info], vk::Fence::null())? };
        *last += 1;
        Ok(*last)
    }

    pub fn wait_for(&self, submit: u64) -> Result<()> {
        let (timeline, number) = ([self.timeline], [submit]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&number);
        // SAFETY: the semaphore is a live timeline.
        unsafe { self.device.wait_semaphores(&info, 60_000_000_000) }
            .context("the device does not answer")
    }

    pub fn wait_idle(&self) -> Result<()> {
        let last = self.queue.lock().expect("a submit does not panic").1;
        self.wait_for(last)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _ = self.wait_idle();
        // SAFETY: every other object holds this one, so they are all gone.
        unsafe {
            self.device.destroy_semaphore(self.timeline, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
