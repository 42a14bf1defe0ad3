//! Times batches while a profile is running, and adds the results to the profile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::data::{BatchInfo, Ran};
use super::{BatchTimestamps, HostCall, Profiler};
use crate::types::error::Result;
use crate::types::stats::Activity;
use crate::types::sync_point::MOST_QUEUES;
use crate::types::{QueueId, SyncPoint};
use crate::vulkan::{Device, Timestamps};

/// Some drivers idle the device to read timestamps. So they are read only once it is idle anyway,
/// or this many batches are unread.
const MOST_UNREAD: usize = 48;

/// A batch that is being timed.
pub struct Timed {
    pub timestamps: BatchTimestamps,
    /// When its encoding began. `launch` replaces this with the time of its submit.
    time: Instant,
    info: BatchInfo,
}

impl Timed {
    fn has_ended(&self, done: &SyncPoint) -> bool {
        self.info.last <= done[self.info.queue]
    }
}

pub struct Timer {
    device: Arc<Device>,
    profiler: Arc<Profiler>,
    /// The valid bits of each queue's timestamps, asked of the driver at its first timed batch.
    bits: [Option<u32>; MOST_QUEUES],
    /// In the order in which they were submitted.
    unread: VecDeque<Timed>,
    spare: Vec<BatchTimestamps>,
}

impl Timer {
    pub fn new(device: Arc<Device>, profiler: Arc<Profiler>) -> Self {
        let (bits, unread, spare) = Default::default();
        Self { device, profiler, bits, unread, spare }
    }

    /// A kernel run has been issued.
    #[inline]
    pub fn note_run(&self) {
        self.profiler.note(|profile| profile.lines.runs += 1);
    }

    /// Room for the timestamps of a batch of that many commands, if a profile is running. If the
    /// batch is not launched, dropping the result undoes everything.
    #[inline]
    pub fn begin(&mut self, commands: usize, info: BatchInfo) -> Result<Option<Timed>> {
        let Some(time) = self.profiler.begin() else { return Ok(None) };
        Ok(Some(Timed {
            timestamps: self.timestamps(info.queue, commands as u32 + 1)?,
            time,
            info,
        }))
    }

    #[cold]
    fn timestamps(&mut self, queue: QueueId, marks: u32) -> Result<BatchTimestamps> {
        if *self.bits[queue.index()].get_or_insert_with(|| self.device.timestamp_bits(queue)) == 0 {
            return Ok(BatchTimestamps::default());
        }
        let mut timestamps = self.spare.pop().unwrap_or_default();
        timestamps.marks.clear();
        timestamps.is_cleared = self.device.families.is_transfer(queue);
        let queries = match timestamps.queries.take().filter(|room| room.capacity >= marks) {
            Some(queries) => queries,
            // SAFETY: the queue has timestamps.
            None => unsafe { Timestamps::new(&self.device, marks.next_multiple_of(32)) }?,
        };
        let queries = timestamps.queries.insert(queries);
        if timestamps.is_cleared {
            // SAFETY: a transfer queue has timestamps only if the host can reset them, and these
            // are new or have been read.
            unsafe { queries.reset() }?;
        }
        Ok(timestamps)
    }

    /// Records that the batch was submitted. `activity` is the context's total including it.
    #[cold]
    pub fn launch(&mut self, batch: Timed, submit: Instant, activity: &Activity) {
        self.profiler.end(Some(batch.time), HostCall::Submit);
        self.profiler.note(|profile| profile.submitted(&batch.info, activity));
        self.unread.push_back(Timed { time: submit, ..batch });
    }

    #[inline]
    pub fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Like `read`, but only if the device is idle or too many batches are unread.
    #[cold]
    pub fn retire(&mut self, done: SyncPoint) {
        let done = self.with_predecessors(done);
        if self.unread.len() >= MOST_UNREAD || self.unread.iter().all(|it| it.has_ended(&done)) {
            self.read(done);
        }
    }

    /// What has finished if `done` has: a batch ends only after those that it waits for.
    fn with_predecessors(&self, mut done: SyncPoint) -> SyncPoint {
        for batch in self.unread.iter().rev() {
            if batch.has_ended(&done) {
                done.join(&batch.info.after);
            }
        }
        done
    }

    /// Reads the timestamps of the batches that have ended by `done`.
    #[cold]
    pub fn read(&mut self, done: SyncPoint) {
        let done = self.with_predecessors(done);
        while let Some(index) = self.unread.iter().position(|batch| batch.has_ended(&done))
            && let Some(Timed { timestamps, time, info }) = self.unread.remove(index)
        {
            // Read even if the profile is over: a driver may use the queries until they are read.
            let queries = timestamps.queries.as_ref().filter(|_| !self.device.is_lost());
            // SAFETY: the batch has ended, and wrote one for each mark.
            let ticks = queries.and_then(|it| unsafe { it.read(timestamps.marks.len()) }.ok());
            let bits = self.bits[info.queue.index()].unwrap_or(64);
            let times = ticks.map(|ticks| nanoseconds(&ticks, bits, self.device.abilities.tick));
            let steps = timestamps.marks.iter().enumerate().filter_map(|(index, step)| {
                Some((step.as_ref()?, times.as_ref().map(|times| times[index - 1]..times[index])))
            });
            let steps: Vec<Ran<'_>> = steps.collect();
            self.profiler.note(|profile| profile.ran(&info, time, &steps));
            if timestamps.queries.is_some() {
                self.spare.push(timestamps);
            }
        }
        if !self.profiler.is_on() {
            self.spare = Vec::new();
        }
    }

    /// Like `read`, and then frees the spare query pools.
    pub fn trim(&mut self, done: SyncPoint) {
        self.read(done);
        self.spare = Vec::new();
    }
}

/// The time from the first reading to each, on a clock of `bits` bits that wraps. A reading that
/// lies before an earlier one counts as equal to it.
fn nanoseconds(ticks: &[u64], bits: u32, tick: f32) -> Vec<u64> {
    let mask = u64::MAX >> (64 - bits);
    let (mut latest, mut elapsed) = (ticks.first().copied().unwrap_or(0), 0u64);
    let advance = |&reading: &u64| {
        let step = reading.wrapping_sub(latest) & mask;
        // The second bound, several hours, keeps a corrupt reading from overflowing a total.
        if step <= (mask / 2).min(1 << 44) {
            (latest, elapsed) = (reading, elapsed + step);
        }
        (elapsed as f64 * f64::from(tick)).round() as u64
    };
    ticks.iter().map(advance).collect()
}

#[cfg(test)]
mod tests {
    use super::nanoseconds;

    #[test]
    fn readings_are_scaled_and_survive_a_wrap_and_a_step_back() {
        let top = 1 << 36;
        assert_eq!(nanoseconds(&[top - 10, top - 2, 6, 4, 10], 36, 2.5), [0, 20, 40, 40, 50]);
        assert_eq!(nanoseconds(&[u64::MAX - 1, 3], 64, 1.0), [0, 5]);
    }
}
