//! What the examples that work on photographs share: the command line, files and memory checks.

pub mod cli;
pub mod memory;
pub mod output;
pub mod picture;
