//! The staging ring: the host memory that transfers and uniform blocks pass through. Its size
//! follows from the sizes asked of it and never from timing, so a loop's peak is repeatable.

use std::ops::Range;

use super::ring::{Busy, Ring};
use crate::memory::{BlockId, Fit, Pool, Request};
use crate::types::CommandNumber;
use crate::types::error::Result;

const LARGEST: u64 = 32 << 20;

/// It has a reference to the ring's block.
#[derive(Default)]
pub struct Staging(Option<(BlockId, Ring)>);

/// Part of the ring, for one thread to use until it gives it back. It has a reference to its
/// block, so the ring may be replaced meanwhile.
pub struct Reservation {
    pub block: BlockId,
    pub range: Range<u64>,
}

impl Staging {
    /// The size of the ring that would serve a transfer of `bytes` best.
    pub fn ideal(bytes: u64, pool: &Pool) -> u64 {
        let twice = (2 * bytes.min(LARGEST / 2)).next_power_of_two();
        twice.min(pool.pages.share_of_limit()).max(pool.pages.headroom())
    }

    pub fn capacity(&self) -> u64 {
        self.0.as_ref().map_or(0, |(_, ring)| ring.capacity())
    }

    /// Replaces the ring with one of `capacity` bytes, a power of two, unless it is that large.
    pub fn grow(&mut self, capacity: u64, pool: &mut Pool) -> Result<()> {
        if self.capacity() < capacity {
            let block = pool.create(Request::Staging(capacity), Fit::Exact)?;
            self.release(pool);
            self.0 = Some((block, Ring::new(capacity)));
        }
        Ok(())
    }

    /// Gives up the ring.
    pub fn release(&mut self, pool: &mut Pool) {
        if let Some((block, _)) = self.0.take() {
            // SAFETY: this was the ring's own reference.
            unsafe { pool.release(block) };
        }
    }

    /// Reserves `wanted.start` bytes or more, and `wanted.end` or fewer. `None` if the ring is too
    /// small for that.
    pub fn reserve(
        &mut self,
        wanted: Range<u64>,
        done: CommandNumber,
        pool: &mut Pool,
    ) -> Option<Result<Reservation, Busy>> {
        let (block, ring) = self.0.as_mut().filter(|(_, ring)| ring.capacity() >= wanted.start)?;
        let bytes = (ring.capacity() / 2).clamp(wanted.start, wanted.end);
        let reservation =
            ring.reserve(bytes, done).map(|range| Reservation { block: *block, range });
        Some(reservation.inspect(|reservation| pool.retain(reservation.block)))
    }

    /// # Safety
    /// The reservation must come from `reserve`, and must not be used again.
    pub unsafe fn end(&mut self, reservation: &Reservation, pool: &mut Pool) {
        let Reservation { block, range } = reservation;
        if let Some((_, ring)) = self.0.as_mut().filter(|(current, _)| current == block) {
            ring.end(range, pool.blocks[*block].hazards.last_access(range.clone()).due(true));
        }
        // SAFETY: the caller's promise.
        unsafe { pool.release(*block) };
    }
}
