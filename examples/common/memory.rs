//! Turns a lack of host memory into one line of explanation.

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use vkarena::{Context, DeviceKind};

/// Refuses work that needs `bytes` more than the system has free. Linux would grant that memory,
/// and kill the process once it is used.
pub fn check_host(bytes: u64) -> Result<()> {
    let Some(free) = free_bytes() else { return Ok(()) };
    let (needed, available) = (HumanBytes(bytes), HumanBytes(free));
    ensure!(
        bytes <= free,
        "out of memory: the picture needs {needed} more, and {available} are free"
    );
    Ok(())
}

/// As `check_host`, for `device_bytes` too if the device takes its memory from the host.
pub fn check_with_device(gpu: &Context, host_bytes: u64, device_bytes: u64) -> Result<()> {
    let shares = matches!(gpu.device().kind, DeviceKind::Software | DeviceKind::Integrated);
    check_host(host_bytes + if shares { device_bytes } else { 0 })
}

/// `None` on a system other than Linux.
fn free_bytes() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let bytes = |name: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(name))?;
        Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
    };
    Some(bytes("MemAvailable:")? + bytes("SwapFree:")?)
}

/// The system's allocator, but a failure ends the program with an error and not with an abort.
/// The picture decoders have no other way to report one.
struct ExitOnFailure;

#[global_allocator]
static ALLOCATOR: ExitOnFailure = ExitOnFailure;

// SAFETY: this is C's `_exit`, which takes any status.
unsafe extern "C" {
    safe fn _exit(status: i32) -> !;
}

fn or_exit(pointer: *mut u8, bytes: usize) -> *mut u8 {
    if pointer.is_null() {
        // Neither of these allocates. `exit` would run handlers that might.
        let asked = HumanBytes(bytes as u64);
        _ = writeln!(
            std::io::stderr(),
            "error: out of memory: the system refused {asked}; try a smaller picture"
        );
        _exit(1);
    }
    pointer
}

// SAFETY: every call goes to `System` unchanged, and none unwinds.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_exit(unsafe { System.realloc(pointer, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}
