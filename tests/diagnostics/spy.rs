//! Stands between the library and the Vulkan loader, and notes what a debugger or a driver is told.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::mem::{transmute, transmute_copy};
use std::sync::LazyLock;

use ash::vk;
use vkarena::ContextBuilder;

use crate::support::{Gpu, gpu_with};

#[derive(Debug, Default)]
pub struct Seen {
    pub names: Vec<(vk::ObjectType, String)>,
    /// The label that each dispatch was inside.
    pub dispatches: Vec<Option<String>>,
    /// The bytes that each pipeline cache started from.
    pub caches: Vec<usize>,
    /// For each pipeline, whether it was built with a cache.
    pub pipelines: Vec<bool>,
    pub timestamps: usize,
}

#[derive(Default)]
struct Spy {
    real: BTreeMap<&'static str, vk::PFN_vkVoidFunction>,
    labels: Vec<String>,
    failing: Option<&'static str>,
    seen: Seen,
}

thread_local!(static SPY: RefCell<Spy> = RefCell::default());

/// A context with this module beneath it.
pub fn spied(adjust: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Gpu {
    gpu_with(|builder, quirks| {
        quirks.loader = Some(loader);
        adjust(builder)
    })
}

/// What this thread's calls have shown since the last look.
pub fn seen() -> Seen {
    SPY.with_borrow_mut(|spy| {
        assert!(spy.labels.is_empty(), "a label was left open");
        std::mem::take(&mut spy.seen)
    })
}

/// Runs `work` while every call of that name is out of host memory.
pub fn failing<T>(name: &'static str, work: impl FnOnce() -> T) -> T {
    SPY.with_borrow_mut(|spy| spy.failing = Some(name));
    let result = work();
    SPY.with_borrow_mut(|spy| spy.failing = None);
    result
}

fn fails(name: &str) -> bool {
    SPY.with_borrow(|spy| spy.failing == Some(name))
}

/// A pointer that is only passed on.
type Ptr = *const std::ffi::c_void;

fn text(text: Option<&CStr>) -> String {
    text.unwrap().to_str().unwrap().into()
}

/// Defines `wrap`, which puts a stand-in before each of these functions.
macro_rules! stand_ins {
    ($spy:ident; $($name:ident($($given:ident: $type:ty),*) $(-> $result:ty)? => $note:expr;)*) => {
        fn wrap(name: &CStr, real: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
            real?;
            $(if name.to_bytes() == stringify!($name).as_bytes() {
                type Real = unsafe extern "system" fn($($type),*) $(-> $result)?;
                #[allow(unused_unsafe, reason = "only some notes read C strings")]
                unsafe extern "system" fn stand_in($($given: $type),*) $(-> $result)? {
                    $(if fails(stringify!($name)) {
                        return vk::Result::ERROR_OUT_OF_HOST_MEMORY.as_raw() as $result;
                    })?
                    // SAFETY: the library passes valid arguments, and the real function has this
                    // type.
                    unsafe {
                        let real: Real = SPY.with_borrow_mut(|$spy| {
                            $note;
                            transmute_copy(&$spy.real[stringify!($name)])
                        });
                        real($($given),*)
                    }
                }
                SPY.with_borrow_mut(|spy| spy.real.insert(stringify!($name), real));
                // SAFETY: the caller turns it back into the type that its name has.
                return unsafe { transmute::<Real, vk::PFN_vkVoidFunction>(stand_in) };
            })*
            real
        }
    };
}

stand_ins! {
    spy;
    vkSetDebugUtilsObjectNameEXT(device: Ptr, info: &vk::DebugUtilsObjectNameInfoEXT<'_>) -> i32
        => spy.seen.names.push((info.object_type, text(info.object_name_as_c_str())));
    vkCmdBeginDebugUtilsLabelEXT(commands: Ptr, label: &vk::DebugUtilsLabelEXT<'_>)
        => spy.labels.push(text(label.label_name_as_c_str()));
    vkCmdEndDebugUtilsLabelEXT(commands: Ptr) => spy.labels.pop().unwrap();
    vkCmdDispatch(commands: Ptr, x: u32, y: u32, z: u32)
        => spy.seen.dispatches.push(spy.labels.last().cloned());
    vkCmdWriteTimestamp(commands: Ptr, stage: u32, pool: u64, index: u32)
        => spy.seen.timestamps += 1;
    vkCreateQueryPool(device: Ptr, info: Ptr, allocator: Ptr, made: Ptr) -> i32 => _ = spy;
    vkGetQueryPoolResults(
        device: Ptr, pool: u64, first: u32, count: u32, size: usize, into: Ptr, stride: u64, how: u32
    ) -> i32 => _ = spy;
    vkEndCommandBuffer(commands: Ptr) -> i32 => _ = spy;
    vkQueueSubmit(queue: Ptr, count: u32, infos: Ptr, fence: u64) -> i32 => _ = spy;
    vkCreatePipelineCache(
        device: Ptr, info: &vk::PipelineCacheCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> i32 => spy.seen.caches.push(info.initial_data_size);
    vkCreateComputePipelines(
        device: Ptr, cache: u64, count: u32, infos: Ptr, allocator: Ptr, made: Ptr
    ) -> i32 => spy.seen.pipelines.push(cache != 0);
}

unsafe extern "system" fn loader(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: this is the system's Vulkan loader.
    static ENTRY: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());
    // SAFETY: the caller keeps the rules of `vkGetInstanceProcAddr`.
    let (real, name) =
        unsafe { (ENTRY.get_instance_proc_addr(instance, name), CStr::from_ptr(name)) };
    if name != c"vkGetDeviceProcAddr" {
        return wrap(name, real);
    }
    SPY.with_borrow_mut(|spy| spy.real.insert("vkGetDeviceProcAddr", real));
    // SAFETY: the caller turns it back into this type.
    unsafe { transmute::<vk::PFN_vkGetDeviceProcAddr, vk::PFN_vkVoidFunction>(device_function) }
}

unsafe extern "system" fn device_function(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let real = SPY.with_borrow(|spy| spy.real["vkGetDeviceProcAddr"]);
    // SAFETY: that is its type, and the caller keeps its rules.
    unsafe {
        let real = transmute::<vk::PFN_vkVoidFunction, vk::PFN_vkGetDeviceProcAddr>(real);
        wrap(CStr::from_ptr(name), real(device, name))
    }
}
