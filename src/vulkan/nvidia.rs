//! Works around faults of NVIDIA's driver on Linux. The workarounds need glibc.

pub const VENDOR_ID: u32 = 0x10de;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{guard_forked_exits, pin_tls_library, register_exit_hook, release_thread};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use {
    nothing as guard_forked_exits, nothing as pin_tls_library, nothing as release_thread,
    nothing as register_exit_hook,
};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn nothing() {}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::ffi::{CStr, CString, c_char, c_int, c_void};
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use crate::vulkan::process;

    static GUARDS_EXITS: AtomicBool = AtomicBool::new(false);

    /// The driver's exit hooks crash in a forked child. From now on, such a child's `exit` ends
    /// the process before it reaches them.
    pub fn guard_forked_exits() {
        // Unlike a hook of `atexit`, one of `on_exit` stays registered if its library is unloaded.
        // SAFETY: all zeros are a valid `Dl_info`, and the name that `dladdr` gives is a C string.
        unsafe {
            let mut this: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(end_forked_child as *const c_void, &mut this) != 0 {
                pin(this.dli_fname);
            }
        }
        GUARDS_EXITS.store(true, SeqCst);
        register_exit_hook();
    }

    /// Registers the hook, so that it runs before every hook that was registered earlier.
    pub fn register_exit_hook() {
        unsafe extern "C" {
            fn on_exit(hook: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        if GUARDS_EXITS.load(SeqCst) {
            // SAFETY: the hook ignores its argument, and its library is never unloaded.
            unsafe { on_exit(end_forked_child, std::ptr::null_mut()) };
        }
    }

    /// Rust has flushed its own output by the time that exit hooks run.
    extern "C" fn end_forked_child(status: c_int, _: *mut c_void) {
        if process::check().is_err() {
            // SAFETY: a null stream means all streams, and `_exit` has no preconditions.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(status);
            }
        }
    }

    /// The driver loads `libnvidia-tls` again for each instance. Each load permanently uses up some
    /// static thread-local storage, so the thirtieth fails. This keeps the library loaded, which
    /// holds nothing on the GPU.
    pub fn pin_tls_library() {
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
            // SAFETY: it is a C string.
            unsafe { pin(name.as_ptr()) };
        }
    }

    /// Call this after a thread has opened or closed an instance or a device.
    ///
    /// A headless driver uses `libEGL` for that, which leaves a destructor on the thread. If another
    /// thread closes the last instance, that unloads the library, and this thread would crash as it
    /// ends. Keeping the library loaded would keep the device's files open.
    pub fn release_thread() {
        type Function<T> = Option<unsafe extern "C" fn() -> T>;
        // SAFETY: with `RTLD_NOLOAD` no code is loaded or run. The two functions have these types
        // in every EGL, and take no state from a thread that has no current context.
        unsafe {
            let egl = libc::dlopen(c"libEGL.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if egl.is_null() {
                return;
            }
            let context: Function<*mut c_void> =
                std::mem::transmute(libc::dlsym(egl, c"eglGetCurrentContext".as_ptr()));
            let release: Function<c_int> =
                std::mem::transmute(libc::dlsym(egl, c"eglReleaseThread".as_ptr()));
            // A program with a context of its own keeps the library loaded itself.
            if let Some((context, release)) = context.zip(release)
                && context().is_null()
            {
                release();
            }
            libc::dlclose(egl);
        }
    }

    /// Prevents an already loaded library from being unloaded.
    ///
    /// # Safety
    /// `name` must point to a C string.
    unsafe fn pin(name: *const c_char) {
        // SAFETY: the caller's promise. With `RTLD_NOLOAD` no code is loaded or run.
        unsafe { libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE) };
    }
}
