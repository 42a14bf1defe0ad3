//! Reads, analyses and rewrites SPIR-V for `vkarena` and `vkarena-build`. It is internal to them,
//! and its API may change in any release.
//!
//! It works on words. Instructions that it does not know pass through untouched, so a module from
//! a newer compiler still loads.

#![forbid(unsafe_code)]
#![allow(missing_docs, clippy::missing_errors_doc, reason = "the crate has no public API")]

mod assemble;
mod constants;
mod edit;
pub mod instrument;
mod layout;
mod lengths;
pub mod loops;
mod mark;
mod matrix;
mod module;
pub mod needs;
pub mod out_parameters;
mod push;

pub use assemble::assemble;
pub use constants::Constants;
pub use edit::{Editor, encode, encode_string};
pub use lengths::{asks_a_length, with_known_lengths};
pub use mark::Mark;
pub use matrix::MatrixAccess;
pub use module::{Instruction, Module};
pub use push::push_constants_as_uniform;
pub use spirv;

/// The first version that has the storage class `StorageBuffer`.
const SPIRV_1_3: u32 = 0x0001_0300;
/// From this version on, an entry point lists every global variable that it uses.
const SPIRV_1_4: u32 = 0x0001_0400;

/// The name of the specialization constant by which a kernel requires a subgroup size.
pub const SUBGROUP_SIZE: &str = "vka_subgroup_size";

/// What is wrong with a module, as a phrase that can follow a kernel's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error(format!($($message)*)))
    };
}
pub(crate) use bail;
