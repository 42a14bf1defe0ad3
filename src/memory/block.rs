//! A block is one buffer or image. It carries its own past, so it can go to a new owner while the
//! device still works on it: stream order makes that safe.

use std::ops::{Index, IndexMut};

use ash::vk;

use super::LedgerEntry;
use super::pages::Suballocation;
use crate::memory::hazards::Hazards;
use crate::types::CommandNumber;
use crate::types::texture_desc::Layout;
use crate::vulkan::{Buffer, Image, Mapped, Placement};

/// Names a block. Slots are reused, and the generation tells a slot's blocks apart, so that using
/// the id of a destroyed block panics. The default names no block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId {
    slot: u32,
    generation: u32,
}

/// What a caller needs a block to be. Idle blocks are shelved by it too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    /// No memory: only a line in the ledger.
    Nothing,
    Buffer(Placement, u64),
    /// May use the headroom that the limit keeps, and is never reused.
    Staging(u64),
    Image(Layout),
}

#[derive(Default)]
pub enum Body {
    #[default]
    Empty,
    Buffer(Buffer),
    Image(Box<Image>),
    /// Its drop is someone else's code, so it runs with no lock held.
    #[cfg(feature = "interop")]
    Foreign(#[allow(dead_code, reason = "it is only dropped")] Box<dyn Send>),
}

#[derive(Default)]
pub struct Block {
    pub body: Body,
    /// Null unless it is a buffer.
    pub buffer: vk::Buffer,
    /// Where the host may read and write it in place.
    pub mapped: Option<Mapped>,
    pub hazards: Hazards,
    /// The last command that uses it.
    pub last_use: CommandNumber,
    /// An image that has not had its first layout transition.
    pub unprepared: bool,
    /// The shelf for it when it is idle; none if it is not to be reused.
    pub(super) shelf: Option<Request>,
    pub(super) suballocation: Option<Suballocation>,
    /// Its owner, and each graph, recording or lease that keeps it alive.
    pub(super) references: u32,
    pub(super) entry: Option<LedgerEntry>,
}

impl Block {
    /// A buffer that is never reused, and whose body frees it.
    #[cfg(feature = "interop")]
    pub fn foreign(buffer: vk::Buffer, mapped: Option<Mapped>, body: Body) -> Self {
        Self { body, buffer, mapped, ..Self::default() }
    }

    /// Whether a graph or a recording keeps it, besides its owner.
    #[cfg(feature = "interop")]
    pub fn is_shared(&self) -> bool {
        self.references > 1
    }

    /// Whether the host may look at it directly. Other code may have mapped its own memory.
    #[inline]
    pub fn is_seen_by_host(&self) -> bool {
        self.mapped.is_some() || self.shelf.is_none()
    }

    /// # Panics
    /// If it is no image. Image commands are made only from an `Image`, whose block is one.
    pub fn image(&self) -> &Image {
        match &self.body {
            Body::Image(image) => image,
            _ => unreachable!("an image command names a buffer"),
        }
    }

    /// As `image`.
    pub fn image_mut(&mut self) -> &mut Image {
        match &mut self.body {
            Body::Image(image) => image,
            _ => unreachable!("an image command names a buffer"),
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

    pub(super) fn iter(&self) -> impl Iterator<Item = &Block> {
        self.slots.iter().map(|(_, block)| block)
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
