//! Runs simulated queues in the worst order that their waits allow.
//!
//! A batch is held back until the host waits for it, or for a batch that waits for it. So whatever
//! is not ordered after it overtakes it, and a missing wait gives wrong values on every run. A queue
//! is known by the timeline that its batches signal.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};

use super::intercept::{self, array, find_in_chain};
use super::{Shim, lock, with_state};

/// A program may poll instead of waiting, so a timeline's oldest batch runs after this many polls.
const POLLS: u32 = 200;
/// A test that blocks on a stalled device fails after this long, instead of hanging.
const LONGEST_STALL: Duration = Duration::from_secs(60);

struct Batch {
    queue: vk::Queue,
    buffers: Vec<vk::CommandBuffer>,
    waits: Vec<(u64, u64)>,
    value: u64,
}

#[derive(Default)]
pub struct Deferred {
    /// For each timeline, its batches in order.
    held: HashMap<u64, VecDeque<Batch>>,
    polls: HashMap<u64, u32>,
    stalled_since: Option<Instant>,
    /// The last value that was submitted for each timeline.
    submitted: HashMap<u64, u64>,
}

/// While it is set, no batch starts, as if the device were busy with something long.
pub fn stall(on: bool) {
    with_state(|state| state.deferred.stalled_since = on.then(Instant::now));
}

/// The dispatches that have been submitted, and that nothing has needed yet.
pub fn held_dispatches() -> u32 {
    with_state(|state| {
        let held = state.deferred.held.values().flatten();
        held.map(|batch| state.commands.dispatches_in(&batch.buffers)).sum()
    })
}

impl Shim {
    /// Takes a batch that signals a timeline, if the device defers. Returns whether it did.
    ///
    /// # Safety
    /// `batch` must be valid.
    pub unsafe fn defer(&self, queue: vk::Queue, batch: &vk::SubmitInfo<'_>) -> bool {
        let mut state = self.state();
        if !state.device.defers_batches || batch.signal_semaphore_count == 0 {
            return false;
        }
        // SAFETY: the caller's promise, and the library signals only timelines.
        let (signal, batch) = unsafe {
            let values =
                *find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>(batch.p_next).unwrap();
            let waits = array(batch.p_wait_semaphores, batch.wait_semaphore_count).iter();
            let waited = array(values.p_wait_semaphore_values, batch.wait_semaphore_count);
            let waits = waits.map(|it| it.as_raw()).zip(waited.iter().copied()).collect();
            let buffers = array(batch.p_command_buffers, batch.command_buffer_count).to_vec();
            let value = *values.p_signal_semaphore_values;
            ((*batch.p_signal_semaphores).as_raw(), Batch { queue, buffers, waits, value })
        };
        let is_early =
            |(timeline, value): &(u64, u64)| state.deferred.submitted.get(timeline) < Some(value);
        if batch.waits.iter().any(is_early) {
            state.violations.push("a batch waits for one that has not been submitted".into());
        }
        state.deferred.submitted.insert(signal, batch.value);
        state.deferred.held.entry(signal).or_default().push_back(batch);
        true
    }

    /// Starts all that a timeline needs to reach `value`. Returns false if the device is stalled.
    pub fn release(&self, timeline: u64, value: u64) -> bool {
        let _queue = lock(&self.real_queue);
        let mut state = self.state();
        if state.deferred.stalled_since.take_if(|since| since.elapsed() > LONGEST_STALL).is_some() {
            state.violations.push("the test blocked on a stalled device".into());
        }
        let front = state.deferred.held.get(&timeline).and_then(VecDeque::front);
        if state.deferred.stalled_since.is_some() {
            return front.is_none_or(|batch| batch.value > value);
        }
        drop(state);
        self.release_locked(timeline, value);
        true
    }

    /// Starts every batch.
    pub fn release_all(&self) {
        let _queue = lock(&self.real_queue);
        let timelines: Vec<_> = self.state().deferred.held.keys().copied().collect();
        timelines.into_iter().for_each(|timeline| self.release_locked(timeline, u64::MAX));
    }

    pub fn polled(&self, timeline: u64) {
        let mut state = self.state();
        let Some(oldest) = state.deferred.held.get(&timeline).and_then(VecDeque::front) else {
            return;
        };
        let (value, polls) = (oldest.value, state.deferred.polls.entry(timeline).or_default());
        *polls += 1;
        if polls.is_multiple_of(POLLS) {
            drop(state);
            self.release(timeline, value);
        }
    }

    fn release_locked(&self, timeline: u64, value: u64) {
        let next =
            || self.state().deferred.held.get_mut(&timeline)?.pop_front_if(|it| it.value <= value);
        while let Some(Batch { queue, buffers, waits, value }) = next() {
            waits.iter().for_each(|&(other, value)| self.release_locked(other, value));
            let (waits, waited): (Vec<_>, Vec<_>) =
                waits.iter().map(|it| (vk::Semaphore::from_raw(it.0), it.1)).unzip();
            let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
            let (signals, signalled) = ([vk::Semaphore::from_raw(timeline)], [value]);
            let mut values = vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(&waited)
                .signal_semaphore_values(&signalled);
            let mut batch = vk::SubmitInfo::default()
                .wait_semaphores(&waits)
                .wait_dst_stage_mask(&stages)
                .command_buffers(&buffers)
                .signal_semaphores(&signals)
                .push_next(&mut values);
            // SAFETY: it is the batch that the library submitted, and the caller has locked the queue.
            unsafe {
                if !self.state().submit(&batch) {
                    batch.command_buffer_count = 0;
                }
                let submit: vk::PFN_vkQueueSubmit = intercept::real(&queue, "vkQueueSubmit");
                // The layer reports a broken rule in a message, which fails the test.
                _ = submit(queue, 1, &batch, vk::Fence::null());
            }
        }
    }
}
