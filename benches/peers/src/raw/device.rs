//! The instance, the device and its queues.

use anyhow::{Context, Result};
use ash::{khr, vk};
use std::sync::Mutex;

// The queues. A device may lack all but the first.
pub const COMPUTE: usize = 0;
pub const SECOND: usize = 1;
pub const UP: usize = 2;
pub const DOWN: usize = 3;

struct Queue {
    family: u32,
    /// With the number of its last submit.
    handle: Mutex<(vk::Queue, u64)>,
    timeline: vk::Semaphore,
}

pub struct Gpu {
    pub device: ash::Device,
    pub push: khr::push_descriptor::Device,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// A spinning host would take a core from a device that is itself software.
    pub is_software: bool,
    queues: [Option<Queue>; 4],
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

        let copy_engine = vk::QueueFlags::TRANSFER | vk::QueueFlags::SPARSE_BINDING;
        let copies = families.iter().position(|it| {
            it.queue_flags.contains(vk::QueueFlags::TRANSFER)
                && copy_engine.contains(it.queue_flags)
        });
        let used = [Some(family), copies.map(|family| family as u32)];
        let count = |family: u32| families[family as usize].queue_count.min(2);
        let queues = used.into_iter().flatten().map(|family| {
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0; 2][..count(family) as usize])
        });
        let queues: Vec<_> = queues.collect();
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
        let mut queues = [const { None }; 4];
        for (at, queue) in queues.iter_mut().enumerate() {
            let index = at as u32 % 2;
            let Some(family) = used[at / 2].filter(|&family| index < count(family)) else {
                continue;
            };
            // SAFETY: the queue and the feature were asked for above.
            let (handle, timeline) = unsafe {
                (device.get_device_queue(family, index), device.create_semaphore(&info, None)?)
            };
            *queue = Some(Queue { family, handle: Mutex::new((handle, 0)), timeline });
        }
        Ok(Self {
            push: khr::push_descriptor::Device::new(&instance, &device),
            is_software: properties.device_type == vk::PhysicalDeviceType::CPU,
            queues,
            device,
            memory,
            instance,
            _entry: entry,
        })
    }

    pub fn has_queue(&self, queue: usize) -> bool {
        self.queues[queue].is_some()
    }

    fn queue(&self, queue: usize) -> &Queue {
        self.queues[queue].as_ref().expect("a row asks for its queues first")
    }

    pub fn family_of(&self, queue: usize) -> u32 {
        self.queue(queue).family
    }

    /// Gives the number to wait for.
    pub fn submit(&self, commands: &[vk::CommandBuffer]) -> Result<u64> {
        self.submit_to(COMPUTE, None, commands)
    }

    /// Only a wait for a later submit waits for this one.
    pub fn submit_unsignalled(&self, commands: &[vk::CommandBuffer]) -> Result<()> {
        let guard = self.queue(COMPUTE).handle.lock().expect("a submit does not panic");
        let info = vk::SubmitInfo::default().command_buffers(commands);
        // SAFETY: the lock guards the queue, and callers pass finished command buffers.
        Ok(unsafe { self.device.queue_submit(guard.0, &[info], vk::Fence::null()) }?)
    }

    /// `after` is a queue and the number of one of its submits.
    pub fn submit_to(
        &self,
        queue: usize,
        after: Option<(usize, u64)>,
        commands: &[vk::CommandBuffer],
    ) -> Result<u64> {
        let Queue { handle, timeline, .. } = self.queue(queue);
        let mut guard = handle.lock().expect("a submit does not panic");
        let (queue, last) = &mut *guard;
        let (timeline, number) = ([*timeline], [*last + 1]);
        let (waits, waited) =
            after.map(|(queue, number)| (self.queue(queue).timeline, number)).unzip();
        let stages = after.map(|_| vk::PipelineStageFlags::ALL_COMMANDS);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(waited.as_slice())
            .signal_semaphore_values(&number);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(waits.as_slice())
            .wait_dst_stage_mask(stages.as_slice())
            .command_buffers(commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        // SAFETY: the lock guards the queue, and callers pass finished command buffers.
        unsafe { self.device.queue_submit(*queue, &[info], vk::Fence::null())? };
        *last += 1;
        Ok(*last)
    }

    pub fn wait_for(&self, submit: u64) -> Result<()> {
        self.wait_on(COMPUTE, submit)
    }

    pub fn wait_on(&self, queue: usize, submit: u64) -> Result<()> {
        let (timeline, number) = ([self.queue(queue).timeline], [submit]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&number);
        // SAFETY: the semaphore is a live timeline.
        unsafe { self.device.wait_semaphores(&info, 60_000_000_000) }
            .context("the device does not answer")
    }

    pub fn wait_idle(&self) -> Result<()> {
        (0..4).filter(|&queue| self.has_queue(queue)).try_for_each(|queue| {
            let last = self.queue(queue).handle.lock().expect("a submit does not panic").1;
            self.wait_on(queue, last)
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _ = self.wait_idle();
        // SAFETY: every other object holds this one, so they are all gone.
        unsafe {
            for queue in self.queues.iter().flatten() {
                self.device.destroy_semaphore(queue.timeline, None);
            }
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
