//! Tests of drivers. They are written in raw Vulkan, so what they show is not the library's doing.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each test sets up what its calls need")]

mod pipeline;
mod radv;
mod swiftshader;
