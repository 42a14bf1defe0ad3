//! What ties a slice or an image to its engine and its block.

use std::ptr::NonNull;

use super::Engine;
use crate::memory::BlockId;
use crate::stream::command::Place;
use crate::types::error::{Result, refuse};

/// What keeps the memory alive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// A `Buffer` or a `Texture`.
    Object,
    /// A `Buffer` over one that other code made, with no more usage than kernels and copies need.
    #[cfg_attr(not(feature = "interop"), allow(dead_code))]
    Wrapper,
    /// A frame that feeds the stream.
    Frame,
    /// The recording with this number. The memory does not exist yet.
    Recording(u32),
}

/// Owns nothing. It is only ever reached through a borrow of its owner, which holds the engine.
#[derive(Clone, Copy, Debug)]
pub struct BlockPtr {
    engine: NonNull<Engine>,
    pub owner: Owner,
    /// A block, or one of a recording's temporaries. Unused for an empty temporary.
    pub index: u32,
}

// SAFETY: it acts as a `&Engine`, and `Engine` is `Sync`.
unsafe impl Send for BlockPtr where Engine: Sync {}
// SAFETY: as above.
unsafe impl Sync for BlockPtr where Engine: Sync {}

impl BlockPtr {
    /// # Safety
    /// The anchor and its copies are used only while the engine is alive and `index` is kept.
    #[inline]
    pub unsafe fn new(engine: &Engine, owner: Owner, index: u32) -> Self {
        Self { engine: engine.into(), owner, index }
    }

    #[inline]
    pub fn engine(&self) -> &Engine {
        // SAFETY: the promise of `new`.
        unsafe { self.engine.as_ref() }
    }

    #[inline]
    pub fn place(&self) -> Place {
        match self.owner {
            Owner::Recording(_) => Place::Temporary(self.index),
            _ => Place::Block(self.index),
        }
    }

    /// The block, for the host to read or write.
    pub fn block_for_host(&self) -> Result<BlockId> {
        if let Owner::Recording(_) = self.owner {
            refuse!(
                "the host cannot read or write a recording's temporary, which exists only during \
                 a replay: copy it to or from a Buffer, or start it with `frame.upload`"
            );
        }
        Ok(self.index)
    }
}
