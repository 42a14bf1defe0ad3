//! Hands the library the shim's functions in place of the loader's.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::{transmute, transmute_copy};
use std::sync::{Arc, LazyLock, Mutex};

use ash::vk::{self, Handle, TaggedStructure};

use super::{SHIM, Shim, census, commands, device, families, faults, lock, memory, queue, shaders};

/// A pointer that is only passed on.
pub type Ptr = *const c_void;

/// A function's name, and the shim's version of it.
pub type Function = (&'static str, *const ());

/// Defines `FUNCTIONS`, the functions that a module intercepts. The macro's first two names are
/// bound to the shim and to the real function in each body. A function with no body just calls the
/// real one. Every function that returns a `vk::Result` can be made to fail before its body runs.
macro_rules! intercept {
    ($shim:ident, $real:ident; $(
        fn $name:ident($first:ident: $first_type:ty $(, $argument:ident: $type:ty)* $(,)?)
        $(-> $result:path)? $(= $body:expr)?;
    )*) => {
        pub const FUNCTIONS: &[super::intercept::Function] = &[$({
            unsafe extern "system" fn call(
                $first: $first_type $(, $argument: $type)*
            ) $(-> $result)? {
                type Real = unsafe extern "system" fn($first_type $(, $type)*) $(-> $result)?;
                // SAFETY: `Real` is the function's type, and the caller follows Vulkan's rules for
                // it. So the handles are valid, and so is every pointer that the body dereferences.
                unsafe {
                    let ($shim, $real) = super::intercept::enter::<Real>(&$first, stringify!($name));
                    $(if let Some(code) = super::faults::failure(&$shim, stringify!($name)) {
                        let code: $result = code;
                        return code;
                    })?
                    intercept!(@body $real($first $(, $argument)*), $shim $(, $body)?)
                }
            }
            (stringify!($name), call as *const ())
        }),*];
    };
    (@body $call:expr, $shim:ident) => {{ drop($shim); $call }};
    (@body $call:expr, $shim:ident, $body:expr) => { $body };
}

/// The first argument of a Vulkan function.
pub trait Dispatch {
    /// The address of the loader's dispatch table, which an instance shares with its physical
    /// devices, and a device with its queues and command buffers. It is 0 for a global function.
    ///
    /// # Safety
    /// The handle must be valid or null.
    unsafe fn key(&self) -> usize {
        0
    }
}

impl<T> Dispatch for *const T {}
impl<T> Dispatch for *mut T {}

macro_rules! dispatchable {
    ($($handle:ident)*) => {$(
        impl Dispatch for vk::$handle {
            unsafe fn key(&self) -> usize {
                // SAFETY: the loader keeps that address at the start of a dispatchable object.
                unsafe { (self.as_raw() as *const usize).as_ref() }.copied().unwrap_or(0)
            }
        }
    )*};
}

dispatchable!(Instance PhysicalDevice Device Queue CommandBuffer);

/// An instance or a device: its shim, and its real functions.
#[derive(Default)]
struct Table {
    shim: Option<Arc<Shim>>,
    real: BTreeMap<&'static str, unsafe extern "system" fn()>,
}

static TABLES: Mutex<BTreeMap<usize, Table>> = Mutex::new(BTreeMap::new());

/// Associates a new instance or device with `shim`.
///
/// # Safety
/// The handle must be valid.
pub unsafe fn adopt(shim: &Arc<Shim>, handle: &impl Dispatch) {
    let table = Table { shim: Some(shim.clone()), ..Table::default() };
    // SAFETY: the caller's promise.
    lock(&TABLES).insert(unsafe { handle.key() }, table);
}

/// Forgets an instance or a device that is about to be destroyed.
///
/// # Safety
/// The handle must be valid.
pub unsafe fn forget(handle: &impl Dispatch) {
    // SAFETY: the caller's promise.
    lock(&TABLES).remove(&unsafe { handle.key() });
}

/// Counts a call, and finds its shim and its real function.
///
/// # Safety
/// `first` must be the call's first argument, and `F` must be the function's type.
pub unsafe fn enter<F>(first: &impl Dispatch, name: &'static str) -> (Arc<Shim>, F) {
    // SAFETY: the caller's promise.
    let (key, real) = unsafe { (first.key(), real(first, name)) };
    let shim = lock(&TABLES)[&key].shim.clone().unwrap_or_else(|| SHIM.with(Arc::clone));
    *shim.state().calls.entry(name).or_default() += 1;
    (shim, real)
}

/// The real version of an intercepted function.
///
/// # Safety
/// The handle must be valid, and `F` must be the function's type.
pub unsafe fn real<F>(handle: &impl Dispatch, name: &str) -> F {
    // SAFETY: the caller's promise.
    unsafe { transmute_copy(&lock(&TABLES)[&handle.key()].real[name]) }
}

/// The struct of type `T` in a `pNext` chain.
///
/// # Safety
/// The chain must be valid.
pub unsafe fn find_in_chain<T: TaggedStructure>(chain: Ptr) -> Option<*mut T> {
    let mut link = chain.cast::<vk::BaseOutStructure<'_>>().cast_mut();
    // SAFETY: the caller's promise.
    unsafe {
        while !link.is_null() && (*link).s_type != T::STRUCTURE_TYPE {
            link = (*link).p_next;
        }
    }
    (!link.is_null()).then_some(link.cast())
}

/// A Vulkan array, whose pointer may be null if it is empty.
///
/// # Safety
/// `first` must point to `count` items.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller's promise.
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count as usize) } }
}

/// Implements Vulkan's two-call idiom: writes the count if `list` is null, and otherwise the items.
///
/// # Safety
/// `list` must be null, or have room for `count` items.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: &mut u32, list: *mut T) -> vk::Result {
    if list.is_null() {
        *count = items.len() as u32;
    } else {
        *count = (*count).min(items.len() as u32);
        // SAFETY: the caller's promise.
        unsafe { list.copy_from(items.as_ptr(), *count as usize) };
    }
    if *count as usize == items.len() { vk::Result::SUCCESS } else { vk::Result::INCOMPLETE }
}

/// Remembers a real function, and gives the one to call in its place.
fn replace(key: usize, name: &CStr, real: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let (name, mut tables) = (name.to_str().unwrap(), lock(&TABLES));
    let table = tables.entry(key).or_default();
    if table.shim.as_ref().is_some_and(|shim| shim.state().device.lacks_function(name)) {
        return None;
    }
    let modules = [
        &[("vkGetDeviceProcAddr", get_device_proc_addr as *const ())],
        census::FUNCTIONS,
        commands::FUNCTIONS,
        device::FUNCTIONS,
        families::FUNCTIONS,
        faults::FUNCTIONS,
        memory::FUNCTIONS,
        queue::FUNCTIONS,
        shaders::FUNCTIONS,
    ];
    // A function that was promoted from an extension has two names.
    let is_it = |function: &&Function| [name, name.trim_end_matches("KHR")].contains(&function.0);
    let Some(&(name, ours)) = modules.into_iter().flatten().find(is_it) else { return real };
    table.real.insert(name, real?);
    // SAFETY: it is a function, which the caller casts to its true type.
    unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(ours) }
}

// SAFETY: this runs the system's Vulkan loader, as the library would.
static LOADER: LazyLock<ash::Entry> = LazyLock::new(|| unsafe { ash::Entry::load() }.unwrap());

pub unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller follows Vulkan's rules for this function.
    unsafe {
        replace(instance.key(), CStr::from_ptr(name), LOADER.get_instance_proc_addr(instance, name))
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // The loader has one `vkGetDeviceProcAddr` for all instances.
    let real = lock(&TABLES).values().find_map(|it| it.real.get("vkGetDeviceProcAddr").copied())?;
    // SAFETY: that is the function's type, and the caller follows Vulkan's rules for it.
    unsafe {
        let real: vk::PFN_vkGetDeviceProcAddr = transmute_copy(&real);
        replace(device.key(), CStr::from_ptr(name), real(device, name))
    }
}
