//! A block is one buffer or image. It carries its own past, so it can go to a new owner while the
//! device still works on it: stream order makes that safe.

use std::ops::{Index, IndexMut};

use ash::vk;

use super::LedgerEntry;
use super::pages::Suballocation;
use crate::memory::hazards::Hazards;
use crate::types::texture_desc::Layout;
use crate::vulkan::{Buffer, Image, Mapped, Placement};

/// Names a block until it is destroyed, which is never before the device is done with it.
pub type BlockId = u32;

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
    pub last_use: u64,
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

/// All blocks, by their names.
#[derive(Default)]
pub struct Blocks {
    all: Vec<Block>,
    vacant: Vec<BlockId>,
}

impl Blocks {
    pub(super) fn insert(&mut self, block: Block) -> BlockId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.all.push(Block::default());
            (self.all.len() - 1) as BlockId
        });
        self[id] = block;
        id
    }

    pub(super) fn remove(&mut self, id: BlockId) -> Block {
        self.vacant.push(id);
        std::mem::take(&mut self[id])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Block> {
        self.all.iter()
    }
}

impl Index<BlockId> for Blocks {
    type Output = Block;
    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.all[id as usize]
    }
}

impl IndexMut<BlockId> for Blocks {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.all[id as usize]
    }
}
