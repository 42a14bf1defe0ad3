//! What the examples that work on photographs share: the command line, and picture files.

pub mod cli;
pub mod picture;
