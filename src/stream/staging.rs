//! The staging rings: the host memory that transfers and uniform blocks pass through. A ring's size
//! follows from the sizes asked of it and never from timing, so a loop's peak is repeatable.
//!
//! A ring can be reused only in order. So each compute queue has its own. With transfer queues it has
//! two more, for large uploads and for reads, which would otherwise wait for unrelated kernels.

use std::ops::Range;

use super::ring::{Busy, Ring};
use super::route::{HostCopy, Purpose};
use crate::memory::{BlockId, Fit, Pool, Request};
use crate::types::error::Result;
use crate::types::sync_point::MOST_COMPUTE_QUEUES;
use crate::types::{QueueId, SyncPoint};
use crate::vulkan::Device;

const LARGEST: u64 = 32 << 20;
const RINGS: usize = 3 * MOST_COMPUTE_QUEUES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingId(usize);

impl RingId {
    /// The ring for a copy of a stream on that queue, or for its uniform blocks if there is no copy.
    pub fn of(compute_queue: QueueId, copy: Option<HostCopy>, device: &Device) -> Self {
        let kind = match copy.filter(|_| device.families.has_transfer_queues()) {
            Some(HostCopy { purpose: Purpose::Read, .. }) => 2,
            Some(HostCopy { is_large: true, .. }) => 1,
            _ => 0,
        };
        Self(3 * compute_queue.index() + kind)
    }
}

/// It has a reference to each ring's block.
#[derive(Default)]
pub struct Staging([Option<(BlockId, Ring)>; RINGS]);

/// Part of a ring, for one thread to use until it gives it back. It has a reference to its
/// block, so the ring may be replaced meanwhile.
pub struct Reservation {
    ring: RingId,
    pub block: BlockId,
    pub range: Range<u64>,
    /// It was for a read that ends on arrival, and all its bytes have arrived.
    pub has_arrived: bool,
}

impl Staging {
    /// The size of the ring that would serve a transfer of `bytes` best.
    pub fn ideal(bytes: u64, pool: &Pool) -> u64 {
        let twice = (2 * bytes.min(LARGEST / 2)).next_power_of_two();
        twice.min(pool.pages.share_of_limit()).max(pool.pages.headroom())
    }

    fn capacity(&self, ring: RingId) -> u64 {
        self.0[ring.0].as_ref().map_or(0, |(_, ring)| ring.capacity())
    }

    /// Any ring of at least `bytes` bytes, which is 1 or more.
    pub fn find(&self, bytes: u64) -> Option<RingId> {
        (0..RINGS).map(RingId).find(|&ring| self.capacity(ring) >= bytes)
    }

    /// Replaces a ring with one of `capacity` bytes, a power of two, unless it is that large.
    pub fn grow(&mut self, ring: RingId, capacity: u64, pool: &mut Pool) -> Result<()> {
        if self.capacity(ring) < capacity {
            let block = pool.create(Request::Staging(capacity), Fit::Exact)?;
            self.release(ring, pool);
            self.0[ring.0] = Some((block, Ring::new(capacity)));
        }
        Ok(())
    }

    /// Gives up every ring, but for one of at most `bytes_to_keep` bytes.
    pub fn release_all(&mut self, mut bytes_to_keep: u64, pool: &mut Pool) {
        for ring in (0..RINGS).map(RingId) {
            match self.capacity(ring) {
                0 => {}
                capacity if capacity <= bytes_to_keep => bytes_to_keep = 0,
                _ => self.release(ring, pool),
            }
        }
    }

    fn release(&mut self, ring: RingId, pool: &mut Pool) {
        if let Some((block, _)) = self.0[ring.0].take() {
            // SAFETY: this was the ring's own reference.
            unsafe { pool.release(block) };
        }
    }

    /// Reserves `wanted.start` bytes or more, and `wanted.end` or fewer. `None` if the ring is too
    /// small for that. A read that `ends_on_arrival` may get the range of the last such read, and
    /// must then be ordered after it.
    pub fn reserve(
        &mut self,
        id: RingId,
        (wanted, ends_on_arrival): (Range<u64>, bool),
        done: &SyncPoint,
        pool: &mut Pool,
    ) -> Option<Result<Reservation, Busy>> {
        let (block, ring) = self.0[id.0].as_mut().filter(|it| it.1.capacity() >= wanted.start)?;
        let bytes = (ring.capacity() / 2).clamp(wanted.start, wanted.end);
        let again = if ends_on_arrival { ring.reserve_again(bytes) } else { None };
        let reservation = again
            .map_or_else(|| ring.reserve(bytes, done), Ok)
            .map(|range| Reservation { ring: id, block: *block, range, has_arrived: false });
        Some(reservation.inspect(|reservation| pool.retain(reservation.block)))
    }

    /// # Safety
    /// The reservation must come from `reserve`, and must not be used again.
    pub unsafe fn end(&mut self, reservation: &Reservation, pool: &mut Pool) {
        let Reservation { ring, block, range, has_arrived } = reservation;
        if let Some((_, ring)) = self.0[ring.0].as_mut().filter(|(current, _)| current == block) {
            if *has_arrived {
                ring.offer(range);
            }
            ring.end(range, &pool.blocks[*block].history.conflicts(range.clone(), true));
        }
        // SAFETY: the caller's promise.
        unsafe { pool.release(*block) };
    }
}
