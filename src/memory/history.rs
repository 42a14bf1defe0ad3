//! The commands that have used a block, on every queue.
//!
//! Within a queue, a conflict is settled by a barrier. Between queues it is settled by a wait on
//! the other queue's timeline. So each queue's accesses are kept apart.
#![forbid(unsafe_code)]

use std::ops::Range;

use smallvec::SmallVec;

use super::hazards::{Hazards, LastAccess};
use crate::types::barrier::Domains;
use crate::types::{CommandNumber, QueueId, SyncPoint};

/// It has an entry for each queue that has used the block. Most blocks meet only one.
#[derive(Debug, Default)]
pub struct History(SmallVec<[OnQueue; 1]>);

#[derive(Debug)]
struct OnQueue {
    queue: QueueId,
    last_use: CommandNumber,
    hazards: Hazards,
}

impl History {
    /// The last accesses to a range by one queue, which decide that queue's barriers.
    #[inline]
    pub fn last_access(&self, queue: QueueId, range: Range<u64>) -> LastAccess {
        let entry = self.0.iter().find(|entry| entry.queue == queue);
        entry.map_or_else(LastAccess::default, |entry| entry.hazards.last_access(range))
    }

    /// What must finish before a range is read, or before it is written.
    #[inline]
    pub fn conflicts(&self, range: Range<u64>, writes: bool) -> SyncPoint {
        let due = |entry: &OnQueue| entry.hazards.last_access(range.clone()).due(writes);
        self.0.iter().map(|entry| (entry.queue, due(entry))).collect()
    }

    /// The last command on each queue that has used the block.
    #[inline]
    pub fn last_uses(&self) -> impl Iterator<Item = (QueueId, CommandNumber)> {
        self.0.iter().map(|entry| (entry.queue, entry.last_use))
    }

    /// Whether no other queue has used the block.
    #[inline]
    pub fn is_only_on(&self, queue: QueueId) -> bool {
        self.0.iter().all(|entry| entry.queue == queue)
    }

    /// What must finish before the block is destroyed.
    pub fn last_use(&self) -> SyncPoint {
        self.last_uses().collect()
    }

    /// A use of the block that has not finished by `done`, if there is one.
    #[inline]
    pub fn unfinished(&self, done: &SyncPoint) -> Option<(QueueId, CommandNumber)> {
        self.last_uses().find(|&(queue, command)| command > done[queue])
    }

    #[inline]
    pub fn note(
        &mut self,
        (queue, command): (QueueId, CommandNumber),
        range: Range<u64>,
        domains: Domains,
        writes: bool,
    ) {
        let index = self.0.iter().position(|entry| entry.queue == queue).unwrap_or_else(|| {
            self.0.push(OnQueue { queue, last_use: command, hazards: Hazards::default() });
            self.0.len() - 1
        });
        self.0[index].last_use = command;
        self.0[index].hazards.note(range, domains, writes, command);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs random accesses beside a model that remembers every one.
    #[test]
    fn the_conflicts_on_each_queue_are_those_of_a_plain_list() {
        for (seed, bytes) in (0..40).map(|seed| (seed, [28, 1000][seed as usize % 2])) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut history, mut issued) = (History::default(), SyncPoint::NONE);
            let mut all = Vec::<((QueueId, CommandNumber), Range<u64>, bool)>::new();
            for _ in 0..300 {
                let (queue, start) = (QueueId(random.u8(..4)), random.u64(..bytes));
                let (range, writes) = (start..(start + random.u64(1..8)).min(bytes), random.bool());
                let conflicting = all.iter().filter(|(_, old, wrote)| {
                    (writes || *wrote) && old.start < range.end && range.start < old.end
                });
                let expected: SyncPoint = conflicting.map(|&(command, ..)| command).collect();
                let found = history.conflicts(range.clone(), writes);
                // Past the number of ranges that are remembered, a conflict may be found too often.
                assert!(
                    found == expected || (bytes > 28 && expected.is_within(&found)),
                    "seed {seed}"
                );

                issued[queue] = issued[queue].next();
                history.note((queue, issued[queue]), range.clone(), Domains::STORAGE, writes);
                all.push(((queue, issued[queue]), range, writes));
                assert_eq!(history.last_use(), issued);
            }
        }
    }
}
