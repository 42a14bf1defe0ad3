//! Decides where barriers go on one queue. [`Hazards`] remembers the last command that read or
//! wrote each range of a block, and [`BarrierHistory`] what the barriers so far cover.
#![forbid(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use crate::types::CommandNumber;
use crate::types::barrier::{Barrier, DOMAINS, Domains, WRITING};

/// For each pair of domains, the last command that a barrier between them covers.
#[derive(Debug, Default)]
pub struct BarrierHistory([[CommandNumber; DOMAINS]; DOMAINS]);

impl BarrierHistory {
    /// Notes a barrier that follows command `last`.
    #[inline]
    pub fn apply(&mut self, barrier: Barrier, last: CommandNumber) {
        for to in barrier.to.indices() {
            for from in barrier.from.indices() {
                self.0[to][from] = last;
            }
        }
    }

    /// Widens `barrier` so that an access that follows `last_access` is safe behind it.
    #[inline]
    pub fn require(
        &self,
        barrier: &mut Barrier,
        last_access: &LastAccess,
        domains: Domains,
        writes: bool,
    ) {
        for to in domains.indices() {
            // Only the domains that can write conflict with a read.
            for from in 0..if writes { DOMAINS } else { WRITING } {
                if last_access.conflicting(from, writes) > self.0[to][from] {
                    barrier.from |= Domains::at(from);
                    barrier.to |= Domains::at(to);
                }
            }
        }
    }
}

/// The last commands that read and wrote a range, by domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LastAccess {
    read: [CommandNumber; DOMAINS],
    written: [CommandNumber; WRITING],
}

impl LastAccess {
    /// The last command that must end before the host or another queue may read, or write.
    pub fn due(&self, writes: bool) -> CommandNumber {
        (0..DOMAINS).map(|from| self.conflicting(from, writes)).max().unwrap_or_default()
    }

    #[inline]
    fn conflicting(&self, domain: usize, writes: bool) -> CommandNumber {
        let written = self.written.get(domain).copied().unwrap_or_default();
        if writes { written.max(self.read[domain]) } else { written }
    }

    #[inline]
    fn note(&mut self, domains: Domains, writes: bool, command: CommandNumber) {
        for domain in domains.indices() {
            match self.written.get_mut(domain) {
                Some(written) if writes => *written = command,
                _ => self.read[domain] = command,
            }
        }
    }

    fn join(&mut self, other: &Self) {
        self.read = std::array::from_fn(|i| self.read[i].max(other.read[i]));
        self.written = std::array::from_fn(|i| self.written[i].max(other.written[i]));
    }
}

/// The last accesses to one block, by byte range, or by level for an image.
///
/// Its size is bounded, so that a dispatch costs the same beside ten temporaries and beside ten
/// thousand. Past the bound, neighbours that were used longest ago are joined: that can add a barrier, and
/// never removes one.
#[derive(Debug, Default)]
pub struct Hazards {
    /// Sorted. Each reaches to the start of the next, and the last to infinity. Below the first,
    /// nothing has happened.
    segments: SmallVec<[(u64, LastAccess); 2]>,
    /// Where the last access began. The next is most often to the same range.
    recent: usize,
}

const MOST_SEGMENTS: usize = 32;

impl Hazards {
    /// Whether the segment at `recent` is exactly this range.
    #[inline]
    fn is_recent(&self, range: &Range<u64>) -> bool {
        let from_recent = self.segments.get(self.recent..);
        matches!(from_recent, Some([(start, _), (end, _), ..]) if (*start..*end) == *range)
    }

    #[inline]
    pub fn last_access(&self, range: Range<u64>) -> LastAccess {
        if self.is_recent(&range) { self.segments[self.recent].1 } else { self.join_all(range) }
    }

    fn join_all(&self, range: Range<u64>) -> LastAccess {
        let first = self.segments.partition_point(|&(start, _)| start <= range.start);
        let mut last_access = LastAccess::default();
        for (start, segment) in &self.segments[first.saturating_sub(1)..] {
            if *start >= range.end {
                break;
            }
            last_access.join(segment);
        }
        last_access
    }

    #[inline]
    pub fn note(
        &mut self,
        range: Range<u64>,
        domains: Domains,
        writes: bool,
        command: CommandNumber,
    ) {
        let end = if self.is_recent(&range) { self.recent + 1 } else { self.split_around(range) };
        for (_, last_access) in &mut self.segments[self.recent..end] {
            last_access.note(domains, writes, command);
        }
    }

    /// Makes the range a run of whole segments from `recent` on, and returns the end of that run.
    fn split_around(&mut self, range: Range<u64>) -> usize {
        if self.segments.len() + 2 > MOST_SEGMENTS {
            self.coarsen();
        }
        self.recent = self.split(range.start);
        self.split(range.end)
    }

    /// The index of the segment that starts at `at`, made if need be.
    fn split(&mut self, at: u64) -> usize {
        self.segments.binary_search_by_key(&at, |&(start, _)| start).unwrap_or_else(|index| {
            let last_access = index.checked_sub(1).map(|before| self.segments[before].1);
            // All at once, so that a loop allocates in its first turns or never.
            if self.segments.len() == self.segments.capacity() {
                self.segments.grow(MOST_SEGMENTS);
            }
            self.segments.insert(index, (at, last_access.unwrap_or_default()));
            index
        })
    }

    /// Removes the half of the boundaries whose two sides were used longest ago.
    #[cold]
    fn coarsen(&mut self) {
        let count = self.segments.len();
        let mut ages = [(CommandNumber::NONE, 0); MOST_SEGMENTS];
        for (index, pair) in self.segments.windows(2).enumerate() {
            ages[index] = (pair[0].1.due(true).max(pair[1].1.due(true)), index + 1);
        }
        // The last boundary stays: beyond it lies the untouched room that new temporaries take.
        let (oldest, ..) = ages[..count - 2].select_nth_unstable(count / 2);
        let removed = oldest.iter().fold(0u64, |set, &(_, index)| set | 1 << index);
        let mut kept = 0;
        for index in 1..count {
            let segment = self.segments[index];
            if removed >> index & 1 == 1 {
                self.segments[kept].1.join(&segment.1);
            } else {
                kept += 1;
                self.segments[kept] = segment;
            }
        }
        self.segments.truncate(kept + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Done {
        range: Range<u64>,
        domain: Domains,
        writes: bool,
        /// The domains that barriers have since ordered it before.
        before: Domains,
    }

    /// Runs random accesses beside a model that remembers every one. Returns how many barriers
    /// the model did not need.
    fn needless_barriers(seed: u64, bytes: u64) -> usize {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut order, mut hazards) = (BarrierHistory::default(), Hazards::default());
        let (mut done, mut needless) = (Vec::<Done>::new(), 0);
        for command in (1..400).map(CommandNumber) {
            let start = random.u64(0..bytes);
            let range = start..(start + random.u64(1..8)).min(bytes);
            let index = random.usize(0..DOMAINS);
            let (domain, writes) = (Domains::at(index), index < WRITING && random.bool());
            let conflicts = |old: &&Done| {
                (writes || old.writes) && old.range.start < range.end && range.start < old.range.end
            };
            let unordered = |done: &[Done]| {
                done.iter().filter(conflicts).any(|old| !old.before.contains(domain))
            };

            let mut barrier = Barrier::default();
            order.require(&mut barrier, &hazards.last_access(range.clone()), domain, writes);
            needless += usize::from(!barrier.is_empty() && !unordered(&done));
            order.apply(barrier, CommandNumber(command.0 - 1));
            for old in done.iter_mut().filter(|old| barrier.from.contains(old.domain)) {
                old.before |= barrier.to;
            }
            assert!(!unordered(&done), "seed {seed}, {command:?}");

            hazards.note(range.clone(), domain, writes, command);
            assert!(hazards.last_access(range.clone()).due(true) == command);
            assert!(hazards.segments.len() <= MOST_SEGMENTS);
            done.push(Done { range, domain, writes, before: Domains::NONE });
        }
        needless
    }

    #[test]
    fn a_barrier_stands_exactly_where_there_is_a_hazard() {
        assert!((0..30).all(|seed| needless_barriers(seed, 28) == 0));
    }

    #[test]
    fn no_hazard_is_missed_among_more_ranges_than_are_remembered() {
        assert!((0..30).map(|seed| needless_barriers(seed, 1000)).sum::<usize>() > 0);
    }

    #[test]
    fn ten_thousand_fresh_ranges_need_no_barrier() {
        let (order, mut hazards) = (BarrierHistory::default(), Hazards::default());
        for command in 1..10_000 {
            let (range, mut barrier) = (command * 256..command * 256 + 40, Barrier::default());
            order.require(
                &mut barrier,
                &hazards.last_access(range.clone()),
                Domains::STORAGE,
                true,
            );
            assert!(barrier.is_empty());
            hazards.note(range, Domains::STORAGE, true, CommandNumber(command));
        }
    }
}
