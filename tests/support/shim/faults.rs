//! Makes calls fail.

use ash::vk;

use super::intercept::Ptr;
use super::{Shim, with_state};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// After `skip` fallible calls, the next `times` calls fail. A lost device stays lost.
    After { skip: usize, times: usize, code: vk::Result },
    /// Each call of this name fails.
    Call { call: &'static str, code: vk::Result },
    /// Each call of this name fails while more than `bytes` are allocated.
    Above { bytes: u64, call: &'static str, code: vk::Result },
}

#[derive(Default)]
pub struct Faults {
    fault: Option<Fault>,
    first_failure: Option<&'static str>,
}

pub fn inject(fault: Fault) {
    with_state(|state| state.faults = Faults { fault: Some(fault), first_failure: None });
}

/// Ends the fault. Returns the first call that it made fail.
pub fn heal() -> Option<&'static str> {
    with_state(|state| {
        state.faults.fault = None;
        state.faults.first_failure
    })
}

/// Runs `work` while each call of that name is out of host memory.
pub fn failing<T>(call: &'static str, work: impl FnOnce() -> T) -> T {
    inject(Fault::Call { call, code: vk::Result::ERROR_OUT_OF_HOST_MEMORY });
    let result = work();
    heal();
    result
}

/// The code that this call fails with, if it does.
pub fn failure(shim: &Shim, name: &'static str) -> Option<vk::Result> {
    let mut state = shim.state();
    state.census.calls += 1;
    if !state.queue.is_lost() {
        let allocated = state.census.bytes;
        let code = state.faults.fault.as_mut()?.strike(name, allocated)?;
        state.faults.first_failure.get_or_insert(name);
        if code != vk::Result::ERROR_DEVICE_LOST {
            return Some(code);
        }
        state.queue.lose();
        drop(state);
        return shim.report_loss(name).or(Some(code));
    }
    drop(state);
    shim.report_loss(name)
}

impl Fault {
    fn strike(&mut self, name: &str, allocated: u64) -> Option<vk::Result> {
        match self {
            Self::After { skip: skip @ 1.., .. } => {
                *skip -= 1;
                None
            }
            Self::After { times: times @ 1.., code, .. } => {
                *times -= 1;
                Some(*code)
            }
            Self::Call { call, code } if *call == name => Some(*code),
            Self::Above { bytes, call, code } if *call == name && allocated > *bytes => Some(*code),
            _ => None,
        }
    }
}

// These are intercepted only so that they can fail.
intercept! {
    shim, real;
    fn vkEnumerateInstanceExtensionProperties(layer: Ptr, count: Ptr, list: Ptr) -> vk::Result;
    fn vkEnumeratePhysicalDevices(instance: vk::Instance, count: Ptr, list: Ptr) -> vk::Result;
    fn vkGetPhysicalDeviceImageFormatProperties(
        physical: vk::PhysicalDevice, format: i32, kind: i32, tiling: i32, usage: u32, flags: u32,
        answer: Ptr
    ) -> vk::Result;
    fn vkBindBufferMemory(device: vk::Device, buffer: u64, memory: u64, offset: u64) -> vk::Result;
    fn vkBindImageMemory(device: vk::Device, image: u64, memory: u64, offset: u64) -> vk::Result;
    fn vkQueueBindSparse(queue: vk::Queue, count: u32, infos: Ptr, fence: u64) -> vk::Result;
    fn vkAllocateCommandBuffers(device: vk::Device, info: Ptr, made: Ptr) -> vk::Result;
    fn vkAllocateDescriptorSets(device: vk::Device, info: Ptr, made: Ptr) -> vk::Result;
    fn vkEndCommandBuffer(buffer: vk::CommandBuffer) -> vk::Result;
    fn vkResetCommandPool(device: vk::Device, pool: u64, flags: u32) -> vk::Result;
    fn vkResetDescriptorPool(device: vk::Device, pool: u64, flags: u32) -> vk::Result;
    fn vkGetPipelineCacheData(device: vk::Device, cache: u64, bytes: Ptr, data: Ptr) -> vk::Result;
    fn vkGetMemoryFdKHR(device: vk::Device, info: Ptr, fd: Ptr) -> vk::Result;
}
