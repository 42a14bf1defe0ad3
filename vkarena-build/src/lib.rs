//! Compiles GLSL compute shaders into typed Rust kernels for `vkarena`.
//!
//! Call it from `build.rs`:
//!
//! ```no_run
//! fn main() -> Result<(), vkarena_build::Error> {
//!     vkarena_build::compile("shaders")
//! }
//! ```
//!
//! Then `mod kernels { vkarena::include_kernels!(); }` holds a struct for each `*.comp` file,
//! with a field for each of its arguments. A [`Builder`] adds include paths, defines and variants,
//! and makes kernels [generic](Builder::generic) over a list of types.
//!
//! # What the build needs
//!
//! The default feature `glsl` links shaderc, which must be installed, with a C++ compiler. If
//! either is missing, the build stops at once and says what to install.
//!
//! A library can spare its dependents that: it turns the default features off, and
//! [ships](Builder::shipped) its kernels compiled. It can also [offer](offer_includes) them GLSL
//! includes.

#![deny(unsafe_code)]

mod builder;
mod error;
mod generate;
mod generic;
mod glsl;
mod interface;
mod kernel;
mod names;
mod reflect;
mod shipped;
mod spirv;

pub use builder::{Builder, compile, offer_includes};
pub use error::Error;

/// What `vkarena` uses to make kernels at run time. Not part of the API.
#[doc(hidden)]
pub mod __private {
    #[cfg(feature = "glsl")]
    pub use crate::glsl::compile_string;
    pub use crate::interface::*;
    pub use crate::kernel::Kernel;
}
