//! A block is one buffer or image. It remembers the commands that have used it, so it can go to a
//! new owner while the device still works on it: the new owner's commands are ordered after those.

use std::ops::{Index, IndexMut, Range};

use super::LedgerEntry;
use super::history::History;
use super::idle::IdleLinks;
use super::storage::Storage;
use crate::types::QueueId;
use crate::types::texture_desc::Layout;
use crate::vulkan::Placement;

/// Names a block. Slots are reused, and the generation tells a slot's blocks apart, so that using
/// the id of a destroyed block panics. The default names no block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    slot: u32,
    generation: u32,
}

impl BlockId {
    /// No two live blocks have the same.
    #[inline]
    pub fn slot(self) -> u32 {
        self.slot
    }
}

/// What a caller needs a block to be. It also describes what a block is: its size class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// No memory, only an entry in the ledger.
    #[default]
    Nothing,
    Buffer(Placement, u64),
    /// A host buffer that may use the headroom of the memory limit. It is never reused.
    Staging(u64),
    Image(Layout),
}

impl Request {
    /// The size of a buffer; 0 for anything else.
    #[inline]
    pub fn buffer_bytes(self) -> u64 {
        match self {
            Self::Buffer(_, bytes) | Self::Staging(bytes) => bytes,
            Self::Nothing | Self::Image(_) => 0,
        }
    }
}

#[derive(Default)]
pub struct Block {
    /// Defragmentation replaces this. The block's id and the offsets in it stay the same.
    pub storage: Storage,
    pub history: History,
    /// The compute queue of the stream that allocated it last.
    pub home: QueueId,
    /// Covers the ranges that its owner has copied across the bus without waiting, in copies that
    /// are large enough for a transfer queue. Such memory rests before it is reused.
    pub copied: Range<u64>,
    /// It is an image that has not had its first layout transition.
    pub needs_layout: bool,
    /// The user has its raw handle or its address, so it cannot move until its owner lets go.
    pub exposed: bool,
    /// One of its references is that of the cache of constants, which does not count as a holder.
    pub is_cached: bool,
    /// How many pointers into it the host is using. It cannot move while there is one.
    pub maps: u32,
    /// The value of [`Pool::moves`](super::Pool::moves) after it last moved.
    pub moved_at: u64,
    /// The bytes that its owner asked for, if it is a buffer. Only those survive a move.
    pub(super) live_bytes: u64,
    /// One for its owner, and one for each graph, recording or transfer that keeps it alive.
    pub(super) references: u32,
    pub(super) entry: Option<LedgerEntry>,
    /// Its owner is a frame, so when it is idle it is kept for later frames.
    pub(super) for_frames: bool,
    pub(super) idle: IdleLinks,
}

impl Block {
    pub fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    /// Whether a graph or a recording keeps it alive, besides its owner.
    #[cfg(feature = "interop")]
    pub fn is_shared(&self) -> bool {
        self.references > 1
    }

    /// Whether a transfer queue may use it. All else stays with the compute family.
    #[inline]
    pub fn suits_transfer_queues(&self) -> bool {
        self.storage.class.buffer_bytes() > 0 && !self.exposed
    }

    /// Why it cannot move, if it cannot.
    pub(super) fn pinned_because(&self) -> Option<&'static str> {
        match self {
            _ if self.storage.is_foreign() => Some("it is exported"),
            Self { exposed: true, .. } => Some("its raw handle or address was taken"),
            Self { maps: 1.., .. } => Some("it is mapped"),
            _ => None,
        }
    }
}

/// All blocks, by their ids.
#[derive(Default)]
pub struct Blocks {
    /// Each with its generation, which is odd while the slot holds a block.
    slots: Vec<(u32, Block)>,
    vacant: Vec<u32>,
}

impl Blocks {
    pub(super) fn insert(&mut self, block: Block) -> BlockId {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Default::default());
            (self.slots.len() - 1) as u32
        });
        let generation = self.slots[slot as usize].0.wrapping_add(1);
        self.slots[slot as usize] = (generation, block);
        BlockId { slot, generation }
    }

    pub(super) fn remove(&mut self, id: BlockId) -> Block {
        let block = std::mem::take(&mut self[id]);
        self.slots[id.slot as usize].0 = id.generation.wrapping_add(1);
        self.vacant.push(id.slot);
        block
    }

    /// Whether the block has not been destroyed.
    pub fn contains(&self, id: BlockId) -> bool {
        self.slots.get(id.slot as usize).is_some_and(|slot| slot.0 == id.generation)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (BlockId, &Block)> {
        let slots = (0..).zip(&self.slots).filter(|(_, (generation, _))| generation % 2 == 1);
        slots.map(|(slot, (generation, block))| (BlockId { slot, generation: *generation }, block))
    }
}

impl Index<BlockId> for Blocks {
    type Output = Block;
    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        let (generation, block) = &self.slots[id.slot as usize];
        assert!(*generation == id.generation, "a block was used after it was destroyed");
        block
    }
}

impl IndexMut<BlockId> for Blocks {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        let (generation, block) = &mut self.slots[id.slot as usize];
        assert!(*generation == id.generation, "a block was used after it was destroyed");
        block
    }
}
