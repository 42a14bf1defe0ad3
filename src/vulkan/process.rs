//! Keeps driver calls away from a process that is exiting or has forked.
//!
//! Drivers and layers destroy their globals at exit, while other threads may still be dropping
//! handles. So each driver call goes through a gate. An `atexit` hook closes the gate, and waits
//! for the calls in progress to return. Anything dropped after that is leaked, and the operating
//! system reclaims it.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{nvidia, unfinished};
use crate::types::error::{Error, Result};

/// The number of threads that are inside the gate.
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static SHUT: AtomicBool = AtomicBool::new(false);
/// How many more driver calls will each register the exit hooks again. See `watch_exit`.
static CALLS_TO_WATCH: AtomicUsize = AtomicUsize::new(0);
static FORKED: AtomicBool = AtomicBool::new(false);
/// Whether `exclusively` must pause the other threads. See `use_debug_tools`.
static HAS_DEBUG_TOOLS: AtomicBool = AtomicBool::new(false);
/// A thread is in `exclusively`, and the others wait at the gate.
static PAUSED: AtomicBool = AtomicBool::new(false);

thread_local!(static IS_EXCLUSIVE: Cell<bool> = const { Cell::new(false) });

/// Fails in the child of a `fork`. Even a lock is unusable there, since the thread that held it may
/// not exist in the child.
#[inline]
pub fn check() -> Result<()> {
    if FORKED.load(SeqCst) { Err(gate_is_shut()) } else { Ok(()) }
}

#[cold]
fn gate_is_shut() -> Error {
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
    if PAUSED.load(SeqCst) {
        wait_while_paused();
    }
    if SHUT.load(SeqCst) {
        return Err(gate_is_shut());
    }
    let result = calls();
    if CALLS_TO_WATCH.load(SeqCst) > 0 {
        watch_one_call();
    }
    result
}

/// Steps out of the gate until the pause is over.
#[cold]
fn wait_while_paused() {
    // The wait is bounded, since the other thread may be in a logger that needs a lock of ours.
    let deadline = Instant::now() + Duration::from_secs(10);
    let must_wait = || PAUSED.load(SeqCst) && !SHUT.load(SeqCst) && Instant::now() < deadline;
    while !IS_EXCLUSIVE.get() && must_wait() {
        INSIDE.fetch_sub(1, SeqCst);
        while must_wait() {
            std::thread::sleep(Duration::from_micros(200));
        }
        INSIDE.fetch_add(1, SeqCst);
    }
}

/// As [`gate`], but one thread at a time. Loaders and drivers have had data races when instances
/// or devices were created or destroyed at once.
pub fn exclusively<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Exclusive;
    impl Drop for Exclusive {
        fn drop(&mut self) {
            PAUSED.store(false, SeqCst);
            IS_EXCLUSIVE.set(false);
        }
    }
    static ONE: Mutex<()> = Mutex::new(());
    check()?;
    if IS_EXCLUSIVE.get() {
        return gate(calls);
    }
    let _one = ONE.lock().unwrap_or_else(PoisonError::into_inner);
    IS_EXCLUSIVE.set(true);
    let _exclusive = Exclusive;
    if HAS_DEBUG_TOOLS.load(SeqCst) {
        PAUSED.store(true, SeqCst);
        // A call that takes longer is waiting or compiling, and so is past the tools' look-ups.
        wait_until_empty(Duration::from_millis(50));
    }
    gate(|| {
        let result = calls();
        nvidia::release_thread();
        result
    })
}

/// Call this before a validation layer or a debug name is used. With every call, older layers read a
/// table of all devices, and so does the loader when it names an object. Neither locks that table.
/// So from now on, other threads make no call while an instance or a device is created or destroyed.
pub fn use_debug_tools() {
    HAS_DEBUG_TOOLS.store(true, SeqCst);
}

fn wait_until_empty(longest: Duration) {
    let deadline = Instant::now() + longest;
    while INSIDE.load(SeqCst) > 0 && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Call this when a driver or a layer may have registered an exit hook. Hooks run in reverse order
/// of registration, and ours must run before theirs. So ours are registered again now, and after
/// each of the next calls too, since layers create many of their globals on first use.
pub fn watch_exit() {
    CALLS_TO_WATCH.store(128, SeqCst);
    register_hooks();
}

#[cold]
fn watch_one_call() {
    if CALLS_TO_WATCH.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok() {
        register_hooks();
    }
}

fn register_hooks() {
    at_exit(shut);
    nvidia::register_exit_hook();
}

extern "C" fn shut() {
    // Only the first hook waits, and none in a forked child, whose gate is shut already.
    if SHUT.swap(true, SeqCst) {
        return;
    }
    // The wait is bounded, because the thread that exits may itself be inside the gate.
    wait_until_empty(Duration::from_secs(10));
    if INSIDE.load(SeqCst) == 0 {
        // SAFETY: the gate is shut and empty, and this hook runs before the driver's.
        unsafe { unfinished::wait(Duration::from_secs(10)) };
    }
}

pub fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}

/// Makes a later `fork` shut the gate in the child.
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
