//! Blocks that nobody holds, shelved for their next owner.

use std::collections::{BTreeMap, VecDeque};

use super::{BlockId, Request};
use crate::types::CommandNumber;

struct Entry {
    block: BlockId,
    bytes: u64,
    last_use: CommandNumber,
    age: u64,
}

#[derive(Default)]
pub struct Idle {
    /// Oldest first. A shelf that reuse has emptied stays, so that a loop allocates no heap.
    shelves: BTreeMap<Request, VecDeque<Entry>>,
    bytes: u64,
    clock: u64,
    /// No block here is free of the device before this command has ended.
    earliest: CommandNumber,
}

/// Small images count as this much, which bounds how many ever new sizes leave behind.
const LIGHTEST_IMAGE: u64 = 256 << 10;

impl Idle {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn earliest(&self) -> CommandNumber {
        self.earliest
    }

    #[inline]
    pub fn put(&mut self, shelf: Request, block: BlockId, bytes: u64, last_use: CommandNumber) {
        let bytes =
            if matches!(shelf, Request::Image(_)) { bytes.max(LIGHTEST_IMAGE) } else { bytes };
        self.clock += 1;
        self.bytes += bytes;
        self.earliest = self.earliest.min(last_use);
        self.shelves.entry(shelf).or_default().push_back(Entry {
            block,
            bytes,
            last_use,
            age: self.clock,
        });
    }

    /// The newest of the smallest blocks that will do, with at most an eighth to spare.
    #[inline]
    pub fn take(&mut self, request: Request) -> Option<BlockId> {
        let largest = match request {
            Request::Buffer(placement, bytes) => {
                Request::Buffer(placement, size_class(bytes).max(bytes + bytes / 8))
            }
            _ => request,
        };
        let entry =
            self.shelves.range_mut(request..=largest).find_map(|(_, shelf)| shelf.pop_back())?;
        self.bytes -= entry.bytes;
        Some(entry.block)
    }

    /// The oldest block that the device is done with.
    pub fn evict(&mut self, done: CommandNumber) -> Option<BlockId> {
        let candidates = self.shelves.iter().filter_map(|(key, shelf)| {
            let index = shelf.iter().position(|entry| entry.last_use <= done)?;
            Some((shelf[index].age, *key, index))
        });
        let Some((_, key, index)) = candidates.min() else {
            let busy = self.shelves.values().flatten().map(|entry| entry.last_use);
            self.earliest = busy.min().unwrap_or(CommandNumber::NEVER);
            return None;
        };
        let shelf = self.shelves.get_mut(&key)?;
        let entry = shelf.remove(index)?;
        if shelf.is_empty() {
            self.shelves.remove(&key);
        }
        self.bytes -= entry.bytes;
        Some(entry.block)
    }
}

/// Rounds a size up by at most a sixteenth, so that buffers of nearly one size share blocks.
pub fn size_class(bytes: u64) -> u64 {
    let step = (1 << bytes.max(1).ilog2()) / 16;
    bytes.next_multiple_of(u64::clamp(step, crate::types::ALIGNMENT, 2 << 20))
}
