//! An arena of fixed size.

use std::fmt;

use super::{Frame, SharedArena, Source};
use crate::api::context::Context;
use crate::engine::ArenaMemory;
use crate::types::error::Result;
use crate::types::stats::Site;

/// Memory for frames, taken up front by [`Context::arena`]. It never grows, and its frames cannot
/// lose memory to anyone else. It keeps its context open.
///
/// Each temporary starts at a multiple of 256 bytes, on every device. Temporary textures come
/// from the context, not from these bytes.
pub struct Arena {
    context: Context,
    arena: SharedArena,
    capacity: u64,
}

impl Arena {
    pub(crate) fn new(context: Context, capacity: u64, site: Site) -> Result<Self> {
        let store = ArenaMemory::fixed(&context.engine, capacity, site)?;
        Ok(Self { context, arena: SharedArena::new(Some(store), site), capacity })
    }

    /// A frame with the whole arena to itself, even if the last one was forgotten.
    pub fn frame(&mut self) -> Frame<'_> {
        self.arena.end(&self.context.engine, 0);
        Frame { context: &self.context, source: Source::Shared(&self.arena, 0) }
    }

    /// The bytes that it was made with.
    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The most that its frames ever held at once, padding included.
    pub fn high_water(&self) -> u64 {
        self.arena.look(|store| store.bump.high_water()).unwrap_or(0)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        self.arena.give_back(&self.context.engine);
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
