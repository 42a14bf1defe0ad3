//! Arenas: the memory from which frames take their temporaries.

mod memory;
pub mod ranges;
mod shared;
mod spin_lock;

pub use memory::ArenaMemory;
pub(super) use memory::MOST_IDLE;
pub use shared::SharedArena;
