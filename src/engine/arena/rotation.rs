//! Lets the turns of a loop overlap.
//!
//! A loop that uploads, computes and downloads would get the same memory each turn, so each upload
//! would wait for the turn before it. So memory that a large copy has used rests for two turns: an
//! outermost frame's whole arena, or the ranges of a nested frame. What rests is idle, and is the
//! first thing given up when memory is short. None of this depends on timing.
#![forbid(unsafe_code)]

use std::sync::Arc;

use super::Arenas;
use super::ranges::FrameId;
use super::shared::{ArenaState, SharedArena};
use crate::memory::{Pool, RESTING_TURNS};
use crate::types::QueueId;

pub(super) struct IdleArena {
    pub arena: Arc<SharedArena>,
    /// The compute queue of the stream that used it last. No other queue's stream gets it.
    pub queue: QueueId,
    /// Its size if it should rest, and 0 if not.
    pub resting_bytes: u64,
}

/// How many turns of this size may rest within the idle limit.
fn resting_turns(bytes: u64, pool: &Pool) -> usize {
    pool.idle_limit().checked_div(bytes).map_or(0, |turns| turns.min(RESTING_TURNS as u64) as usize)
}

impl Arenas {
    /// An arena for an outermost frame of a stream on `queue`.
    #[inline]
    pub(super) fn take(&mut self, queue: QueueId, pool: &Pool) -> Arc<SharedArena> {
        if let Some(idle) = self.idle.pop_if(|it| it.queue == queue && it.resting_bytes == 0) {
            return idle.arena;
        }
        let mut own = (0..self.idle.len()).rev().filter(|&index| self.idle[index].queue == queue);
        let Some(newest) = own.next() else { return self.create() };
        let bytes = self.idle[newest].resting_bytes;
        let turns = resting_turns(bytes, pool);
        let (older, oldest) = own.take(turns).fold((0, newest), |(count, _), at| (count + 1, at));
        if older == turns || pool.pages.over_limit_by(bytes) > 0 {
            return self.idle.remove(oldest).arena;
        }
        let arena = self.create();
        arena.with(|arena| arena.next_chunk = bytes.min(pool.device().abilities.allocation_bytes));
        arena
    }
}

impl ArenaState {
    /// Ends a nested frame of a growing arena, or lets its ranges rest if a large copy has used them.
    pub fn end_or_rest(&mut self, frame: FrameId, pool: &mut Pool) {
        let mut was_copied = false;
        for (block, range) in self.ranges.ranges_of(frame) {
            let copied = &mut pool.blocks[block].copied;
            if copied.start < range.end && range.start < copied.end {
                (was_copied, *copied) = (true, 0..0);
            }
        }
        if !was_copied {
            return self.end(frame, pool);
        }
        let bytes = self.ranges.bytes_of(frame);
        self.nested_turns += 1;
        self.resting.push(frame);
        self.end_resting(resting_turns(bytes, pool), pool);
        let free = self.ranges.capacity() - self.ranges.live_and_high_water().0;
        if free < bytes && pool.pages.over_limit_by(bytes) > 0 {
            self.end_resting(0, pool);
        }
    }

    /// Ends all but the newest `keep` of the frames that rest. Returns whether there was one to end.
    pub fn end_resting(&mut self, keep: usize, pool: &mut Pool) -> bool {
        let ends = self.resting.len() > keep;
        while self.resting.len() > keep {
            let oldest = self.resting.remove(0);
            self.end(oldest, pool);
        }
        ends
    }

    /// Whether the whole arena should rest now that its outermost frame ends. It does not if the
    /// loop was inside the frame, and so has had ranges of its own for each turn.
    #[inline]
    pub fn take_need_to_rest(&mut self, pool: &mut Pool) -> bool {
        self.resting.clear();
        let (turns, mut was_copied) = (std::mem::take(&mut self.nested_turns), false);
        for chunk in self.ranges.chunks() {
            was_copied |= !std::mem::take(&mut pool.blocks[chunk.block].copied).is_empty();
        }
        turns == 1 || (turns == 0 && was_copied)
    }
}
