//! When a batch is full. Work is weighed in units of about one small dispatch.
//!
//! Batches start small, so that an idle device gets work at once, and grow, so that submits cost
//! little. They shrink when the device takes long over one, so that none trips a watchdog.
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

pub fn dispatch_weight(invocations: u64) -> u64 {
    (invocations >> 16).max(1)
}

pub fn transfer_weight(bytes: u64) -> u64 {
    (bytes >> 20).max(1)
}

#[derive(Debug)]
pub struct Pace {
    weight: u64,
    size: u64,
    ceiling: u64,
}

impl Default for Pace {
    fn default() -> Self {
        Self { weight: 0, size: FIRST, ceiling: LARGEST }
    }
}

impl Pace {
    pub fn add(&mut self, weight: u64) {
        self.weight = self.weight.saturating_add(weight.max(ENCODED));
    }

    pub fn is_full(&self) -> bool {
        self.weight >= self.size.min(self.ceiling)
    }

    /// Whether a graph's unrolled command buffer is short enough for this device.
    pub fn allows_unrolled(&self) -> bool {
        self.ceiling >= SEGMENT_WEIGHT
    }

    pub fn submitted(&mut self) {
        if self.is_full() {
            self.size = (self.size + self.size / 2).min(self.ceiling);
        }
        self.weight = 0;
    }

    /// The device has nothing to do.
    pub fn restart(&mut self) {
        self.size = FIRST;
    }

    /// The host had to wait this long for a full batch to end.
    pub fn waited(&mut self, time: Duration) {
        if time > Duration::from_millis(100) {
            self.ceiling = (self.size.min(self.ceiling) / 4).max(ENCODED);
        } else if time < Duration::from_millis(25) {
            self.ceiling = (self.ceiling * 2).min(LARGEST);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The commands in each of 40 batches, on a device that takes `each` for one.
    fn batches(each: Duration) -> Vec<u32> {
        let mut pace = Pace::default();
        let batch = |_| {
            let mut commands = 0;
            while !pace.is_full() {
                pace.add(1);
                commands += 1;
            }
            pace.submitted();
            pace.waited(each * commands);
            commands
        };
        (0..40).map(batch).collect()
    }

    #[test]
    fn batches_of_quick_kernels_start_small_and_grow() {
        let sizes = batches(Duration::from_micros(3));
        assert!(sizes.is_sorted() && sizes[0] == 16 && sizes[39] == MOST_COMMANDS as u32);
    }

    #[test]
    fn batches_of_slow_kernels_stay_short() {
        for each in [1, 10, 50, 400].map(Duration::from_millis) {
            let longest = *batches(each)[3..].iter().max().unwrap();
            assert!(each * longest <= Duration::from_millis(400), "{longest} of {each:?}");
        }
    }
}
