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
    use std::ptr::NonNull;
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
        /// `EGL_OPENGL_ES_API`, which a thread has until it binds another.
        const FIRST_API: u32 = 0x30a0;
        let Some(egl) = Loaded::find(c"libEGL_nvidia.so.0").and(Loaded::find(c"libEGL.so.1"))
        else {
            return;
        };
        // SAFETY: these functions have these types in every EGL, and any thread may call them.
        unsafe {
            let context = egl.function::<extern "C" fn() -> *mut c_void>(c"eglGetCurrentContext");
            let api = egl.function::<extern "C" fn() -> u32>(c"eglQueryAPI");
            let release = egl.function::<extern "C" fn() -> u32>(c"eglReleaseThread");
            // A program that uses EGL on this thread keeps its state, and the library loaded.
            if let (Some(context), Some(api), Some(release)) = (context, api, release)
                && context().is_null()
                && api() == FIRST_API
            {
                release();
            }
        }
    }

    /// A library that was loaded already. It stays so while this lives.
    struct Loaded(NonNull<c_void>);

    impl Loaded {
        fn find(name: &CStr) -> Option<Self> {
            // SAFETY: with `RTLD_NOLOAD` no code is loaded or run.
            NonNull::new(unsafe {
                libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
            })
            .map(Self)
        }

        /// # Safety
        /// `F` must be the pointer type of that function, and must not be called after `self` is gone.
        unsafe fn function<F>(&self, name: &CStr) -> Option<F> {
            // SAFETY: the library is loaded, and the caller's promise.
            unsafe {
                let address = NonNull::new(libc::dlsym(self.0.as_ptr(), name.as_ptr()))?;
                Some(std::mem::transmute_copy(&address))
            }
        }
    }

    impl Drop for Loaded {
        fn drop(&mut self) {
            // SAFETY: the handle came from `dlopen`, and is closed once.
            unsafe { libc::dlclose(self.0.as_ptr()) };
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
