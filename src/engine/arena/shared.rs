//! One arena, as its frames and the engine share it. It has a reference to each of its blocks.

use std::ops::Range;

use smallvec::SmallVec;

use super::ranges::{ArenaRanges, FrameId, OUTERMOST};
use super::spin_lock::SpinLock;
use crate::memory::{BlockId, LedgerEntry, Pool, RESTING_TURNS};
use crate::types::stats::{HolderKind, Site};

const SMALLEST_CHUNK: u64 = 64 << 10;
/// The most that a new chunk adds to what is asked of it.
const LARGEST_GUESS: u64 = 32 << 20;

#[derive(Default)]
pub struct SharedArena(SpinLock<ArenaState>);

#[derive(Default)]
pub(super) struct ArenaState {
    pub ranges: ArenaRanges,
    /// The size of the one chunk that would have served the last frame.
    pub next_chunk: u64,
    /// Nested frames that have ended, and whose ranges still rest; the oldest first.
    pub resting: SmallVec<[FrameId; RESTING_TURNS + 1]>,
    /// How many nested frames have been made to rest during this outermost frame.
    pub nested_turns: usize,
    /// The smallest guess at a chunk that did not fit during this frame.
    pub refused_guess: Option<u64>,
    /// An allocation has had to shrink one of its chunks. One large chunk would be shrunk again in
    /// every frame, so from then on its chunks are never merged, and go to the pool between frames.
    pub was_shrunk: bool,
    /// The chunk that counts as the frame in the ledger. The others only add their bytes.
    pub counted: Option<BlockId>,
}

impl SharedArena {
    #[inline]
    pub(super) fn with<R>(&self, user: impl FnOnce(&mut ArenaState) -> R) -> R {
        self.0.with(user)
    }

    pub(super) fn live_bytes_by_chunk(&self) -> Vec<(BlockId, u64)> {
        self.with(|arena| {
            arena.ranges.settle();
            arena.ranges.chunks().map(|chunk| (chunk.block, chunk.live)).collect()
        })
    }

    /// Prepares a chunk to move: nothing more is taken from it. Returns its live ranges.
    /// `is_needed` says that an allocation depends on the move.
    pub fn seal(&self, chunk: BlockId, is_needed: bool) -> Vec<Range<u64>> {
        self.with(|arena| {
            arena.was_shrunk |= is_needed;
            arena.ranges.seal(chunk)
        })
    }
}

impl ArenaState {
    /// The ledger entry of a chunk that is about to be added.
    pub fn entry(&self, site: Site, kind: HolderKind, capacity: u64) -> LedgerEntry {
        LedgerEntry { counts: self.counted.is_none(), ..LedgerEntry::new(site, kind, capacity) }
    }

    /// Takes over the caller's reference to a buffer block of at least `capacity` bytes.
    ///
    /// # Safety
    /// The reference must be the caller's, and the block's only one.
    pub unsafe fn add_chunk(&mut self, block: BlockId, capacity: u64) {
        self.counted.get_or_insert(block);
        self.ranges.add_chunk(block, capacity);
    }

    /// Enters the chunks in the ledger, for an outermost frame that was opened at `site`.
    #[inline]
    pub fn open(&mut self, site: Site, pool: &mut Pool) {
        self.counted = None;
        for chunk in self.ranges.chunks() {
            pool.set_ledger_entry(
                chunk.block,
                Some(self.entry(site, HolderKind::Frame, chunk.capacity)),
            );
            self.counted.get_or_insert(chunk.block);
        }
    }

    /// The size to try first for a chunk that must hold `bytes` bytes.
    pub fn guess(&mut self, bytes: u64, pool: &Pool) -> u64 {
        let doubling = self.ranges.capacity().clamp(SMALLEST_CHUNK, LARGEST_GUESS);
        let guess =
            doubling.min(pool.pages.share_of_limit()).max(std::mem::take(&mut self.next_chunk));
        let most = self
            .refused_guess
            .map_or(pool.device().abilities.allocation_bytes, |refused| refused / 4);
        guess.min(most).max(bytes)
    }

    /// Frees what a frame took.
    #[inline]
    pub fn end(&mut self, frame: FrameId, pool: &mut Pool) {
        // SAFETY: the arena had the reference to each image, and no frame can use it any more.
        self.ranges.end(frame, |image| _ = unsafe { pool.release(image) });
    }

    /// Ends the outermost frame of a growing arena, which keeps its memory for the next one.
    /// Returns its size if it should rest, and 0 if not.
    #[inline]
    pub fn close(&mut self, pool: &mut Pool) -> u64 {
        let should_rest = self.take_need_to_rest(pool) && !self.was_shrunk;
        self.end(OUTERMOST, pool);
        let reach = self.ranges.take_most_reach();
        let can_merge = reach <= pool.device().abilities.allocation_bytes;
        let is_split = self.ranges.chunks().nth(1).is_some();
        if self.was_shrunk
            || (is_split && can_merge)
            || self.ranges.chunks().any(|chunk| chunk.is_sealed)
        {
            self.next_chunk = if self.was_shrunk { 0 } else { reach };
            self.release_empty_chunks(pool);
        }
        for chunk in self.ranges.chunks() {
            pool.set_ledger_entry(chunk.block, None);
            pool.blocks[chunk.block].exposed = false;
        }
        self.refused_guess = None;
        pool.count_frame();
        if should_rest { self.ranges.capacity().max(self.next_chunk) } else { 0 }
    }

    /// Hands the pool each chunk that holds no temporary. Returns whether there was one.
    pub fn release_empty_chunks(&mut self, pool: &mut Pool) -> bool {
        let (mut released, counted) = (false, &mut self.counted);
        self.ranges.remove_empty_chunks(|block| {
            released = true;
            counted.take_if(|counted| *counted == block);
            // SAFETY: the arena had the reference, and no temporary lies in the chunk.
            unsafe { pool.release(block) };
        });
        if let (None, Some(chunk)) = (self.counted, self.ranges.chunks().next()) {
            let entry =
                pool.ledger_entry(chunk.block).map(|entry| LedgerEntry { counts: true, ..entry });
            pool.set_ledger_entry(chunk.block, entry);
            self.counted = Some(chunk.block);
        }
        released
    }
}
