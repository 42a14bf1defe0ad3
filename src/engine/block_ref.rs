//! Counted references to a block. The block becomes idle when the last is dropped.

use std::sync::Arc;

use super::{BlockPtr, Engine, Owner};
use crate::memory::BlockId;
use crate::stream::command::Place;

/// A reference for the length of one call, so that an early `?` leaks nothing.
pub struct BlockRef<'a> {
    engine: &'a Engine,
    id: BlockId,
}

impl<'a> BlockRef<'a> {
    /// # Safety
    /// The caller must own one reference to the block, and hands it over.
    #[inline]
    pub(super) unsafe fn new(engine: &'a Engine, id: BlockId) -> Self {
        Self { engine, id }
    }

    #[inline]
    pub fn id(&self) -> BlockId {
        self.id
    }

    /// Hands the reference to the caller, who must release it.
    #[inline]
    pub(super) fn into_id(self) -> BlockId {
        std::mem::ManuallyDrop::new(self).id
    }
}

impl Drop for BlockRef<'_> {
    fn drop(&mut self) {
        // SAFETY: the reference is this object's.
        unsafe { self.engine.release(self.id) };
    }
}

/// A reference for as long as a user's object lives. It also keeps the device open.
pub struct OwnedBlockRef {
    engine: Arc<Engine>,
    id: BlockId,
}

impl OwnedBlockRef {
    #[inline]
    pub fn new(block: BlockRef<'_>) -> Self {
        Self { engine: block.engine.share(), id: block.into_id() }
    }

    #[inline]
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    #[inline]
    pub fn id(&self) -> BlockId {
        self.id
    }

    /// # Safety
    /// The pointer and its copies must be used only while `self` lives.
    #[inline]
    pub unsafe fn ptr(&self) -> BlockPtr {
        // SAFETY: the caller's promise. The engine does not move, as it lies in an `Arc`.
        unsafe { BlockPtr::new(&self.engine, Owner::Object, Place::Block(self.id)) }
    }
}

impl Drop for OwnedBlockRef {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the reference is this object's.
        unsafe { self.engine.release(self.id) };
    }
}
