//! Simulates how batches end: slowly, with late completion handlers, or with the device's loss.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};

use super::intercept::{self, Ptr, array, find_in_chain};
use super::{Shim, State, lock, with_state};

const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// Where a driver reports that the device is lost. All other calls go on succeeding.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum LossReport {
    /// In every submit, wait and reading of a counter.
    #[default]
    Everywhere,
    /// As an error of `vkGetSemaphoreCounterValue`.
    CounterError,
    /// As a counter of `u64::MAX`.
    CounterMaximum,
    /// As a counter that stays below a value, although a wait for that value has succeeded.
    CounterBehind,
    /// As an error of a submit that has a command buffer.
    NextSubmit,
}

#[derive(Default)]
pub struct Queue {
    /// The newest device.
    pub device: vk::Device,
    loss: Option<LossReport>,
    loses_next_batch: bool,
    dispatch_time: Duration,
    /// The last value that was submitted for each timeline before any loss.
    signalled: HashMap<u64, u64>,
    /// The signals that are held back until their batch's simulated time is over.
    delayed: Vec<Signal>,
    /// Whether there has been a submit since the queue was last idled.
    has_handlers: bool,
    /// The query pools that completion handlers will still write.
    unfinished_queries: HashSet<u64>,
}

struct Signal {
    semaphore: u64,
    /// The semaphore's value until then.
    before: u64,
    due: Instant,
}

/// The next submit succeeds, but the device is lost before it runs a command of it.
pub fn lose_next_batch() {
    with_state(|state| state.queue.loses_next_batch = true);
}

/// Makes each dispatch that is submitted from now on seem to take this long.
pub fn set_dispatch_time(time: Duration) {
    with_state(|state| state.queue.dispatch_time = time);
}

impl Queue {
    pub fn is_lost(&self) -> bool {
        self.loss.is_some()
    }

    pub fn lose(&mut self) {
        if !self.device.is_null() {
            self.loss = Some(LossReport::Everywhere);
        }
    }

    pub fn uses_query_pool(&mut self, pool: u64) {
        self.unfinished_queries.insert(pool);
    }

    fn schedule(&mut self, dispatches: u32, signals: impl Iterator<Item = (u64, u64)>) {
        let now = Instant::now();
        self.delayed.retain(|signal| signal.due > now);
        let due =
            self.delayed.last().map_or(now, |last| last.due) + self.dispatch_time * dispatches;
        for (semaphore, value) in signals {
            let before = self.signalled.insert(semaphore, value).unwrap_or(0);
            self.delayed.push(Signal { semaphore, before, due });
        }
    }

    /// How long it is until the semaphore may be seen to reach `value`.
    fn time_until(&self, semaphore: u64, value: u64) -> Duration {
        let signal = self.delayed.iter().rfind(|it| it.semaphore == semaphore && it.before < value);
        signal.map_or(Duration::ZERO, |it| it.due.saturating_duration_since(Instant::now()))
    }

    fn counter(&self, semaphore: u64, real: u64) -> u64 {
        let now = Instant::now();
        let pending = self.delayed.iter().find(|it| it.semaphore == semaphore && it.due > now);
        match self.loss {
            Some(LossReport::CounterMaximum) => u64::MAX,
            Some(LossReport::CounterBehind) => {
                real.min(self.signalled.get(&semaphore).copied().unwrap_or(0))
            }
            _ => pending.map_or(real, |signal| real.min(signal.before)),
        }
    }
}

impl State {
    /// The device is being destroyed.
    pub fn close_queue(&mut self) {
        self.check_handlers_are_done("the device", self.queue.has_handlers);
        (self.queue, self.deferred) = Default::default();
    }

    fn check_handlers_are_done(&mut self, what: &str, is_in_use: bool) {
        if self.device.late_completion && is_in_use && !self.queue.is_lost() {
            self.violations.push(format!("{what} is destroyed before the completion handlers ran"));
        }
    }

    /// Notes a batch. Returns whether its commands are to run.
    ///
    /// # Safety
    /// `batch` must be valid.
    pub unsafe fn submit(&mut self, batch: &vk::SubmitInfo<'_>) -> bool {
        // SAFETY: the caller's promise.
        let (buffers, semaphores, values) = unsafe {
            let timeline = find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>(batch.p_next);
            let timeline = timeline.map(|it| *it).unwrap_or_default();
            (
                array(batch.p_command_buffers, batch.command_buffer_count),
                array(batch.p_signal_semaphores, batch.signal_semaphore_count),
                array(timeline.p_signal_semaphore_values, timeline.signal_semaphore_value_count),
            )
        };
        if std::mem::take(&mut self.queue.loses_next_batch) {
            self.queue.loss = Some(self.device.loss_report);
        }
        let dispatches = self.commands.dispatches_in(buffers);
        self.commands.trace(|trace| {
            trace.batches.push(dispatches);
            trace.signals += semaphores.len();
            trace.waits += batch.wait_semaphore_count;
        });
        self.queue.has_handlers = true;
        if !self.queue.is_lost() {
            let semaphores = semaphores.iter().map(|semaphore| semaphore.as_raw());
            self.queue.schedule(dispatches, semaphores.zip(values.iter().copied()));
        }
        !self.queue.is_lost()
    }
}

impl Shim {
    /// The error that a call gives because the device is lost, if it gives one.
    pub fn report_loss(&self, name: &str) -> Option<vk::Result> {
        let (loss, device) = {
            let queue = &self.state().queue;
            (queue.loss?, queue.device)
        };
        let is_counter = name == "vkGetSemaphoreCounterValue";
        let is_wait = matches!(name, "vkQueueWaitIdle" | "vkDeviceWaitIdle" | "vkWaitSemaphores");
        let reports = match loss {
            LossReport::Everywhere => is_counter || is_wait || name == "vkQueueSubmit",
            LossReport::CounterError => is_counter,
            _ => false,
        };
        if reports && (is_counter || is_wait) {
            // The library frees memory at once after a loss, so the real device must have finished
            // its work.
            let _queue = lock(&self.real_queue);
            // SAFETY: the device is alive, and no other thread is using its queue.
            _ = unsafe {
                intercept::real::<vk::PFN_vkDeviceWaitIdle>(&device, "vkDeviceWaitIdle")(device)
            };
        }
        reports.then_some(LOST)
    }

    /// Runs a real call that idles the queue, and waits for the simulated work too.
    fn idle(&self, real: impl FnOnce() -> vk::Result) -> vk::Result {
        self.release_all();
        let (_queue, mut state) = (lock(&self.real_queue), self.state());
        state.queue.has_handlers = false;
        state.queue.unfinished_queries.clear();
        let due = state.queue.delayed.last().map(|signal| signal.due);
        drop(state);
        due.inspect(|due| std::thread::sleep(due.saturating_duration_since(Instant::now())));
        real()
    }
}

intercept! {
    shim, real;

    fn vkQueueSubmit(
        queue: vk::Queue, count: u32, batches: *const vk::SubmitInfo<'_>, fence: u64
    ) -> vk::Result = {
        if count == 1 && shim.defer(queue, &*batches) {
            return vk::Result::SUCCESS;
        }
        // The host is about to watch for a read's bytes. They arrive before this call returns, so
        // that tests can count on it. Such a submit does not say which simulated queue it is for.
        let is_unsignalled_read = count == 1 && (*batches).signal_semaphore_count == 0
            && find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>((*batches).p_next).is_some();
        if is_unsignalled_read {
            shim.release_all();
        }
        let (_queue, mut state) = (lock(&shim.real_queue), shim.state());
        let mut batches = array(batches, count).to_vec();
        let has_commands = batches.iter().any(|batch| batch.command_buffer_count > 0);
        if state.queue.loss == Some(LossReport::NextSubmit) && has_commands {
            return LOST;
        }
        for batch in &mut batches {
            if !state.submit(batch) {
                batch.command_buffer_count = 0;
            }
        }
        drop(state);
        let code = real(queue, count, batches.as_ptr(), fence);
        if is_unsignalled_read {
            _ = intercept::real::<vk::PFN_vkQueueWaitIdle>(&queue, "vkQueueWaitIdle")(queue);
        }
        code
    };

    fn vkQueueWaitIdle(queue: vk::Queue) -> vk::Result = shim.idle(|| real(queue));

    fn vkDeviceWaitIdle(device: vk::Device) -> vk::Result = shim.idle(|| real(device));

    fn vkWaitSemaphores(
        device: vk::Device, info: &vk::SemaphoreWaitInfo<'_>, timeout: u64
    ) -> vk::Result = {
        let semaphores = array(info.p_semaphores, info.semaphore_count).iter();
        let times = semaphores.zip(array(info.p_values, info.semaphore_count));
        if !times.clone().all(|(it, &value)| shim.release(it.as_raw(), value)) {
            std::thread::sleep(Duration::from_nanos(timeout).min(Duration::from_millis(1)));
            return vk::Result::TIMEOUT;
        }
        let times = times.map(|(it, &value)| shim.state().queue.time_until(it.as_raw(), value));
        let (time, limit) = (times.max().unwrap_or_default(), Duration::from_nanos(timeout));
        std::thread::sleep(time.min(limit));
        if time > limit { vk::Result::TIMEOUT } else { real(device, info, timeout) }
    };

    fn vkGetSemaphoreCounterValue(device: vk::Device, semaphore: u64, value: *mut u64) -> vk::Result = {
        shim.polled(semaphore);
        let code = real(device, semaphore, value);
        *value = shim.state().queue.counter(semaphore, *value);
        code
    };

    fn vkDestroySemaphore(device: vk::Device, semaphore: u64, allocator: Ptr) = {
        let mut state = shim.state();
        let is_in_use = state.queue.signalled.remove(&semaphore).is_some() && state.queue.has_handlers;
        state.check_handlers_are_done("a timeline", is_in_use);
        state.destroyed("Semaphore");
        real(device, semaphore, allocator)
    };

    fn vkGetQueryPoolResults(
        device: vk::Device, pool: u64, first: u32, count: u32, bytes: usize, data: Ptr, stride: u64,
        flags: vk::QueryResultFlags
    ) -> vk::Result = {
        let mut state = shim.state();
        if state.queue.is_lost() {
            return LOST;
        } else if flags.contains(vk::QueryResultFlags::WAIT) {
            state.queue.unfinished_queries.remove(&pool);
        } else if state.device.late_completion && state.queue.unfinished_queries.contains(&pool) {
            return vk::Result::NOT_READY;
        }
        drop(state);
        real(device, pool, first, count, bytes, data, stride, flags)
    };

    fn vkDestroyQueryPool(device: vk::Device, pool: u64, allocator: Ptr) = {
        let mut state = shim.state();
        let is_in_use = state.queue.unfinished_queries.remove(&pool);
        state.check_handlers_are_done("a query pool", is_in_use);
        state.destroyed("QueryPool");
        real(device, pool, allocator)
    };
}
