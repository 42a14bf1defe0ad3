//! What the library does about faulty kernels, faulty drivers and missing features.

#[path = "../support/mod.rs"]
mod support;

mod checked;
mod features;
mod glsl;
mod guards;
mod indirect;
mod matrices;
mod planted;
mod unrolling;
