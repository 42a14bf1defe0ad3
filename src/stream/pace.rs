//! Decides when a batch is full. Work is weighed in units of about one small dispatch.
//!
//! Batches start small, so that an idle device gets work at once. They grow, so that submits cost
//! little, but only once a batch has been timed and was quick. They shrink when one is slow, so
//! that none trips a watchdog: that of Windows resets the device after two seconds.
#![forbid(unsafe_code)]

use std::time::Duration;

/// What a command that the host must encode weighs at least. A replayed one weighs less, as it
/// does not keep the device waiting for the host.
const ENCODED: u64 = 32;
const FIRST: u64 = 16 * ENCODED;
const LARGEST: u64 = MOST_COMMANDS as u64 * ENCODED;

/// The commands in the largest batch. On NVIDIA's driver, each costs more in a batch of 512.
pub const MOST_COMMANDS: usize = 128;
/// The weight of one of a graph's command buffers. NVIDIA's GPUs replay a small step a tenth
/// slower from buffers twice as long, and a fifth slower from buffers of one step.
pub const SEGMENT_WEIGHT: u64 = 64;

/// A batch should take no longer than this.
const LONGEST: Duration = Duration::from_millis(100);

pub fn dispatch_weight(invocations: u64) -> u64 {
    (invocations >> 16).max(1)
}

pub fn transfer_weight(bytes: u64) -> u64 {
    (bytes >> 20).max(1)
}

/// Consecutive batches that were timed together.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub batches: u32,
    pub weight: u64,
    /// From the earliest moment at which the first can have begun, until now.
    pub elapsed: Duration,
}

impl Timing {
    /// The weight that the device would get through in `time`.
    fn weight_in(&self, time: Duration) -> u64 {
        (self.weight as f64 * time.div_duration_f64(self.elapsed)) as u64
    }
}

#[derive(Debug)]
pub struct Pace {
    /// The weight of the open batch.
    weight: u64,
    /// The weight at which it is full, unless `ceiling` is lower.
    size: u64,
    /// How far `size` may grow, by the timings since the device was last idle.
    proven: u64,
    /// Lowered by slow batches, and raised again by quick ones.
    ceiling: u64,
    has_watchdog: bool,
}

impl Pace {
    pub fn new(has_watchdog: bool) -> Self {
        Self { weight: 0, size: FIRST, proven: FIRST, ceiling: LARGEST, has_watchdog }
    }

    pub fn add(&mut self, weight: u64) {
        self.weight = self.weight.saturating_add(weight.max(ENCODED));
    }

    pub fn is_full(&self) -> bool {
        self.weight >= self.size.min(self.ceiling)
    }

    /// Whether batches are kept short, because one was slow.
    pub fn is_slowed(&self) -> bool {
        self.ceiling < LARGEST
    }

    /// Whether a graph's unrolled command buffer is short enough for this device.
    pub fn allows_unrolled(&self) -> bool {
        self.ceiling >= SEGMENT_WEIGHT
    }

    /// Whether replays of this many small commands fill more than that many batches, unless one of
    /// them is timed.
    pub fn needs_timing(&self, commands: u64, batches: usize) -> bool {
        self.has_watchdog && commands / (FIRST + SEGMENT_WEIGHT) > batches as u64
    }

    /// Lets batches be as large at once as the timings allow. That suits work which the host issues
    /// much faster than the device runs it.
    pub fn grow_fully(&mut self) {
        self.size = self.proven.min(self.ceiling);
    }

    /// Starts a new batch, and returns the weight of the one that was submitted.
    pub fn submitted(&mut self) -> u64 {
        if self.is_full() {
            let most = if self.has_watchdog { self.proven.min(self.ceiling) } else { LARGEST };
            self.size = (self.size + self.size / 2).min(most);
        }
        std::mem::take(&mut self.weight)
    }

    /// The first `part` of the open batch's commands were submitted. Returns their share of its weight.
    pub fn submitted_part(&mut self, part: usize, commands: usize) -> u64 {
        let share = self.weight / commands as u64 * part as u64;
        self.weight -= share;
        share
    }

    /// The device is idle. The work that follows may be of another kind, so it is timed anew.
    pub fn restart(&mut self) {
        (self.size, self.proven) = (FIRST, FIRST);
    }

    /// The batches are still running, or have ended this moment. So they take at least that long.
    pub fn took_at_least(&mut self, timing: Timing) {
        if self.has_watchdog && timing.elapsed > LONGEST * timing.batches {
            self.ceiling = timing.weight_in(LONGEST / 2).clamp(ENCODED, self.ceiling);
        }
    }

    /// The batches have ended, perhaps long ago. So they took at most that long.
    pub fn took_at_most(&mut self, timing: Timing) {
        let fits = timing.weight_in(LONGEST / 2);
        self.proven = fits.max(FIRST);
        self.ceiling = fits.clamp(self.ceiling, (2 * self.ceiling).min(LARGEST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fills and submits a batch. Returns the number of its commands, and its weight.
    fn fill(pace: &mut Pace) -> (u32, u64) {
        let mut commands = 0;
        while !pace.is_full() {
            pace.add(1);
            commands += 1;
        }
        (commands, pace.submitted())
    }

    /// The commands in each of 40 batches, on a device that takes `each` for one.
    fn batches(pace: &mut Pace, each: Duration) -> Vec<u32> {
        let batch = |_| {
            let (commands, weight) = fill(pace);
            let timing = Timing { batches: 1, weight, elapsed: each * commands };
            pace.took_at_least(timing);
            pace.took_at_most(timing);
            commands
        };
        (0..40).map(batch).collect()
    }

    const QUICK: Duration = Duration::from_micros(3);

    #[test]
    fn batches_of_quick_kernels_start_small_and_grow() {
        let sizes = batches(&mut Pace::new(true), QUICK);
        assert!(sizes.is_sorted() && sizes[0] == 16 && sizes[39] == MOST_COMMANDS as u32);
    }

    #[test]
    fn batches_do_not_grow_until_one_is_timed_after_each_idle_spell() {
        let mut pace = Pace::new(true);
        for _ in 0..2 {
            assert_eq!([(); 8].map(|()| fill(&mut pace).0), [16; 8]);
            batches(&mut pace, QUICK);
            pace.restart();
        }
    }

    #[test]
    fn batches_grow_at_once_only_as_far_as_their_timing_allows() {
        for (each, commands) in [(QUICK, MOST_COMMANDS as u32), (Duration::from_millis(1), 50)] {
            let mut pace = Pace::new(true);
            let (first, weight) = fill(&mut pace);
            pace.took_at_most(Timing { batches: 1, weight, elapsed: each * first });
            pace.grow_fully();
            assert_eq!(fill(&mut pace).0, commands);
        }
    }

    #[test]
    fn batches_of_slow_kernels_are_short_from_the_second_on_and_recover() {
        for each in [1, 10, 50, 400].map(Duration::from_millis) {
            let mut pace = Pace::new(true);
            let longest = *batches(&mut pace, each)[1..].iter().max().unwrap();
            assert!(longest == 1 || each * longest <= LONGEST, "{longest} of {each:?}");
            assert_eq!(batches(&mut pace, QUICK)[39], MOST_COMMANDS as u32);
        }
    }
}
