//! An arena of fixed size.

use std::fmt;

use super::{Frame, Source};
use crate::api::context::Context;
use crate::engine::arena::{FrameArena, FrameSlot};
use crate::types::error::Result;
use crate::types::stats::Site;

/// Memory for frames, allocated in advance by [`Context::arena`]. It never grows, and no other
/// allocation can take its memory. It keeps its context open.
///
/// Each temporary starts at a multiple of 256 bytes, on every device. The scratch that a call
/// needs, such as an aligned copy of a view, comes from these bytes too while there is room.
/// Temporary textures come from the context.
pub struct Arena {
    context: Context,
    arena: FrameArena,
    capacity: u64,
}

impl Arena {
    pub(crate) fn new(context: Context, capacity: u64, site: Site) -> Result<Self> {
        let arena = FrameArena::fixed(&context.engine, capacity, site)?;
        Ok(Self { context, arena, capacity })
    }

    /// Starts a frame that can use the whole arena, even if the previous frame was leaked with
    /// `mem::forget`.
    pub fn frame(&mut self) -> Frame<'_> {
        // SAFETY: `&mut self` shows that no earlier frame can be used any more.
        unsafe { self.arena.end(&self.context.engine, &FrameSlot::outermost()) };
        Frame {
            context: &self.context,
            source: Source::Shared(&self.arena, FrameSlot::outermost()),
        }
    }

    /// The arena's size in bytes.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The most bytes that its frames have used at once, including padding and scratch memory.
    pub fn high_water(&self) -> u64 {
        self.arena.high_water()
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: each frame borrows the arena, so none is left.
        unsafe { self.arena.give_back(&self.context.engine) };
    }
}

impl fmt::Debug for Arena {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arena")
            .field("capacity", &self.capacity)
            .field("high_water", &self.high_water())
            .finish()
    }
}
