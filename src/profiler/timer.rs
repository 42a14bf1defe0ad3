//! Times batches while a profile is running, and adds the results to the profile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::data::Ran;
use super::{BatchTimestamps, HostCall, Profiler};
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::types::stats::Activity;
use crate::vulkan::{Device, Timestamps};

/// Some drivers idle the device to read timestamps. So they are read only when the device is idle
/// anyway, or when this many batches are waiting.
const MOST_UNREAD: usize = 48;

/// A batch that is being timed.
pub struct Timed {
    pub timestamps: BatchTimestamps,
    /// When its encoding began. `launch` replaces this with the time of its submit.
    time: Instant,
    /// Its last command.
    last: CommandNumber,
}

pub struct Timer {
    device: Arc<Device>,
    profiler: Arc<Profiler>,
    /// The valid bits of a timestamp, queried at the first timed batch.
    bits: Option<u32>,
    unread: VecDeque<Timed>,
    spare: Vec<BatchTimestamps>,
}

impl Timer {
    pub fn new(device: Arc<Device>, profiler: Arc<Profiler>) -> Self {
        Self { device, profiler, bits: None, unread: VecDeque::new(), spare: Vec::new() }
    }

    /// A kernel run has been issued.
    #[inline]
    pub fn note_run(&self) {
        self.profiler.note(|profile| profile.lines.runs += 1);
    }

    /// Prepares timestamps for a batch of that many commands, if a profile is running. If the batch
    /// is never submitted, just drop the result.
    #[inline]
    pub fn begin(&mut self, commands: usize, last: CommandNumber) -> Result<Option<Timed>> {
        let Some(time) = self.profiler.begin() else { return Ok(None) };
        Ok(Some(Timed { timestamps: self.timestamps(commands as u32 + 1)?, time, last }))
    }

    #[cold]
    fn timestamps(&mut self, marks: u32) -> Result<BatchTimestamps> {
        let mut timestamps = self.spare.pop().unwrap_or_default();
        timestamps.marks.clear();
        let bits = *self.bits.get_or_insert_with(|| self.device.timestamp_bits());
        if bits > 0 && timestamps.queries.as_ref().is_none_or(|room| room.capacity < marks) {
            // SAFETY: the queue has timestamps.
            let room = unsafe { Timestamps::new(&self.device, marks.next_multiple_of(32)) }?;
            timestamps.queries = Some(room);
        }
        Ok(timestamps)
    }

    /// Records that the batch was submitted. `activity` is the context's total including it.
    #[cold]
    pub fn launch(&mut self, batch: Timed, submit: Instant, activity: &Activity) {
        self.profiler.end(Some(batch.time), HostCall::Submit);
        self.profiler.note(|profile| profile.submitted(batch.last, activity));
        self.unread.push_back(Timed { time: submit, ..batch });
    }

    /// Like `read`, but only if the device is idle or too many batches are unread.
    #[inline]
    pub fn retire(&mut self, done: CommandNumber) {
        let is_due = |newest: &Timed| newest.last <= done || self.unread.len() >= MOST_UNREAD;
        if self.unread.back().is_some_and(is_due) {
            self.read(done);
        }
    }

    /// Reads the timestamps of the batches that end with command `done` or earlier.
    #[cold]
    pub fn read(&mut self, done: CommandNumber) {
        while let Some(Timed { timestamps, time, last }) =
            self.unread.pop_front_if(|it| it.last <= done)
        {
            // Read even if the profile is over: a driver may use the queries until they are read.
            let queries = timestamps.queries.as_ref().filter(|_| !self.device.is_lost());
            // SAFETY: the batch has ended, and it wrote one timestamp for each mark.
            let ticks = queries.and_then(|it| unsafe { it.read(timestamps.marks.len()) }.ok());
            let times = ticks.map(|ticks| {
                nanoseconds(&ticks, self.bits.unwrap_or(64), self.device.abilities.tick)
            });
            let steps = timestamps.marks.iter().enumerate().filter_map(|(index, step)| {
                Some((step.as_ref()?, times.as_ref().map(|times| times[index - 1]..times[index])))
            });
            let steps: Vec<Ran<'_>> = steps.collect();
            self.profiler.note(|profile| profile.ran(last, time, &steps));
            self.spare.push(timestamps);
        }
        if !self.profiler.is_on() {
            self.spare = Vec::new();
        }
    }

    /// Like `read`, and then frees the spare query pools.
    pub fn trim(&mut self, done: CommandNumber) {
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
