//! Internal to `vkarena`: `vkarena-build` under a second name.
//!
//! `vkarena` needs that crate in its build script for the feature `ops`, and at run time for the
//! features `spirv` and `runtime`. Cargo ties two dependencies on one crate to one switch, so
//! without this crate `ops` would build shaderc for the target too.

pub use vkarena_build::*;
