//! The two keepers of a block whose drop lets go of it.

use std::sync::Arc;

use super::{Anchor, Engine, Owner};
use crate::memory::BlockId;

/// Keeps a block within one call, so that an early `?` leaks nothing.
pub struct Held<'a> {
    pub engine: &'a Engine,
    pub block: BlockId,
}

impl Held<'_> {
    /// The caller now keeps the block, and must release it.
    #[inline]
    pub fn keep(self) -> BlockId {
        std::mem::ManuallyDrop::new(self).block
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.engine.release(self.block);
    }
}

/// Keeps a block, and the engine open, for as long as a user's object lives.
pub struct Handle {
    pub engine: Arc<Engine>,
    pub block: BlockId,
}

impl Handle {
    #[inline]
    pub fn new(held: Held<'_>) -> Self {
        Self { engine: held.engine.share(), block: held.keep() }
    }

    /// # Safety
    /// The anchor and its copies are used only while the handle lives.
    #[inline]
    pub unsafe fn anchor(&self) -> Anchor {
        // SAFETY: the caller's promise; the engine does not move, as it lies in an `Arc`.
        unsafe { Anchor::new(&self.engine, Owner::Handle, self.block) }
    }
}

impl Drop for Handle {
    #[inline]
    fn drop(&mut self) {
        self.engine.release(self.block);
    }
}
