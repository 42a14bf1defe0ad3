//! An arena of fixed size.

use std::fmt;

use super::{Frame, Source};
use crate::api::context::Context;
use crate::engine::arena::{FrameArena, FrameSlot};
use crate::types::error::Result;
use crate::types::stats::Site;

/// Memory for frames, taken up front by [`Context::arena`]. It never grows, and its frames cannot
/// lose memory to anyone else. It keeps its context open.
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

    /// A frame with the whole arena to itself, even if the last one was forgotten.
    pub fn frame(&mut self) -> Frame<'_> {
        // SAFETY: `&mut self` shows that no earlier frame can be used any more.
        unsafe { self.arena.end(&self.context.engine, &FrameSlot::outermost()) };
        Frame {
            context: &self.context,
            source: Source::Shared(&self.arena, FrameSlot::outermost()),
        }
    }

    /// The bytes that it was made with.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The most that its frames ever held at once, with padding and the scratch of calls.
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
