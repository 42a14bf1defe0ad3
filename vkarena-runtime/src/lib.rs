//! Internal to `vkarena`: `vkarena-build` under a second name.
//!
//! `vkarena` needs that crate in its build script for the feature `ops`, and at run time for the
//! features `spirv` and `runtime`. Cargo enables a build dependency and a normal dependency of the
//! same name together, so without this crate `ops` would build `vkarena-build` for the target too.

pub use vkarena_build::*;
