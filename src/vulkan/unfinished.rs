//! Lets submitted work end before the process exits. SwiftShader's threads would go on with it
//! while the exit destroys the globals that they use, and crash.
//!
//! The list holds raw handles, since their owners may be dropped after the gate has shut. It changes
//! only inside the gate, so the handles in it are alive once the gate is shut and empty.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use ash::vk;

use super::Device;
use crate::types::{CommandNumber, lock};

/// The last signal that was submitted for a timeline.
struct Signal {
    wait: vk::PFN_vkWaitSemaphores,
    /// The device and the semaphore.
    timeline: (vk::Device, vk::Semaphore),
    value: u64,
}

static SIGNALS: Mutex<Vec<Signal>> = Mutex::new(Vec::new());

/// # Safety
/// The caller must be inside `process::gate`, and must have submitted that signal. It must call
/// `forget` before the semaphore is destroyed.
pub(super) unsafe fn note(device: &Device, semaphore: vk::Semaphore, value: CommandNumber) {
    forget(device, semaphore);
    let (wait, timeline) = (device.raw.fp_v1_2().wait_semaphores, (device.raw.handle(), semaphore));
    lock(&SIGNALS).push(Signal { wait, timeline, value: value.0 });
}

/// Call this inside `process::gate`.
pub(super) fn forget(device: &Device, semaphore: vk::Semaphore) {
    lock(&SIGNALS).retain(|signal| signal.timeline != (device.raw.handle(), semaphore));
}

/// Waits for every signal, but for at most `longest` in all, since a kernel may never end.
///
/// # Safety
/// The gate must be shut and empty, and the driver must still be usable.
pub(super) unsafe fn wait(longest: Duration) {
    let deadline = Instant::now() + longest;
    for Signal { wait, timeline: (device, semaphore), value } in lock(&SIGNALS).drain(..) {
        let (semaphores, values) = ([semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let left = deadline.saturating_duration_since(Instant::now());
        // SAFETY: the semaphore was not forgotten, and nothing is destroyed once the gate is shut.
        _ = unsafe { wait(device, &info, left.as_nanos() as u64) };
    }
}
