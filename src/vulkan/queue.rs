//! The queue, and the timeline that tells how far the device has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;

use super::{Device, Owned};
use crate::types::CommandNumber;
use crate::types::error::Result;

/// The right to submit. Its owner drains it before anything that the device uses is dropped.
pub struct Queue {
    device: Arc<Device>,
    raw: vk::Queue,
}

impl Queue {
    /// # Safety
    /// `raw` is a queue of the device's family, which nothing else uses while this does.
    pub unsafe fn new(device: Arc<Device>, raw: vk::Queue) -> Self {
        Self { device, raw }
    }

    #[cfg(feature = "interop")]
    pub fn raw(&self) -> vk::Queue {
        self.raw
    }

    /// Runs `commands`, then sets the timeline to `value`. Out of memory leaves all as it was, by
    /// Vulkan's rules, so the caller may try again. Any other failure loses the device.
    ///
    /// # Safety
    /// The commands are valid, all that they use lives until the timeline reaches `value`, and
    /// `value` is above every earlier one.
    pub unsafe fn submit(
        &mut self,
        commands: &[vk::CommandBuffer],
        timeline: &Timeline,
        value: CommandNumber,
    ) -> Result<()> {
        let (semaphores, values) = ([timeline.semaphore.raw()], [value.0]);
        let mut signal =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .command_buffers(commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut signal);
        self.device.call("a submit", |raw| {
            // SAFETY: the caller's promise, and `&mut self` keeps other threads off the queue.
            unsafe { raw.queue_submit(self.raw, &[info], vk::Fence::null()) }.map_err(|code| {
                match code {
                    vk::Result::ERROR_OUT_OF_HOST_MEMORY
                    | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => code,
                    _ => {
                        self.device.lose("a submit", code);
                        vk::Result::ERROR_DEVICE_LOST
                    }
                }
            })
        })
    }

    /// Returns when the device will touch nothing more, be it done or lost.
    pub fn drain(&mut self) {
        // SAFETY: `&mut self` keeps other threads off the queue.
        let idle = || self.device.call("a wait", |raw| unsafe { raw.queue_wait_idle(self.raw) });
        while idle().is_err_and(|error| error.is_out_of_memory()) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Counts finished commands. It is read and waited on with no lock held.
pub struct Timeline {
    semaphore: Owned<vk::Semaphore>,
    /// The highest value that any thread has seen.
    seen: AtomicU64,
}

/// A blocking wait takes 40 to 90 µs to wake, so a wait this short is better spent spinning.
const SPIN: Duration = Duration::from_micros(150);
/// A longer wait goes in turns, so that it holds up neither an exit nor news of a lost device.
const TURN: Duration = Duration::from_millis(100);

impl Timeline {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are on for every device that is opened.
        let mut semaphore =
            device.create("a semaphore", |raw| unsafe { raw.create_semaphore(&info, None) })?;
        semaphore.name(format_args!("vkarena stream"));
        Ok(Self { semaphore, seen: AtomicU64::new(0) })
    }

    #[inline]
    pub fn seen(&self) -> CommandNumber {
        CommandNumber(self.seen.load(Ordering::Acquire))
    }

    /// Asks the driver.
    pub fn poll(&self) -> Result<CommandNumber> {
        // SAFETY: the semaphore is alive, and any thread may read it.
        let read = |raw: &ash::Device| match unsafe {
            raw.get_semaphore_counter_value(self.semaphore.raw())
        } {
            // How some drivers show a lost device.
            Ok(u64::MAX) => Err(vk::Result::ERROR_DEVICE_LOST),
            value => value,
        };
        Ok(self.saw(CommandNumber(self.semaphore.device().call("the device's progress", read)?)))
    }

    /// Waits for a value that has been submitted. `false` if the deadline came first.
    pub fn wait(
        &self,
        value: CommandNumber,
        spin: bool,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let device = self.semaphore.device();
        let left = || deadline.map_or(TURN, |at| at.saturating_duration_since(Instant::now()));
        if spin {
            let stop = Instant::now() + SPIN.min(left());
            while self.seen() < value && self.poll()? < value && Instant::now() < stop {
                std::hint::spin_loop();
            }
        }
        let (semaphores, values) = ([self.semaphore.raw()], [value.0]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        while self.seen() < value {
            device.check()?;
            let turn = left().min(TURN);
            // SAFETY: the semaphore is alive, and any thread may wait on it.
            let wait = |raw: &ash::Device| match unsafe {
                raw.wait_semaphores(&info, turn.as_nanos() as u64)
            } {
                Err(vk::Result::TIMEOUT) => Ok(false),
                other => other.map(|()| true),
            };
            if device.call("a wait", wait)? {
                self.saw(value);
            } else if turn.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn saw(&self, value: CommandNumber) -> CommandNumber {
        CommandNumber(self.seen.fetch_max(value.0, Ordering::AcqRel)).max(value)
    }
}
