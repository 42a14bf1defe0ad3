//! Simulated queue families. All of their queues map to one real queue.

use std::ptr::null_mut;

use ash::vk;

use super::intercept::{self, Ptr, array, enumerate};
use super::{Shim, State};

impl Shim {
    /// Translates the library's request for simulated queues into a request for the real one.
    ///
    /// # Safety
    /// `physical` must be a valid handle.
    pub unsafe fn real_queues<'a>(
        &self,
        physical: vk::PhysicalDevice,
        asked: &[vk::DeviceQueueCreateInfo<'a>],
    ) -> Vec<vk::DeviceQueueCreateInfo<'a>> {
        let mut state = self.state();
        if state.device.queue_families.is_empty() {
            return asked.to_vec();
        }
        for queues in asked {
            state.check_queue(queues.queue_family_index, queues.queue_count - 1);
        }
        drop(state);
        let (mut count, mut families) = (0, Vec::new());
        // SAFETY: the caller's promise, and the list has room for `count`.
        unsafe {
            let list: vk::PFN_vkGetPhysicalDeviceQueueFamilyProperties =
                intercept::real(&physical, "vkGetPhysicalDeviceQueueFamilyProperties");
            list(physical, &mut count, null_mut());
            families.resize(count as usize, vk::QueueFamilyProperties::default());
            list(physical, &mut count, families.as_mut_ptr());
        }
        let computes =
            families.iter().position(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let family = computes.unwrap_or(0) as u32;
        self.state().real_family = family;
        vec![
            vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0]),
        ]
    }
}

impl State {
    fn simulates_families(&self) -> bool {
        !self.device.queue_families.is_empty()
    }

    fn check_queue(&mut self, family: u32, index: u32) {
        if self.device.queue_families.get(family as usize).is_none_or(|it| index >= it.queue_count)
        {
            self.violations.push(format!("there is no queue {index} in family {family}"));
        }
    }

    /// Turns a simulated family into the real one. Special values stay as they are.
    fn translate(&self, family: &mut u32) {
        if (*family as usize) < self.device.queue_families.len() {
            *family = self.real_family;
        }
    }
}

/// A copy of some barriers, with real queue families.
macro_rules! translated {
    ($shim:ident, $first:expr, $count:expr) => {{
        let (state, mut barriers) = ($shim.state(), array($first, $count).to_vec());
        for barrier in &mut barriers {
            state.translate(&mut barrier.src_queue_family_index);
            state.translate(&mut barrier.dst_queue_family_index);
        }
        barriers
    }};
}

intercept! {
    shim, real;

    fn vkGetPhysicalDeviceQueueFamilyProperties(
        physical: vk::PhysicalDevice, count: &mut u32, list: *mut vk::QueueFamilyProperties
    ) = {
        // The validation layer expects this call before a queue is asked for.
        real(physical, &mut 0, null_mut());
        let families = shim.state().device.queue_families.clone();
        match families.is_empty() {
            true => real(physical, count, list),
            false => _ = enumerate(&families, count, list),
        }
    };

    fn vkGetDeviceQueue(device: vk::Device, family: u32, index: u32, queue: Ptr) = {
        let mut state = shim.state();
        state.commands.trace(|trace| trace.queues.push((family, index)));
        if state.simulates_families() {
            state.check_queue(family, index);
            real(device, state.real_family, 0, queue)
        } else {
            real(device, family, index, queue)
        }
    };

    fn vkCreateCommandPool(
        device: vk::Device, info: &vk::CommandPoolCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        let mut info = *info;
        shim.state().translate(&mut info.queue_family_index);
        shim.created("CommandPool", real(device, &info, allocator, made))
    };

    fn vkCreateBuffer(
        device: vk::Device, info: &vk::BufferCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        let exclusive = info.sharing_mode(vk::SharingMode::EXCLUSIVE);
        let info = if shim.state().simulates_families() { &exclusive } else { info };
        shim.created("Buffer", real(device, info, allocator, made))
    };

    fn vkCreateImage(
        device: vk::Device, info: &vk::ImageCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        let exclusive = info.sharing_mode(vk::SharingMode::EXCLUSIVE);
        let info = if shim.state().simulates_families() { &exclusive } else { info };
        shim.created("Image", real(device, info, allocator, made))
    };

    fn vkCmdPipelineBarrier(
        commands: vk::CommandBuffer, from: u32, to: u32, flags: u32, global_count: u32, global: Ptr,
        buffer_count: u32, buffers: *const vk::BufferMemoryBarrier<'_>,
        image_count: u32, images: *const vk::ImageMemoryBarrier<'_>
    ) = {
        let buffers = translated!(shim, buffers, buffer_count);
        let images = translated!(shim, images, image_count);
        real(
            commands, from, to, flags, global_count, global, buffer_count, buffers.as_ptr(),
            image_count, images.as_ptr(),
        )
    };

    fn vkCmdPipelineBarrier2(commands: vk::CommandBuffer, info: &vk::DependencyInfo<'_>) = {
        let buffers =
            translated!(shim, info.p_buffer_memory_barriers, info.buffer_memory_barrier_count);
        let images = translated!(shim, info.p_image_memory_barriers, info.image_memory_barrier_count);
        real(commands, &info.buffer_memory_barriers(&buffers).image_memory_barriers(&images))
    };
}
