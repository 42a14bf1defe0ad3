//! The types that users call. They check their arguments, turn each call into commands, and hand
//! those to the engine.

pub mod buffer;
pub mod context;
pub mod frame;
pub mod graph;
pub mod kernel;
pub mod profile;
pub mod texture;
