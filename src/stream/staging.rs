//! The bounded ring of host memory that transfers and uniform blocks pass through. Its size
//! follows from the sizes asked of it and never from timing, so a loop's peak is repeatable.

use std::ops::Range;

use super::ring::{Busy, Ring};
use crate::memory::{BlockId, Pool};
use crate::types::CommandNumber;

const LARGEST: u64 = 32 << 20;

#[derive(Default)]
pub struct Staging(Option<(BlockId, Ring)>);

/// Part of the ring, for one thread to use until it gives it back. It keeps its block, so the
/// ring may be replaced meanwhile.
pub struct Reservation {
    pub block: BlockId,
    pub range: Range<u64>,
}

impl Staging {
    /// The ring that would serve a transfer of `bytes` best.
    pub fn ideal(bytes: u64, pool: &Pool) -> u64 {
        let roomy = (2 * bytes.min(LARGEST / 2)).next_power_of_two();
        roomy.min(pool.pages.share_of_limit()).max(pool.pages.headroom())
    }

    pub fn capacity(&self) -> u64 {
        self.0.as_ref().map_or(0, |(_, ring)| ring.capacity())
    }

    /// Takes over a block as the ring, if it is larger than the present one.
    pub fn install(&mut self, block: BlockId, capacity: u64, pool: &mut Pool) {
        if capacity <= self.capacity() {
            pool.release(block);
        } else if let Some((old, _)) = self.0.replace((block, Ring::new(capacity))) {
            pool.release(old);
        }
    }

    pub fn give_up(&mut self, pool: &mut Pool) {
        if let Some((block, _)) = self.0.take() {
            pool.release(block);
        }
    }

    /// Leases `wanted.start` bytes or more, and `wanted.end` or fewer. `None` if the ring is too
    /// small for that.
    pub fn reservation(
        &mut self,
        wanted: Range<u64>,
        done: CommandNumber,
        pool: &mut Pool,
    ) -> Option<Result<Reservation, Busy>> {
        let (block, ring) = self.0.as_mut().filter(|(_, ring)| ring.capacity() >= wanted.start)?;
        let bytes = (ring.capacity() / 2).clamp(wanted.start, wanted.end);
        let reservation =
            ring.reservation(bytes, done).map(|range| Reservation { block: *block, range });
        Some(reservation.inspect(|reservation| pool.keep(reservation.block)))
    }

    pub fn end(&mut self, reservation: &Reservation, pool: &mut Pool) {
        if let Some((block, ring)) =
            self.0.as_mut().filter(|(block, _)| *block == reservation.block)
        {
            ring.end(
                &reservation.range,
                pool.blocks[*block].hazards.last_access(reservation.range.clone()).due(true),
            );
        }
        pool.release(reservation.block);
    }
}
