//! Arenas: the memory from which frames take their temporaries.
//!
//! An arena is one or more chunks, each a buffer block from the pool. A temporary is a range of a
//! chunk, and a temporary texture is an image block that the arena holds for its frame.
//!
//! | file | job |
//! |---|---|
//! | `frame` | what a frame calls: take a temporary, grow, end |
//! | `shared` | one arena behind its own lock, and its dealings with the pool |
//! | `rotation` | which arena or range a loop gets next, so that its turns can overlap |
//! | `ranges` | which frame holds which range |
//! | `free_list` | the free ranges, for first fit |
//!
//! A thread may take an arena's lock while it holds the engine's, and never the other way round.
//! So when memory runs out, the engine can reach the arenas of open frames too.

mod frame;
mod free_list;
mod once_arc;
mod ranges;
mod rotation;
mod shared;
mod spin_lock;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

pub use frame::{ArenaScratch, FrameArena, FrameSlot};
use rotation::IdleArena;
use shared::SharedArena;

use super::State;
use crate::memory::BlockId;

/// Growing arenas past this many are dissolved when their frames end.
const MOST_IDLE: usize = 64;

/// The growing arenas of an engine. A fixed arena is not here, as it never gives anything up.
pub(super) struct Arenas {
    all: Vec<Weak<SharedArena>>,
    /// Those that no frame is using, in the order in which their frames ended.
    idle: Vec<IdleArena>,
}

impl Arenas {
    pub fn new() -> Self {
        Self { all: Vec::new(), idle: Vec::with_capacity(MOST_IDLE) }
    }

    fn create(&mut self) -> Arc<SharedArena> {
        if self.all.len() == self.all.capacity() {
            self.all.retain(|arena| arena.strong_count() > 0);
            self.all.reserve(self.all.len());
        }
        let arena = Arc::<SharedArena>::default();
        self.all.push(Arc::downgrade(&arena));
        arena
    }

    fn iter(&self) -> impl Iterator<Item = Arc<SharedArena>> {
        self.all.iter().filter_map(Weak::upgrade)
    }

    pub fn live_bytes_by_chunk(&self) -> HashMap<BlockId, u64> {
        self.iter().flat_map(|arena| arena.live_bytes_by_chunk()).collect()
    }

    /// The arena of each chunk.
    pub fn by_chunk(&self) -> HashMap<BlockId, Arc<SharedArena>> {
        let chunks = |arena: Arc<SharedArena>| {
            arena.live_bytes_by_chunk().into_iter().map(move |(block, _)| (block, arena.clone()))
        };
        self.iter().flat_map(chunks).collect()
    }
}

impl State {
    /// Hands the pool every chunk that holds no temporary. Returns whether there was one.
    pub(super) fn release_arenas(&mut self) -> bool {
        let mut released = false;
        for arena in self.arenas.iter() {
            released |= arena.with(|arena| {
                arena.end_resting(0, &mut self.pool) | arena.release_empty_chunks(&mut self.pool)
            });
        }
        self.arenas.idle.clear();
        released
    }
}
