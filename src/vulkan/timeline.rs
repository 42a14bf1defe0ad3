//! The timeline semaphores, which tell how far each queue has come.

use std::ops::Index;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use ash::vk;

use super::{Device, Owned, process, unfinished};
use crate::types::error::Result;
use crate::types::{CommandNumber, QueueId, SyncPoint};

/// One timeline for each queue.
pub struct Timelines(Vec<Timeline>);

impl Timelines {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let queues = (0..device.families.queues().count() as u8).map(QueueId);
        queues.map(|queue| Timeline::new(device, queue)).collect::<Result<_>>().map(Self)
    }

    /// What is known to have finished, without asking the driver.
    #[inline]
    pub fn seen(&self) -> SyncPoint {
        (0..).map(QueueId).zip(self.0.iter().map(Timeline::seen)).collect()
    }

    /// Whether the point has been reached. It asks the driver only about what is not yet known.
    pub fn has_reached(&self, point: &SyncPoint) -> Result<bool> {
        let mut is_reached = true;
        for (queue, command) in point.commands() {
            is_reached &= self[queue].has_reached(command)?;
        }
        Ok(is_reached)
    }
}

impl Index<QueueId> for Timelines {
    type Output = Timeline;
    #[inline]
    fn index(&self, queue: QueueId) -> &Timeline {
        &self.0[queue.index()]
    }
}

/// Counts a queue's finished commands. It is read and waited on with no lock held.
pub struct Timeline {
    semaphore: Owned<vk::Semaphore>,
    /// The value of the last signal that was submitted.
    signalled: AtomicU64,
    /// The highest value that any thread has seen.
    seen: AtomicU64,
    /// The device was not lost when it reached this value.
    confirmed: AtomicU64,
}

/// A blocking wait takes 40 to 90 µs to wake, so a wait this short is better spent spinning.
pub const SPIN: Duration = Duration::from_micros(150);
/// A longer wait is split into waits of this length, so that it notices an exit or a lost device.
const SLICE: Duration = Duration::from_millis(100);

impl Timeline {
    fn new(device: &Arc<Device>, queue: QueueId) -> Result<Self> {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: timeline semaphores are on for every device that is opened.
        let mut semaphore =
            device.create("a semaphore", |raw| unsafe { raw.create_semaphore(&info, None) })?;
        semaphore.name(format_args!("vkarena {}", device.families.name_of(queue)));
        let (signalled, seen, confirmed) = Default::default();
        Ok(Self { semaphore, signalled, seen, confirmed })
    }

    pub(super) fn raw(&self) -> vk::Semaphore {
        self.semaphore.raw()
    }

    /// # Safety
    /// The caller must be inside `process::gate`, and must have submitted that signal.
    pub(super) unsafe fn note_signal(&self, value: CommandNumber) {
        self.signalled.store(value.0, Ordering::Release);
        let device = self.semaphore.device();
        if device.abilities.workarounds.finish_before_exit {
            // SAFETY: the caller's promise, and `drop` forgets the semaphore.
            unsafe { unfinished::note(device, self.raw(), value) };
        }
    }

    /// A wait for a value whose signal has not been submitted might never end.
    pub(super) fn will_reach(&self, value: CommandNumber) -> bool {
        value.0 <= self.signalled.load(Ordering::Acquire) || value <= self.seen()
    }

    #[inline]
    pub fn seen(&self) -> CommandNumber {
        CommandNumber(self.seen.load(Ordering::Acquire))
    }

    /// Whether the results of an ended command can be trusted. If not, call
    /// [`Queue::confirm`](super::Queue::confirm).
    #[inline]
    pub fn is_confirmed(&self, command: CommandNumber) -> bool {
        command.0 <= self.confirmed.load(Ordering::Acquire)
    }

    pub(super) fn confirm(&self, command: CommandNumber) {
        self.confirmed.fetch_max(command.0, Ordering::AcqRel);
    }

    #[inline]
    pub fn has_reached(&self, command: CommandNumber) -> Result<bool> {
        Ok(command <= self.seen() || command <= self.poll()?)
    }

    /// Asks the driver for the last command that has ended.
    fn poll(&self) -> Result<CommandNumber> {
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

    /// Spins until a submitted value is reached. `false` if `stop` came first.
    #[inline]
    pub fn spin(&self, value: CommandNumber, stop: Instant) -> Result<bool> {
        while !self.has_reached(value)? {
            if Instant::now() >= stop {
                return Ok(false);
            }
            std::hint::spin_loop();
        }
        Ok(true)
    }

    /// Waits for a value whose signal has been submitted. `false` if the deadline came first.
    pub fn wait(&self, value: CommandNumber, deadline: Option<Instant>) -> Result<bool> {
        debug_assert!(self.will_reach(value));
        let device = self.semaphore.device();
        let left = || deadline.map_or(SLICE, |at| at.saturating_duration_since(Instant::now()));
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

impl Drop for Timeline {
    fn drop(&mut self) {
        let device = self.semaphore.device();
        if device.abilities.workarounds.finish_before_exit {
            _ = process::gate(|| {
                unfinished::forget(device, self.raw());
                Ok(())
            });
        }
    }
}
