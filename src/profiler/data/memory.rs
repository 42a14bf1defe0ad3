//! Memory use over time, by the source line that allocated it. A program has a bounded number of
//! lines, so none is dropped.

use std::collections::BTreeMap;

use super::thinned::{Point, Thinned};
use crate::types::stats::{HolderKind, Site};

const MOST_SAMPLES: usize = 4096;
/// A line is reported as growing only if it has exceeded its own peak at least this many times.
const FEWEST_RISES: u64 = 8;

/// One block's entry in the ledger.
#[derive(Clone, Copy, Debug)]
pub struct LedgerChange {
    pub site: Site,
    pub kind: HolderKind,
    pub bytes: u64,
    /// False for the second and later blocks of one object, so that the object is counted once.
    pub counts: bool,
}

/// The memory at one moment.
#[derive(Clone, Debug)]
pub struct Sample {
    pub time: u64,
    pub used: u64,
    pub reserved: u64,
    /// The bytes of each line. Lines that first allocated after this sample have no entry.
    bytes: Box<[u64]>,
}

impl Sample {
    pub fn bytes(&self, line: usize) -> u64 {
        self.bytes.get(line).copied().unwrap_or(0)
    }
}

impl Point for Sample {
    fn time(&self) -> u64 {
        self.time
    }

    fn weight(&self) -> (u64, u64) {
        (self.used, self.reserved)
    }
}

/// When a line exceeded its own peak, measured in work done. Wall time would mislead, because one
/// slow pipeline build can take longer than a whole loop.
#[derive(Clone, Copy, Debug, Default)]
struct Rises {
    count: u64,
    first: u64,
    last: u64,
}

impl Rises {
    fn note(&mut self, clock: u64) {
        if self.count == 0 {
            self.first = clock;
        }
        self.count += u64::from(self.count == 0 || clock > self.last);
        self.last = clock;
    }

    fn are_steady(&self, clock: u64) -> bool {
        self.count >= FEWEST_RISES && 3 * (self.last - self.first) >= clock
    }
}

#[derive(Clone, Debug, Default)]
pub struct Line {
    pub at_start: u64,
    pub bytes: u64,
    pub peak: u64,
    /// The line's number of live objects, now and at its last peak.
    objects: u64,
    pub peak_objects: u64,
    pub made: u64,
    pub dropped: u64,
    by_runs: Rises,
    by_objects: Rises,
}

#[derive(Clone)]
pub struct MemoryHistory {
    pub index: BTreeMap<(Site, HolderKind), usize>,
    pub all: Vec<Line>,
    pub samples: Thinned<Sample>,
    pub peak_used: u64,
    pub peak_reserved: u64,
    pub driver_allocations: u64,
    /// Kernel runs issued so far.
    pub runs: u64,
    objects: u64,
    used: u64,
    reserved: u64,
}

impl MemoryHistory {
    /// Starts from the blocks that are allocated now.
    pub fn new(held: impl Iterator<Item = LedgerChange>, reserved: u64) -> Self {
        let mut lines = Self {
            index: BTreeMap::new(),
            all: Vec::new(),
            samples: Thinned::new(MOST_SAMPLES),
            peak_used: 0,
            peak_reserved: 0,
            driver_allocations: 0,
            runs: 0,
            objects: 0,
            used: 0,
            reserved,
        };
        for change in held {
            let line = lines.apply(change, u64::wrapping_add);
            (line.at_start, line.peak, line.peak_objects) = (line.bytes, line.bytes, line.objects);
        }
        lines.sample(0);
        lines
    }

    /// Whether a line kept exceeding its own peak over a large part of the work.
    pub fn is_growing(&self, line: &Line) -> bool {
        match self.runs {
            0 => line.by_objects.are_steady(self.objects),
            runs => line.by_runs.are_steady(runs),
        }
    }

    pub(super) fn change(
        &mut self,
        time: u64,
        before: Option<LedgerChange>,
        after: Option<LedgerChange>,
    ) {
        if let Some(change) = before {
            self.apply(change, u64::wrapping_sub).dropped += u64::from(change.counts);
        }
        if let Some(change) = after {
            self.objects += 1;
            let (runs, objects) = (self.runs, self.objects);
            let line = self.apply(change, u64::wrapping_add);
            line.made += u64::from(change.counts);
            if line.bytes > line.peak {
                (line.peak, line.peak_objects) = (line.bytes, line.objects);
                line.by_runs.note(runs);
                line.by_objects.note(objects);
            }
        }
        if before.or(after).is_some() {
            self.sample(time);
        }
    }

    pub(super) fn reserve(&mut self, time: u64, reserved: u64) {
        self.driver_allocations += u64::from(reserved > self.reserved);
        self.reserved = reserved;
        self.sample(time);
    }

    fn apply(&mut self, change: LedgerChange, apply: fn(u64, u64) -> u64) -> &mut Line {
        if change.kind != HolderKind::Foreign {
            self.used = apply(self.used, change.bytes);
        }
        let index = *self.index.entry((change.site, change.kind)).or_insert(self.all.len());
        self.all.resize_with(self.index.len(), Line::default);
        let line = &mut self.all[index];
        line.bytes = apply(line.bytes, change.bytes);
        line.objects = apply(line.objects, change.counts.into());
        line
    }

    fn sample(&mut self, time: u64) {
        let Self { used, reserved, .. } = *self;
        self.peak_used = self.peak_used.max(used);
        self.peak_reserved = self.peak_reserved.max(reserved);
        let bytes = self.all.iter().map(|line| line.bytes).collect();
        self.samples.push(Sample { time, used, reserved, bytes });
    }
}

#[cfg(test)]
mod tests {
    use std::panic::Location;

    use super::*;

    fn buffer(bytes: u64) -> Option<LedgerChange> {
        Some(LedgerChange {
            site: Location::caller(),
            kind: HolderKind::Buffer,
            bytes,
            counts: true,
        })
    }

    #[test]
    fn a_thinned_timeline_keeps_its_start_its_peak_and_its_end() {
        let mut lines = MemoryHistory::new([].into_iter(), 0);
        for step in 1..100_000 {
            let held = buffer(if step == 777 { 1 << 30 } else { step % 100 + 1 });
            lines.change(5000 * step, None, held);
            lines.change(5000 * step + 1, held, None);
            assert!(lines.samples.items().len() <= MOST_SAMPLES);
        }
        let samples = lines.samples.items();
        assert!(samples.len() > MOST_SAMPLES / 4 && samples.is_sorted_by_key(|at| at.time));
        let peak = samples.iter().position(|sample| sample.used == 1 << 30).unwrap();
        assert_eq!((samples[peak].time, samples[peak + 1].used), (5000 * 777, 0));
        assert!(samples[0].time < 5000 * 200 && samples[samples.len() - 1].used == 0);
    }

    #[test]
    fn only_growth_that_goes_on_through_the_work_is_called_growing() {
        // Allocates `at_once` buffers first, then one before each of the first `until` of 100 runs.
        let is_growing = |at_once: u64, until: u64| {
            let mut lines = MemoryHistory::new([].into_iter(), 0);
            (0..at_once).for_each(|_| lines.change(0, None, buffer(64)));
            for run in 0..100 {
                lines.change(0, None, buffer(64).filter(|_| run < until));
                lines.runs += 1;
            }
            lines.is_growing(&lines.all[0])
        };
        assert!(is_growing(0, 100) && is_growing(500, 50));
        assert!(!is_growing(500, 0) && !is_growing(0, 16));
    }
}
