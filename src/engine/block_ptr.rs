//! The pointer from a slice or an image to its engine and its memory.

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
    /// A `Buffer` that wraps a `VkBuffer` made by other code. It may lack usages that ours have.
    #[cfg_attr(not(feature = "interop"), allow(dead_code))]
    Wrapper,
    /// A frame whose work goes to the stream.
    Frame,
    /// The recording with this number. The memory does not exist yet.
    Recording(u32),
}

/// Like a raw pointer, it owns nothing. It is only ever reached through a borrow of the owner,
/// which keeps both the engine and the block alive.
#[derive(Clone, Copy, Debug)]
pub struct BlockPtr {
    engine: NonNull<Engine>,
    pub owner: Owner,
    /// A block, one of a recording's temporaries, or nowhere for an empty temporary.
    place: Place,
}

// SAFETY: it acts as a `&Engine`, and `Engine` is `Sync`.
unsafe impl Send for BlockPtr where Engine: Sync {}
// SAFETY: as above.
unsafe impl Sync for BlockPtr where Engine: Sync {}

impl BlockPtr {
    /// # Safety
    /// The pointer and its copies must be used only while the engine and the memory at `place`
    /// are alive.
    #[inline]
    pub unsafe fn new(engine: &Engine, owner: Owner, place: Place) -> Self {
        Self { engine: engine.into(), owner, place }
    }

    #[inline]
    pub fn engine(&self) -> &Engine {
        // SAFETY: the caller of `new` keeps the engine alive.
        unsafe { self.engine.as_ref() }
    }

    #[inline]
    pub fn place(&self) -> Place {
        self.place
    }

    /// The block, for the host to read or write. An empty temporary gives an id of no block.
    pub fn block_for_host(&self) -> Result<BlockId> {
        if let Owner::Recording(_) = self.owner {
            refuse!(
                "the host cannot read or write a recording's temporary, which exists only during \
                 a replay: copy it to or from a Buffer, or start it with `frame.upload`"
            );
        }
        Ok(if let Place::Block(block) = self.place { block } else { BlockId::default() })
    }
}
