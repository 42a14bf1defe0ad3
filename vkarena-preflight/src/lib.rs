//! Internal to `vkarena`: finds the tools that compiling GLSL needs, and says how to install them.
//!
//! With the feature `shaderc`, this crate's build script fails with one message that lists all that
//! is missing. It must run before the build scripts of `link-cplusplus` and `shaderc-sys`, because
//! they fail on the first missing tool and Cargo then starts nothing more.
//!
//! Cargo first starts the job that the most other jobs depend on. So this crate has no
//! dependencies, and the build scripts of both `vkarena-spirv` and `vkarena-build` depend on it.
//! That makes Cargo run its script before those of `link-cplusplus` and `shaderc-sys`.
//! `scripts/check-package` tests the order with one job at a time.

#![forbid(unsafe_code)]

mod install;
mod shaderc;
mod system;
#[cfg(test)]
mod tests;

pub use install::{Tool, advice};
pub use shaderc::{Verdict, archives, check, link_arguments};
pub use system::System;
