//! The two keepers of a block whose drop lets go of it.

use std::sync::Arc;

use super::{BlockPtr, Engine, Owner};
use crate::memory::BlockId;
use crate::stream::command::Place;

/// Keeps a block within one call, so that an early `?` leaks nothing.
pub struct BlockRef<'a> {
    pub engine: &'a Engine,
    pub block: BlockId,
}

impl BlockRef<'_> {
    /// The caller now keeps the block, and must release it.
    #[inline]
    pub fn keep(self) -> BlockId {
        std::mem::ManuallyDrop::new(self).block
    }
}

impl Drop for BlockRef<'_> {
    fn drop(&mut self) {
        self.engine.release(self.block);
    }
}

/// Keeps a block, and the engine open, for as long as a user's object lives.
pub struct OwnedBlockRef {
    pub engine: Arc<Engine>,
    pub block: BlockId,
}

impl OwnedBlockRef {
    #[inline]
    pub fn new(block_ref: BlockRef<'_>) -> Self {
        Self { engine: block_ref.engine.share(), block: block_ref.keep() }
    }

    /// # Safety
    /// The anchor and its copies are used only while the handle lives.
    #[inline]
    pub unsafe fn ptr(&self) -> BlockPtr {
        // SAFETY: the caller's promise; the engine does not move, as it lies in an `Arc`.
        unsafe { BlockPtr::new(&self.engine, Owner::Object, Place::Block(self.block)) }
    }
}

impl Drop for OwnedBlockRef {
    #[inline]
    fn drop(&mut self) {
        self.engine.release(self.block);
    }
}
