//! The rewrites and checks that a module gets at build time. `vkarena-spirv` reads and writes it.

mod divide;
mod guard;
mod names;
mod normalize;
mod range;
mod unguarded;
mod weight;

pub(crate) use guard::guard;
pub(crate) use normalize::normalize;
pub(crate) use unguarded::unguarded_access;
pub(crate) use vkarena_spirv::spirv::{Capability, Decoration, Op, StorageClass};
pub(crate) use vkarena_spirv::{Editor, Instruction, Module, encode, encode_string};
pub(crate) use weight::check_weight;

use crate::error::{Error, Result};

/// [`Module::parse`], with this crate's error.
pub(crate) fn parse(words: &[u32]) -> Result<Module<'_>> {
    Module::parse(words).map_err(|error| Error::new(error.0))
}
