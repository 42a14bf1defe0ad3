//! Stands between the library and the Vulkan loader, to count objects and to make calls fail.
//!
//! Its state belongs to the thread, so tests run side by side; a context that is opened through
//! it stays on its thread.

#![allow(dead_code, reason = "each test program uses a part")]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::mem::{transmute, transmute_copy};
use std::sync::LazyLock;

use ash::vk;
use vkarena::ContextBuilder;

use crate::support::Quirks;

/// What is alive at the driver, and how it got there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    /// By the name of their type.
    pub objects: BTreeMap<&'static str, usize>,
    /// These three leave out memory that is imported.
    pub bytes: u64,
    pub peak_bytes: u64,
    pub allocations: u64,
    /// Those that can fail, and those that destroy.
    pub calls: u64,
}

impl Census {
    pub fn count(&self, kind: &str) -> usize {
        self.objects.get(kind).copied().unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// After `skip` fallible calls, the next `times` fail. A lost device stays lost.
    After { skip: usize, times: usize, code: vk::Result },
    /// Each call of this name fails while more than `bytes` are allocated.
    Above { bytes: u64, call: &'static str, code: vk::Result },
}

#[derive(Default)]
struct Driver {
    real: BTreeMap<&'static str, vk::PFN_vkVoidFunction>,
    census: Census,
    /// The size of each allocation.
    memory: BTreeMap<u64, u64>,
    fault: Option<Fault>,
    first_failure: Option<&'static str>,
    /// The newest one.
    device: vk::Device,
    lost: bool,
    old_loader: bool,
}

thread_local!(static DRIVER: RefCell<Driver> = RefCell::default());

/// Puts this module under a context.
pub fn beneath(builder: ContextBuilder, quirks: &mut Quirks) -> ContextBuilder {
    quirks.loader = Some(get_instance_proc_addr);
    // Spinning would make the number of calls depend on timing.
    builder.copy_threads(1).spin(false)
}

/// From here on the loader is of Vulkan 1.2, whatever the driver is.
pub fn age_the_loader() {
    DRIVER.with_borrow_mut(|driver| driver.old_loader = true);
}

pub fn census() -> Census {
    DRIVER.with_borrow(|driver| driver.census.clone())
}

pub fn inject(fault: Fault) {
    DRIVER.with_borrow_mut(|driver| (driver.fault, driver.first_failure) = (Some(fault), None));
}

/// Ends the fault. Returns the first call that it made fail.
pub fn heal() -> Option<&'static str> {
    DRIVER.with_borrow_mut(|driver| (driver.fault = None, driver.first_failure).1)
}

const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;
const WAITS: [&str; 3] = ["vkQueueWaitIdle", "vkWaitSemaphores", "vkGetSemaphoreCounterValue"];

impl Driver {
    /// The code that a call fails with, if it does.
    fn verdict(&mut self, name: &'static str) -> Option<vk::Result> {
        self.census.calls += 1;
        let code = match &mut self.fault {
            _ if self.lost => {
                return (name == "vkQueueSubmit" || WAITS.contains(&name)).then_some(LOST);
            }
            Some(Fault::After { skip: skip @ 1.., .. }) => return (*skip -= 1, None).1,
            Some(Fault::After { times: times @ 1.., code, .. }) => (*times -= 1, *code).1,
            Some(Fault::Above { bytes, call, code })
                if *call == name && self.census.bytes > *bytes =>
            {
                *code
            }
            _ => return None,
        };
        self.first_failure.get_or_insert(name);
        self.lost = code == LOST && self.device != vk::Device::null();
        Some(code)
    }

    fn born(&mut self, kind: &'static str) {
        *self.census.objects.entry(kind).or_default() += 1;
    }

    fn died(&mut self, kind: &'static str, handle: u64) {
        self.census.calls += 1;
        match self.census.count(kind) {
            0 => panic!("a {kind} is destroyed that was never made"),
            1 => _ = self.census.objects.remove(kind),
            count => _ = self.census.objects.insert(kind, count - 1),
        }
        match kind {
            "Memory" => self.census.bytes -= self.memory.remove(&handle).unwrap(),
            "Device" => (self.device, self.lost) = Default::default(),
            _ => {}
        }
    }

    fn allocated(&mut self, memory: u64, bytes: Option<u64>) {
        self.born("Memory");
        self.memory.insert(memory, bytes.unwrap_or(0));
        self.census.allocations += u64::from(bytes.is_some());
        self.census.bytes += bytes.unwrap_or(0);
        self.census.peak_bytes = self.census.peak_bytes.max(self.census.bytes);
    }
}

/// # Safety
/// `F` is the type of that function.
unsafe fn real<F>(name: &str) -> F {
    // SAFETY: the caller's promise. A wrapper is handed out only once its function is known.
    unsafe { transmute_copy(&DRIVER.with_borrow(|driver| driver.real[name].unwrap())) }
}

fn fails(name: &'static str) -> Option<vk::Result> {
    let (code, device) = DRIVER.with_borrow_mut(|driver| (driver.verdict(name), driver.device));
    if code == Some(LOST) && WAITS.contains(&name) {
        // A device that is really lost touches nothing more, and the library frees its memory.
        // SAFETY: the device is alive, and its one thread is here.
        unsafe { real::<vk::PFN_vkDeviceWaitIdle>("vkDeviceWaitIdle")(device) }.result().unwrap();
    }
    code
}

/// # Safety
/// The chain behind `info` is valid.
unsafe fn imports(info: &vk::MemoryAllocateInfo<'_>) -> bool {
    use vk::StructureType as Type;
    // SAFETY: the caller's promise.
    let follow = |next: Ptr| unsafe { next.cast::<vk::BaseInStructure<'_>>().as_ref() };
    let imports = [Type::IMPORT_MEMORY_FD_INFO_KHR, Type::IMPORT_MEMORY_HOST_POINTER_INFO_EXT];
    std::iter::successors(follow(info.p_next), |link| follow(link.p_next.cast()))
        .any(|link| imports.contains(&link.s_type))
}

/// A pointer or a dispatchable handle that is only passed on.
type Ptr = *const std::ffi::c_void;

/// Defines `wrapper`, which gives the stand-in for a function if there is one.
macro_rules! wrappers {
    (
        objects: $($kind:ident)*;
        destroyers: { $($destroy:ident($($given:ident: $given_type:ty),*) => $dead:expr;)* }
        fallible: $($name:ident($($argument:ident: $type:ty),*) $(=> $note:expr)?;)*
    ) => {
        fn wrapper(name: &str) -> Option<(&'static str, *const ())> {
            $(
                wrappers!(@fallible name, concat!("vkCreate", stringify!($kind)),
                    (parent: Ptr, info: Ptr, allocator: Ptr, made: *mut u64),
                    |driver| driver.born(stringify!($kind)));
                wrappers!(@destroy name, concat!("vkDestroy", stringify!($kind)),
                    (parent: Ptr, handle: u64, allocator: Ptr), (stringify!($kind), handle));
            )*
            $(wrappers!(@destroy name, stringify!($destroy), ($($given: $given_type),*), $dead);)*
            $(wrappers!(@fallible name, stringify!($name), ($($argument: $type),*) $(, $note)?);)*
            None
        }
    };
    (@fallible $asked:ident, $name:expr, ($($argument:ident: $type:ty),*) $(, $note:expr)?) => {
        if $asked == $name {
            unsafe extern "system" fn call($($argument: $type),*) -> vk::Result {
                if let Some(code) = fails($name) {
                    return code;
                }
                // SAFETY: the caller keeps the function's rules, so a note may read its results.
                unsafe {
                    let real: unsafe extern "system" fn($($type),*) -> vk::Result = real($name);
                    let code = real($($argument),*);
                    $(if code == vk::Result::SUCCESS {
                        DRIVER.with_borrow_mut($note);
                    })?
                    code
                }
            }
            return Some(($name, call as *const ()));
        }
    };
    (@destroy $asked:ident, $name:expr, ($($argument:ident: $type:ty),*), $dead:expr) => {
        if $asked == $name {
            unsafe extern "system" fn call($($argument: $type),*) {
                DRIVER.with_borrow_mut(|driver| driver.died($dead.0, $dead.1));
                // SAFETY: the caller keeps the function's rules.
                unsafe { real::<unsafe extern "system" fn($($type),*)>($name)($($argument),*) }
            }
            return Some(($name, call as *const ()));
        }
    };
}

wrappers! {
    objects:
    Buffer BufferView CommandPool DebugUtilsMessengerEXT DescriptorPool DescriptorSetLayout Image
    ImageView PipelineCache PipelineLayout QueryPool Sampler Semaphore ShaderModule;

    destroyers: {
        vkDestroyInstance(instance: Ptr, allocator: Ptr) => ("Instance", 0);
        vkDestroyDevice(device: Ptr, allocator: Ptr) => ("Device", 0);
        vkDestroyPipeline(device: Ptr, pipeline: u64, allocator: Ptr) => ("Pipeline", pipeline);
        vkFreeMemory(device: Ptr, memory: u64, allocator: Ptr) => ("Memory", memory);
    }

    fallible:
    vkCreateInstance(info: Ptr, allocator: Ptr, made: Ptr) => |driver| driver.born("Instance");
    vkCreateDevice(physical: Ptr, info: Ptr, allocator: Ptr, made: *mut vk::Device)
        => |driver| (driver.device = *made, driver.born("Device")).1;
    vkCreateComputePipelines(device: Ptr, cache: u64, n: u32, info: Ptr, allocator: Ptr, made: Ptr)
        => |driver| (0..n).for_each(|_| driver.born("Pipeline"));
    vkAllocateMemory(device: Ptr, info: &vk::MemoryAllocateInfo<'_>, allocator: Ptr, made: *mut u64)
        => |driver| driver.allocated(*made, (!imports(info)).then_some(info.allocation_size));
    vkEnumerateInstanceVersion(version: *mut u32)
        => |driver| if driver.old_loader { *version = vk::API_VERSION_1_2 };
    vkEnumerateInstanceExtensionProperties(layer: Ptr, count: Ptr, list: Ptr);
    vkEnumeratePhysicalDevices(instance: Ptr, count: Ptr, list: Ptr);
    vkEnumerateDeviceExtensionProperties(physical: Ptr, layer: Ptr, count: Ptr, list: Ptr);
    vkGetPhysicalDeviceImageFormatProperties(
        physical: Ptr, format: i32, kind: i32, tiling: i32, usage: u32, flags: u32, answer: Ptr
    );
    vkBindBufferMemory(device: Ptr, buffer: u64, memory: u64, offset: u64);
    vkBindImageMemory(device: Ptr, image: u64, memory: u64, offset: u64);
    vkMapMemory(device: Ptr, memory: u64, offset: u64, bytes: u64, flags: u32, address: Ptr);
    vkAllocateCommandBuffers(device: Ptr, info: Ptr, made: Ptr);
    vkAllocateDescriptorSets(device: Ptr, info: Ptr, made: Ptr);
    vkBeginCommandBuffer(buffer: Ptr, info: Ptr);
    vkEndCommandBuffer(buffer: Ptr);
    vkResetCommandPool(device: Ptr, pool: u64, flags: u32);
    vkResetDescriptorPool(device: Ptr, pool: u64, flags: u32);
    vkQueueSubmit(queue: Ptr, count: u32, submits: Ptr, fence: u64);
    vkQueueWaitIdle(queue: Ptr);
    vkWaitSemaphores(device: Ptr, info: Ptr, timeout: u64);
    vkGetSemaphoreCounterValue(device: Ptr, semaphore: u64, value: Ptr);
    vkGetPipelineCacheData(device: Ptr, cache: u64, bytes: Ptr, data: Ptr);
    vkGetQueryPoolResults(
        device: Ptr, pool: u64, first: u32, n: u32, bytes: usize, data: Ptr, stride: u64, flags: u32
    );
    vkGetMemoryFdKHR(device: Ptr, info: Ptr, fd: Ptr);
    vkGetMemoryHostPointerPropertiesEXT(device: Ptr, kind: u32, pointer: Ptr, answer: Ptr);
    vkSetDebugUtilsObjectNameEXT(device: Ptr, info: Ptr);
}

/// Remembers the loader's function, and gives the one to call in its place.
///
/// # Safety
/// `name` is a C string.
unsafe fn wrap(name: *const c_char, real: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller's promise.
    let (name, stand_in) = match unsafe { CStr::from_ptr(name) }.to_str().unwrap() {
        "vkGetDeviceProcAddr" => ("vkGetDeviceProcAddr", get_device_proc_addr as *const ()),
        "vkDeviceWaitIdle" => ("vkDeviceWaitIdle", real? as *const ()),
        "vkGetPhysicalDeviceToolProperties" | "vkCmdPipelineBarrier2"
            if DRIVER.with_borrow(|driver| driver.old_loader) =>
        {
            return None;
        }
        other => match wrapper(other) {
            Some(found) => found,
            None => return real,
        },
    };
    let real = real?;
    DRIVER.with_borrow_mut(|driver| driver.real.insert(name, Some(real)));
    // SAFETY: it is a function, which the caller casts to its true type.
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(stand_in) }
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: this runs the system's Vulkan loader, as the library would.
    static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());
    // SAFETY: the caller keeps the function's rules.
    unsafe { wrap(name, LOADER.get_instance_proc_addr(instance, name)) }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller keeps the function's rules.
    unsafe { wrap(name, real::<vk::PFN_vkGetDeviceProcAddr>("vkGetDeviceProcAddr")(device, name)) }
}
