//! Reads and rewrites SPIR-V as words. Instructions that it does not know pass through untouched,
//! so a module from a newer compiler still loads.

mod edit;
mod guard;
mod module;
mod normalize;
mod range;
mod weight;

pub(crate) use edit::{Editor, encode, encode_string};
pub(crate) use guard::guard;
pub(crate) use module::{Instruction, Module};
pub(crate) use normalize::normalize;
pub(crate) use spirq::spirv::{Capability, Decoration, Op, StorageClass};
pub(crate) use weight::check_weight;
