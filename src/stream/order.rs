//! Orders commands that conflict across queues: the later one's batch waits on the timeline of the
//! earlier one's queue.

use std::ops::Range;

use super::Scheduler;
use crate::memory::{BlockId, Blocks};
use crate::types::error::Result;
use crate::types::{QueueId, SyncPoint};

impl Scheduler {
    /// Whether another queue has commands that `queue` could overtake. If not, nothing can conflict.
    #[inline]
    pub fn could_overtake(&self, queue: QueueId) -> bool {
        let after = &self[queue].after;
        self.queues.iter().any(|other| {
            let (id, issued) = (other.id(), other.issued());
            id != queue && issued > after[id] && issued > self.timelines[id].seen()
        })
    }

    /// What an access to part of a block must come after.
    #[inline]
    pub fn conflicts(
        blocks: &Blocks,
        block: BlockId,
        range: Range<u64>,
        writes: bool,
    ) -> SyncPoint {
        match &blocks[block] {
            // The host waits for the device before it reuses part of a staging ring. A small read
            // may take the last one's part sooner, and `order_after_last_read` orders those two.
            block if block.storage.is_staging() => SyncPoint::NONE,
            block => block.history.conflicts(range, writes),
        }
    }

    /// Makes the commands that are pushed to `queue` from now on wait for `needs`.
    pub fn order_after(
        &mut self,
        queue: QueueId,
        needs: &SyncPoint,
        blocks: &mut Blocks,
    ) -> Result<()> {
        let mut waits = SyncPoint::NONE;
        for (other, command) in needs.commands() {
            // A command that the host has seen end needs no wait: a later submit sees its writes.
            let is_ordered = command <= self[queue].after[other].max(self.timelines[other].seen());
            if other != queue && !is_ordered && !self.device.quirks.no_queue_waits {
                self.submit_through(other, command, blocks)?;
                // Another thread may have seen it end meanwhile, and its batch is then forgotten.
                if command > self.timelines[other].seen() {
                    waits[other] = self[other].end_of_batch_with(command);
                }
            }
        }
        if waits == SyncPoint::NONE {
            return Ok(());
        }
        // A wait holds up its whole batch, so the earlier commands go ahead in one of their own.
        let is_open = self[queue].issued() > self[queue].submitted();
        if is_open && !self.timelines.has_reached(&waits)? && self.has_room_for_batch(queue)? {
            self.submit(queue, blocks)?;
        }
        self[queue].open_after.join(&waits);
        self[queue].after.join(&waits);
        Ok(())
    }
}
