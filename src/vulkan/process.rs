//! Keeps driver calls away from a process that is exiting or has forked.
//!
//! Drivers and layers destroy their globals at exit, while other threads may still drop handles.
//! So each driver call passes a gate, which an `atexit` hook shuts and then waits to see empty.
//! What is dropped after that leaks, and the system takes it back.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::types::error::{Error, Result};

static INSIDE: AtomicUsize = AtomicUsize::new(0);
static SHUT: AtomicBool = AtomicBool::new(false);
static CALLS_TO_WATCH: AtomicUsize = AtomicUsize::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);

/// Fails in the child of a `fork`, where even a lock may be held by a thread that is gone.
#[inline]
pub fn check() -> Result<()> {
    if FORKED.load(SeqCst) { Err(out_of_reach()) } else { Ok(()) }
}

#[cold]
fn out_of_reach() -> Error {
    let message = match FORKED.load(SeqCst) {
        true => {
            "a forked child cannot use Vulkan that its parent opened: fork before the first \
                 Context, or start a new program"
        }
        false => "the process is exiting, and its Vulkan driver may be gone",
    };
    Error::DeviceLost { message: message.into() }
}

/// Makes driver calls, unless the gate is shut.
#[inline]
pub fn gate<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Inside;
    impl Drop for Inside {
        fn drop(&mut self) {
            INSIDE.fetch_sub(1, SeqCst);
        }
    }
    INSIDE.fetch_add(1, SeqCst);
    let _inside = Inside;
    if SHUT.load(SeqCst) {
        return Err(out_of_reach());
    }
    let result = calls();
    if CALLS_TO_WATCH.load(SeqCst) > 0 {
        watch_one_call();
    }
    result
}

/// Creates or destroys an instance or a device. Loaders and drivers have raced on these.
pub fn exclusively<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    static ONE: Mutex<()> = Mutex::new(());
    check()?;
    let _one = ONE.lock().unwrap_or_else(PoisonError::into_inner);
    gate(calls)
}

/// Exit hooks run last first, so ours is registered anew whenever a driver may have added one:
/// now, and after each of the next calls, since layers make many globals at their first use.
pub fn watch_exit() {
    CALLS_TO_WATCH.store(128, SeqCst);
    at_exit(shut);
}

#[cold]
fn watch_one_call() {
    if CALLS_TO_WATCH.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
        at_exit(shut);
    }
}

extern "C" fn shut() {
    // Only the first hook waits, and none in a forked child, whose gate is shut already.
    if SHUT.swap(true, SeqCst) {
        return;
    }
    // Bounded, as the thread that exits may itself be inside.
    let deadline = Instant::now() + Duration::from_secs(10);
    while INSIDE.load(SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}

/// Notes a later `fork`.
pub fn watch_fork() {
    #[cfg(unix)]
    {
        extern "C" fn in_child() {
            FORKED.store(true, SeqCst);
            SHUT.store(true, SeqCst);
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: the handler only stores to atomics, which is allowed between fork and exec.
        ONCE.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    }
}

/// NVIDIA's driver loads `libnvidia-tls` anew with each instance, and each load uses up static
/// TLS for good: the thirtieth fails. Pinned, it loads once, and holds nothing on the GPU.
pub fn pin_nvidia_tls() {
    #[cfg(target_os = "linux")]
    {
        use std::ffi::{CStr, CString, c_int, c_void};
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            out: *mut c_void,
        ) -> c_int {
            // SAFETY: the C library passes a valid entry, and `out` is the `found` below.
            let (name, found) = unsafe { ((*info).dlpi_name, &mut *out.cast::<Option<CString>>()) };
            if !name.is_null() {
                // SAFETY: an entry's name is a C string that lives through this call.
                let name = unsafe { CStr::from_ptr(name) };
                if name.to_string_lossy().contains("libnvidia-tls") {
                    *found = Some(name.into());
                }
            }
            found.is_some().into()
        }
        let mut found: Option<CString> = None;
        // SAFETY: `visit` reads its entry and writes `found`, which outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
        if let Some(name) = found {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            // SAFETY: with `RTLD_NOLOAD` no code is loaded or run.
            unsafe { libc::dlopen(name.as_ptr(), flags) };
        }
    }
}
