//! Counts the objects that are alive at the driver.

use std::collections::BTreeMap;

use ash::vk;

use super::intercept::{Ptr, adopt, forget};
use super::{Shim, State, with_state};

/// The objects and memory that are alive at the driver, and counts of the calls to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    /// Live objects, by the name of their type.
    pub objects: BTreeMap<&'static str, usize>,
    /// These three leave out imported memory.
    pub bytes: u64,
    pub peak_bytes: u64,
    pub allocations: u64,
    /// The number of calls that can fail or that destroy an object.
    pub calls: u64,
}

impl Census {
    pub fn count(&self, kind: &str) -> usize {
        self.objects.get(kind).copied().unwrap_or(0)
    }
}

pub fn census() -> Census {
    with_state(|state| state.census.clone())
}

impl Shim {
    /// Counts an object if `code` says that it was created, and passes `code` on.
    pub fn created(&self, kind: &'static str, code: vk::Result) -> vk::Result {
        if code == vk::Result::SUCCESS {
            *self.state().census.objects.entry(kind).or_default() += 1;
        }
        code
    }
}

impl State {
    pub fn destroyed(&mut self, kind: &'static str) {
        self.census.calls += 1;
        match self.census.count(kind) {
            0 => self.violations.push(format!("a {kind} is destroyed that was never created")),
            1 => _ = self.census.objects.remove(kind),
            count => _ = self.census.objects.insert(kind, count - 1),
        }
    }
}

/// Adds the functions that create and destroy each kind of object, where no other module needs to
/// intercept them.
macro_rules! intercept_with_objects {
    (
        $shim:ident, $real:ident;
        create: $($create:ident)*;
        destroy: $($destroy:ident)*;
        $($others:tt)*
    ) => {
        intercept! {
            $shim, $real;
            $(fn $create(device: vk::Device, info: Ptr, allocator: Ptr, made: Ptr) -> vk::Result = {
                let kind = stringify!($create).trim_start_matches("vkCreate");
                $shim.created(kind, $real(device, info, allocator, made))
            };)*
            $(fn $destroy(device: vk::Device, handle: u64, allocator: Ptr) = {
                $shim.state().destroyed(stringify!($destroy).trim_start_matches("vkDestroy"));
                $real(device, handle, allocator)
            };)*
            $($others)*
        }
    };
}

intercept_with_objects! {
    shim, real;

    create: vkCreateBufferView vkCreateDescriptorPool vkCreateDescriptorSetLayout vkCreateFence
    vkCreateImageView vkCreatePipelineLayout vkCreateQueryPool vkCreateSampler vkCreateSemaphore;

    destroy: vkDestroyBuffer vkDestroyBufferView vkDestroyCommandPool vkDestroyDescriptorPool
    vkDestroyDescriptorSetLayout vkDestroyFence vkDestroyImage vkDestroyImageView vkDestroyPipeline
    vkDestroyPipelineCache vkDestroyPipelineLayout vkDestroySampler vkDestroyShaderModule;

    fn vkCreateInstance(info: Ptr, allocator: Ptr, made: *mut vk::Instance) -> vk::Result = {
        let code = real(info, allocator, made);
        if code == vk::Result::SUCCESS {
            adopt(&shim, &*made);
        }
        shim.created("Instance", code)
    };

    fn vkDestroyInstance(instance: vk::Instance, allocator: Ptr) = {
        shim.state().destroyed("Instance");
        forget(&instance);
        real(instance, allocator)
    };

    fn vkDestroyDevice(device: vk::Device, allocator: Ptr) = {
        shim.state().destroyed("Device");
        shim.state().close_queue();
        forget(&device);
        real(device, allocator)
    };

    fn vkCreateDebugUtilsMessengerEXT(
        instance: vk::Instance, info: Ptr, allocator: Ptr, made: Ptr
    ) -> vk::Result = shim.created("DebugUtilsMessengerEXT", real(instance, info, allocator, made));

    fn vkDestroyDebugUtilsMessengerEXT(instance: vk::Instance, messenger: u64, allocator: Ptr) = {
        shim.state().destroyed("DebugUtilsMessengerEXT");
        real(instance, messenger, allocator)
    };
}
