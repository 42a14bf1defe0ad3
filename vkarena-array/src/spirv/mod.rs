//! Writes a kernel as SPIR-V. The functions of floats come from GLSL that was compiled ahead.

mod arguments;
mod emit;
mod library;
mod memory;
mod module;
mod team;

pub use arguments::Arguments;
pub use emit::emit;
