//! Blocks that nobody holds, kept for their next owner.
//!
//! Each is in two linked lists: that of its size class, for reuse, and one by age, for eviction.
//! The links lie in the blocks, so reuse takes one search for the class and allocates no heap.
#![forbid(unsafe_code)]

use super::{Block, BlockId, Blocks, Request};
use crate::types::{ALIGNMENT, CommandNumber, QueueId, SyncPoint};

/// A small image counts as this much, which bounds how many a stream of new sizes leaves behind.
const SMALLEST_IMAGE: u64 = 256 << 10;

const BY_CLASS: usize = 0;
const BY_AGE: usize = 1;

#[derive(Clone, Copy, Default)]
struct Link {
    older: Option<BlockId>,
    newer: Option<BlockId>,
}

/// A block's place in the lists, while it is idle.
#[derive(Default)]
pub struct IdleLinks {
    links: [Link; 2],
    /// How many frames had ended when it became idle.
    since_frame: u64,
}

/// A list over the links with the index `LINK`.
#[derive(Default)]
struct List<const LINK: usize> {
    oldest: Option<BlockId>,
    newest: Option<BlockId>,
    bytes: u64,
}

impl<const LINK: usize> List<LINK> {
    #[inline]
    fn push(&mut self, id: BlockId, blocks: &mut Blocks) {
        let (older, block) = (self.newest.replace(id), &mut blocks[id]);
        block.idle.links[LINK] = Link { older, newer: None };
        self.bytes += counted_bytes(block);
        match older {
            Some(older) => blocks[older].idle.links[LINK].newer = Some(id),
            None => self.oldest = Some(id),
        }
    }

    #[inline]
    fn remove(&mut self, id: BlockId, blocks: &mut Blocks) {
        let block = &blocks[id];
        let Link { older, newer } = block.idle.links[LINK];
        self.bytes -= counted_bytes(block);
        match older {
            Some(older) => blocks[older].idle.links[LINK].newer = newer,
            None => self.oldest = newer,
        }
        match newer {
            Some(newer) => blocks[newer].idle.links[LINK].older = older,
            None => self.newest = older,
        }
    }
}

/// What a block counts for against the idle limit.
#[inline]
pub fn counted_bytes(block: &Block) -> u64 {
    match block.storage.class {
        Request::Image(_) => block.storage.bytes().max(SMALLEST_IMAGE),
        _ => block.storage.bytes(),
    }
}

/// For each queue, the first of some commands that are waited for.
#[derive(Clone, Copy)]
pub struct Earliest(SyncPoint);

impl Default for Earliest {
    fn default() -> Self {
        Self(SyncPoint::NEVER)
    }
}

impl Earliest {
    #[inline]
    pub(super) fn add(&mut self, (queue, command): (QueueId, CommandNumber)) {
        self.0[queue] = self.0[queue].min(command);
    }

    /// `NEVER` if there is none on that queue.
    pub fn on(&self, queue: QueueId) -> CommandNumber {
        self.0[queue]
    }
}

/// The idle blocks of one size class, newest first.
#[derive(Clone)]
pub struct Candidates<'a> {
    next: Option<BlockId>,
    blocks: &'a Blocks,
}

impl<'a> Iterator for Candidates<'a> {
    type Item = (BlockId, &'a Block);
    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (id, block) = self.next.map(|id| (id, &self.blocks[id]))?;
        self.next = block.idle.links[BY_CLASS].older;
        Some((id, block))
    }
}

#[derive(Default)]
pub struct Idle {
    /// Sorted by class. A list that reuse has emptied stays, so that a loop allocates no heap.
    classes: Vec<(Request, List<BY_CLASS>)>,
    /// The blocks that count against the idle limit.
    dropped: List<BY_AGE>,
    /// The blocks that are kept for later frames, whatever the idle limit.
    for_frames: List<BY_AGE>,
    /// The device is done with no block in `dropped` before one of these commands has finished.
    earliest: Earliest,
}

impl Idle {
    /// The bytes that count against the idle limit.
    #[inline]
    pub fn dropped_bytes(&self) -> u64 {
        self.dropped.bytes
    }

    pub fn bytes_for_frames(&self) -> u64 {
        self.for_frames.bytes
    }

    #[inline]
    pub fn earliest(&self) -> Earliest {
        self.earliest
    }

    pub fn oldest_dropped(&self) -> Option<BlockId> {
        self.dropped.oldest
    }

    /// `frame` is the number of frames that have ended.
    #[inline]
    pub fn put(&mut self, id: BlockId, frame: u64, blocks: &mut Blocks) {
        let class = blocks[id].storage.class;
        let at = self.position(class);
        if self.classes.get(at).is_none_or(|it| it.0 != class) {
            self.classes.insert(at, (class, List::default()));
        }
        self.classes[at].1.push(id, blocks);
        if blocks[id].for_frames {
            blocks[id].idle.since_frame = frame;
            self.for_frames.push(id, blocks);
        } else {
            self.add_dropped(id, blocks);
        }
    }

    /// The index of the first class that is not smaller than this one.
    #[inline]
    fn position(&self, class: Request) -> usize {
        self.classes.partition_point(|it| it.0 < class)
    }

    #[inline]
    fn add_dropped(&mut self, id: BlockId, blocks: &mut Blocks) {
        self.earliest.add(blocks[id].history.last_uses().next().unwrap_or_default());
        self.dropped.push(id, blocks);
    }

    /// Finds the smallest class that will do, with at most an eighth to spare and at most
    /// `most_bytes` bytes, and takes the block that `choose` picks from it.
    #[inline]
    pub fn take(
        &mut self,
        (request, most_bytes): (Request, u64),
        blocks: &mut Blocks,
        choose: impl FnOnce(Candidates<'_>) -> Option<BlockId>,
    ) -> Option<BlockId> {
        let largest = match request {
            Request::Buffer(placement, bytes) => {
                Request::Buffer(placement, size_class(bytes).max(bytes + bytes / 8).min(most_bytes))
            }
            _ => request,
        };
        let first = self.position(request);
        let mut classes = self.classes[first..].iter_mut().take_while(|it| it.0 <= largest);
        let (_, class) = classes.find(|it| it.1.newest.is_some())?;
        let id = choose(Candidates { next: class.newest, blocks })?;
        class.remove(id, blocks);
        match std::mem::take(&mut blocks[id].for_frames) {
            true => self.for_frames.remove(id, blocks),
            false => self.dropped.remove(id, blocks),
        }
        Some(id)
    }

    /// Makes the oldest block that is kept for frames count against the idle limit, if `expired`
    /// says so when given the frame count at which it became idle. Returns its class.
    #[inline]
    pub fn expire(
        &mut self,
        blocks: &mut Blocks,
        expired: impl Fn(u64) -> bool,
    ) -> Option<Request> {
        let id = self.for_frames.oldest.filter(|&id| expired(blocks[id].idle.since_frame))?;
        self.for_frames.remove(id, blocks);
        blocks[id].for_frames = false;
        self.add_dropped(id, blocks);
        Some(blocks[id].storage.class)
    }

    /// Hands the oldest blocks that are unused after `done` to `destroy`, until at most
    /// `limit` bytes count against the idle limit.
    pub fn evict(
        &mut self,
        limit: u64,
        done: &SyncPoint,
        blocks: &mut Blocks,
        mut destroy: impl FnMut(Block),
    ) {
        let (mut next, mut earliest) = (self.dropped.oldest, Earliest::default());
        while let Some(id) = next {
            if self.dropped.bytes <= limit {
                return;
            }
            let block = &blocks[id];
            next = block.idle.links[BY_AGE].newer;
            if let Some(unfinished) = block.history.unfinished(done) {
                earliest.add(unfinished);
                continue;
            }
            let at = self.position(block.storage.class);
            let list = &mut self.classes[at].1;
            list.remove(id, blocks);
            if list.newest.is_none() {
                self.classes.remove(at);
            }
            self.dropped.remove(id, blocks);
            destroy(blocks.remove(id));
        }
        self.earliest = earliest;
    }
}

/// Rounds a size up by at most a sixteenth, so that buffers of nearly one size share blocks.
pub fn size_class(bytes: u64) -> u64 {
    let step = (1 << bytes.max(1).ilog2()) / 16;
    bytes.next_multiple_of(u64::clamp(step, ALIGNMENT, 2 << 20))
}
