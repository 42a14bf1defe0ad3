//! Chooses which idle block of a size class to reuse.
//!
//! Any of them would be correct, since the new owner's commands are ordered after the old ones.
//! But that order can keep work on two queues from overlapping, and then a new block is better.
#![forbid(unsafe_code)]

use super::{Block, BlockId};
use crate::types::QueueId;
use crate::vulkan::{Families, Timelines};

/// A loop that uploads, computes and downloads has three turns in flight. So memory that one turn
/// gives back rests for this many more.
pub const RESTING_TURNS: usize = 2;
/// Only this many of the newest blocks are looked at.
const MOST_CANDIDATES: usize = 16;

/// The stream that wants a block, and what it may do to avoid a wait.
pub(super) struct Chooser<'a> {
    /// The stream's compute queue.
    pub queue: QueueId,
    pub timelines: &'a Timelines,
    pub families: &'a Families,
}

impl Chooser<'_> {
    /// The best of the blocks, which come newest first. `None` if a new one is better, which it can
    /// be only if `may_grow` says that the limits have room for one.
    #[inline]
    pub fn choose<'b>(
        &self,
        blocks: impl Iterator<Item = (BlockId, &'b Block)> + Clone,
        may_grow: impl Fn(&Block) -> bool,
    ) -> Option<BlockId> {
        let (newest, block) = blocks.clone().next()?;
        if block.copied.is_empty() && block.history.is_only_on(self.queue) {
            return Some(newest);
        }
        self.choose_among(blocks, || may_grow(block))
    }

    #[inline(never)]
    fn choose_among<'b>(
        &self,
        blocks: impl Iterator<Item = (BlockId, &'b Block)> + Clone,
        may_grow: impl Fn() -> bool,
    ) -> Option<BlockId> {
        let mut free = blocks.clone().take(MOST_CANDIDATES).filter(|it| !self.is_busy(it.1));
        let Some((newest, block)) = free.next() else {
            return blocks.take(MOST_CANDIDATES).last().filter(|_| !may_grow()).map(|it| it.0);
        };
        if block.copied.is_empty() {
            return Some(newest);
        }
        // This does not ask whether the copy has ended, so a loop's memory never depends on timing.
        let older = free.take(RESTING_TURNS);
        let (count, oldest) = older.fold((0, newest), |(count, _), (id, _)| (count + 1, id));
        (count == RESTING_TURNS || !may_grow()).then_some(oldest)
    }

    /// Whether another stream's work on the block is unfinished.
    #[inline]
    fn is_busy(&self, block: &Block) -> bool {
        block.history.last_uses().any(|(queue, command)| {
            let user = if self.families.is_transfer(queue) { block.home } else { queue };
            user != self.queue && command > self.timelines[queue].seen()
        })
    }
}
