//! Decisions as arithmetic on plain data: no Vulkan and no `unsafe`, so that property tests
//! reach them.
#![forbid(unsafe_code)]

pub mod bump;
pub mod claims;
pub mod cuboid;
pub mod groups;
pub mod hazards;
pub mod liveness;
pub mod pace;
pub mod pattern;
pub mod ranges;
pub mod ring;
pub mod spirv;

/// No Vulkan device asks more alignment of a binding than this. Using it everywhere makes a
/// program need the same memory on every device.
pub const ALIGNMENT: u64 = 256;
