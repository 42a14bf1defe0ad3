//! The queue, and the timeline that tells how far the device has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;

use super::loss::LossProbe;
use super::{Device, Owned};
use crate::types::CommandNumber;
use crate::types::error::Result;

/// A queue. Its owner drains it before dropping it, or anything else that the device uses.
pub struct Queue {
    device: Arc<Device>,
    raw: vk::Queue,
    probe: Option<LossProbe>,
}

impl Queue {
    /// # Safety
    /// `raw` is a queue of the device's family, which nothing else uses while this does.
    pub unsafe fn new(device: Arc<Device>, raw: vk::Queue) -> Result<Self> {
        Ok(Self { probe: LossProbe::new(&device)?, device, raw })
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
        // SAFETY: the caller's promise.
        unsafe { self.submit_raw(info, timeline) }
    }

    /// Makes sure that the commands which `timeline` has seen end did not end by the loss of the
    /// device. See [`loss`](super::loss).
    pub fn confirm(&mut self, timeline: &Timeline) -> Result<()> {
        let Some(probe) = &self.probe else {
            timeline.confirmed.store(u64::MAX, Ordering::Release);
            return Ok(());
        };
        let commands = [probe.commands];
        // SAFETY: the probe is empty, and lives until the queue is drained.
        unsafe { self.submit_raw(vk::SubmitInfo::default().command_buffers(&commands), timeline) }
    }

    /// # Safety
    /// `info` is valid and has a command buffer, and all that it uses lives until it has ended.
    unsafe fn submit_raw(&mut self, info: vk::SubmitInfo<'_>, timeline: &Timeline) -> Result<()> {
        let seen = timeline.seen();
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
        })?;
        timeline.confirmed.fetch_max(seen.0, Ordering::AcqRel);
        Ok(())
    }

    /// Waits until neither the device nor the driver uses anything that was submitted. The timeline
    /// does not show that: MoltenVK signals it before its completion handlers have run.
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
    /// The device was not lost when it reached this value.
    confirmed: AtomicU64,
}

/// A blocking wait takes 40 to 90 µs to wake, so a wait this short is better spent spinning.
const SPIN: Duration = Duration::from_micros(150);
/// A longer wait is split into waits of this length, so that it notices an exit or a lost device.
const SLICE: Duration = Duration::from_millis(100);

impl Timeline {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are on for every device that is opened.
        let mut semaphore =
            device.create("a semaphore", |raw| unsafe { raw.create_semaphore(&info, None) })?;
        semaphore.name(format_args!("vkarena stream"));
        Ok(Self { semaphore, seen: AtomicU64::new(0), confirmed: AtomicU64::new(0) })
    }

    #[inline]
    pub fn seen(&self) -> CommandNumber {
        CommandNumber(self.seen.load(Ordering::Acquire))
    }

    /// Whether the results of an ended command can be trusted. If not, call [`Queue::confirm`].
    #[inline]
    pub fn is_confirmed(&self, command: CommandNumber) -> bool {
        command.0 <= self.confirmed.load(Ordering::Acquire)
    }

    /// Asks the driver for the last command that has ended.
    pub fn poll(&self) -> Result<CommandNumber> {
        Ok(self.saw(self.read_counter(CommandNumber::NONE)?))
    }

    /// Reads the counter, which only a lost device leaves below `least` or sets to its maximum.
    fn read_counter(&self, least: CommandNumber) -> Result<CommandNumber> {
        // SAFETY: the semaphore is alive, and any thread may read it.
        let read = |raw: &ash::Device| match unsafe {
            raw.get_semaphore_counter_value(self.semaphore.raw())
        } {
            Ok(value) if value < least.0 || value == u64::MAX => Err(vk::Result::ERROR_DEVICE_LOST),
            value => value.map(CommandNumber),
        };
        self.semaphore.device().call("the device's progress", read)
    }

    /// Waits for a value that has been submitted. `false` if the deadline came first.
    pub fn wait(
        &self,
        value: CommandNumber,
        spin: bool,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let device = self.semaphore.device();
        let left = || deadline.map_or(SLICE, |at| at.saturating_duration_since(Instant::now()));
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
            let slice = left().min(SLICE);
            // SAFETY: the semaphore is alive, and any thread may wait on it.
            let wait = |raw: &ash::Device| match unsafe {
                raw.wait_semaphores(&info, slice.as_nanos() as u64)
            } {
                Err(vk::Result::TIMEOUT) => Ok(false),
                other => other.map(|()| true),
            };
            if device.call("a wait", wait)? {
                // A wait may succeed on a lost device.
                self.read_counter(value)?;
                self.saw(value);
            } else if slice.is_zero() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn saw(&self, value: CommandNumber) -> CommandNumber {
        CommandNumber(self.seen.fetch_max(value.0, Ordering::AcqRel)).max(value)
    }
}
