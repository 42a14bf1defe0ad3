//! The free ranges of one stretch of memory: best fit, with neighbours joined.
#![forbid(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Debug, Default)]
pub struct FreeRanges {
    /// Start to end.
    by_start: BTreeMap<u64, u64>,
    /// Length, then start.
    by_length: BTreeSet<(u64, u64)>,
}

impl FreeRanges {
    pub fn new(free: Range<u64>) -> Self {
        let mut ranges = Self::default();
        ranges.insert(free);
        ranges
    }

    pub fn take(&mut self, bytes: u64, alignment: u64) -> Option<Range<u64>> {
        let fits = |&&(length, start): &&(u64, u64)| {
            start.next_multiple_of(alignment) + bytes <= start + length
        };
        // Among many small gaps that alignment spoils, give up and take one that is sure to do.
        let snug = self.by_length.range((bytes, 0)..).take(8).find(fits);
        let sure = || self.by_length.range((bytes + alignment, 0)..).next();
        let &(length, start) = snug.or_else(sure)?;
        let at = start.next_multiple_of(alignment);
        self.remove(start..start + length);
        self.insert(start..at);
        self.insert(at + bytes..start + length);
        Some(at..at + bytes)
    }

    pub fn give_back(&mut self, mut range: Range<u64>) {
        if let Some((&start, &end)) = self.by_start.range(..range.start).next_back()
            && end == range.start
        {
            self.remove(start..end);
            range.start = start;
        }
        if let Some(&end) = self.by_start.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range);
    }

    fn insert(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.by_start.insert(range.start, range.end);
            self.by_length.insert((range.end - range.start, range.start));
        }
    }

    fn remove(&mut self, range: Range<u64>) {
        self.by_start.remove(&range.start);
        self.by_length.remove(&(range.end - range.start, range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_aligned_disjoint_and_join_up_again() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut ranges, mut live) = (FreeRanges::new(0..10_000), Vec::<Range<u64>>::new());
            for _ in 0..400 {
                let (bytes, alignment) = (random.u64(1..500), 1 << random.u8(0..9));
                if random.u8(0..3) == 0 && !live.is_empty() {
                    ranges.give_back(live.swap_remove(random.usize(0..live.len())));
                } else if let Some(new) = ranges.take(bytes, alignment) {
                    assert!(new.start % alignment == 0 && new.end == new.start + bytes);
                    assert!(live.iter().all(|old| old.end <= new.start || new.end <= old.start));
                    live.push(new);
                }
            }
            live.into_iter().for_each(|range| ranges.give_back(range));
            assert_eq!(ranges.take(10_000, 256), Some(0..10_000));
        }
    }
}
