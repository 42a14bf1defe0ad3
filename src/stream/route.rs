//! Chooses the queue for a copy between the host and the device.
//!
//! A large copy goes to a transfer queue, where it runs beside kernels. A small one stays on its
//! stream's compute queue, where a round trip is quickest, unless the host will wait for it and it
//! would sit behind unrelated work there.

use super::command::Operand;
use super::{Scheduler, StreamId};
use crate::memory::Blocks;
use crate::types::error::Result;
use crate::types::{QueueId, SyncPoint};
use crate::vulkan::Device;

/// A wait between queues costs about as much as copying half of this.
const LARGE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To the device, from staging or from a host buffer.
    Upload,
    /// To the host, which waits for it at once.
    Read,
    /// To a download's own memory. It is never held up by the work in flight.
    Download,
    /// To a host buffer.
    CopyToHost,
}

#[derive(Clone, Copy, Debug)]
pub struct HostCopy {
    pub purpose: Purpose,
    /// Whether the whole transfer, of which this may be a piece, is worth a transfer queue.
    pub is_large: bool,
    /// Whether it is a read that ends when its bytes are in host memory, without the timeline.
    pub ends_on_arrival: bool,
}

impl HostCopy {
    #[inline]
    pub fn new(device: &Device, purpose: Purpose, bytes: u64) -> Self {
        Self { purpose, is_large: Self::is_large(device, bytes), ends_on_arrival: false }
    }

    /// Never true on a device without transfer queues.
    #[inline]
    pub fn is_large(device: &Device, bytes: u64) -> bool {
        device.families.has_transfer_queues()
            && bytes >= device.quirks.large_copy_bytes.unwrap_or(LARGE_BYTES)
    }
}

impl Scheduler {
    /// The queue for a stream's copy with these operands.
    pub fn route(
        &self,
        stream: StreamId,
        copy: HostCopy,
        operands: &[Operand],
        blocks: &mut Blocks,
    ) -> Result<QueueId> {
        let (own, families) = (self[stream].queue, &self.device.families);
        let used = || operands.iter().filter_map(|operand| Some((operand.block()?, operand)));
        let is_for_host = matches!(copy.purpose, Purpose::Read | Purpose::Download);
        if !(families.has_transfer_queues() && (copy.is_large || is_for_host))
            || self[stream].is_confined
            || used().any(|(block, _)| !blocks[block].suits_transfer_queues())
        {
            return Ok(own);
        }
        let mut needs = SyncPoint::NONE;
        for (id, operand) in used() {
            needs.join(&Self::conflicts(blocks, id, operand.range(), operand.writes));
            let block = &mut blocks[id];
            if copy.is_large && copy.purpose != Purpose::Read && !block.storage.is_on_host() {
                let old =
                    if block.copied.is_empty() { operand.range() } else { block.copied.clone() };
                block.copied = old.start.min(operand.start)..old.end.max(operand.end);
            }
        }
        if !copy.is_large && self.is_clear(own, &needs)? {
            return Ok(own);
        }
        // The first transfer queue is for uploads, and the last for the other direction.
        let first = families.compute.count as u8;
        let mut queues = [first, first + families.transfer.count as u8 - 1].map(QueueId);
        if copy.purpose != Purpose::Upload {
            queues.reverse();
        }
        for queue in queues.into_iter().filter(|_| !copy.is_large) {
            if self.has_ended(queue, self[queue].issued())? {
                return Ok(queue);
            }
        }
        for queue in queues.into_iter().chain([own]) {
            if self.is_clear(queue, &needs)? {
                return Ok(queue);
            }
        }
        Ok(queues[0])
    }

    /// Whether a copy on this queue should leave gaps on the bus. It should if it goes to the host
    /// while both transfer queues are busy, as they are in a loop whose turns overlap.
    pub fn should_pace(&self, copy: HostCopy, queue: QueueId) -> Result<bool> {
        let families = &self.device.families;
        let is_eligible =
            copy.is_large && matches!(copy.purpose, Purpose::Download | Purpose::CopyToHost);
        if !(is_eligible && families.is_transfer(queue) && families.transfer.count > 1) {
            return Ok(false);
        }
        let mut queues = self.queues[families.compute.count as usize..].iter();
        queues.try_fold(true, |all, it| Ok(all && !self.has_ended(it.id(), it.issued())?))
    }

    /// Whether a copy that must follow `needs` would wait for no other kernels on this queue.
    fn is_clear(&self, queue: QueueId, needs: &SyncPoint) -> Result<bool> {
        let ahead = match self.device.families.is_transfer(queue) {
            true => self[queue].after,
            false => SyncPoint::of(queue, self[queue].issued()),
        };
        for (other, command) in ahead.commands() {
            let needed = match needs[other] {
                // A wait from another queue lasts until the end of the batch.
                needed if other != queue && needed.0 > 0 => self[other].end_of_batch_with(needed),
                needed => needed,
            };
            if command > needed.max(self[other].arrived) && !self.has_ended(other, command)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
