//! The exact totals of one kernel or one kind of call, and how they are spread over time.

use std::ops::Range;

const MOST_BINS: u64 = 512;

#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub count: u64,
    pub bytes: u64,
    pub barriers: u64,
    /// How many of the `count` runs were timed. The times below cover only those.
    pub timed: u64,
    pub total: u64,
    pub shortest: u64,
    pub longest: u64,
    pub load: Load,
}

impl Totals {
    pub(super) fn count(&mut self, bytes: u64, behind_barrier: bool) {
        self.count += 1;
        self.bytes += bytes;
        self.barriers += u64::from(behind_barrier);
    }

    pub(super) fn time(&mut self, span: Range<u64>) {
        let time = span.end - span.start;
        self.shortest = if self.timed == 0 { time } else { self.shortest.min(time) };
        self.longest = self.longest.max(time);
        self.total += time;
        self.timed += 1;
        self.load.add(span);
    }
}

/// The busy time in each of a bounded number of equal bins.
#[derive(Clone, Debug, Default)]
pub struct Load {
    bins: Vec<u64>,
    shift: u32,
}

impl Load {
    pub fn bins(&self) -> &[u64] {
        &self.bins
    }

    pub fn bin_width(&self) -> u64 {
        1 << self.shift
    }

    /// Merges neighbouring bins until they cover `time`.
    pub fn reach(&mut self, time: u64) {
        while time >> self.shift >= MOST_BINS {
            self.bins = self.bins.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.shift += 1;
        }
    }

    fn add(&mut self, span: Range<u64>) {
        self.reach(span.end);
        let (first, last) = (span.start >> self.shift, span.end >> self.shift);
        self.bins.resize(self.bins.len().max(last as usize + 1), 0);
        for bin in first..=last {
            let (start, end) = (bin << self.shift, (bin + 1) << self.shift);
            self.bins[bin as usize] += span.end.min(end) - span.start.max(start);
        }
    }
}
