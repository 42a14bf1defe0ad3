//! Ready-made operations: elementwise, reduce, scan, select, sort, random and more.
//!
//! Each takes a [`Frame`](crate::Frame), allocates scratch memory from it and leaves its result on
//! the device, so each can be recorded in a graph. [`map!`], [`reduce!`], [`inclusive_scan!`] and
//! [`exclusive_scan!`] run the same code with a few lines of your own GLSL.
//!
//! ```
//! use vkarena::ops;
//!
//! let gpu = vkarena::Context::new()?;
//! let mut x = gpu.upload(&[3.0f32, -1.0, 2.0])?;
//! let frame = gpu.frame();
//! ops::sort(&frame, &mut x)?;
//! assert_eq!(x.to_vec()?, [-1.0, 2.0, 3.0]);
//! assert_eq!(ops::sum(&frame, &x)?.item()?, 4.0);
//! # Ok::<(), vkarena::Error>(())
//! ```
//!
//! Integers wrap. Floats are added and multiplied in a fixed order, so the results are the same
//! from run to run. A device may flush subnormal floats to zero.
//!
//! # Errors
//!
//! Besides the errors that it lists, an operation fails as [`Frame::alloc`](crate::Frame::alloc)
//! and [`Frame::run`](crate::Frame::run) do: with no memory for scratch, a slice of another
//! context, or a 64-bit type that the device lacks. Each error names the line of the call.

// The operations use only the public API, which shows that a user's crate can do as much.
#![deny(unsafe_code)]

mod custom;
#[doc(hidden)]
pub mod drive;
mod elementwise;
mod histogram;
mod levels;
mod matrix;
mod number;
mod operation;
mod permute;
mod random;
mod reduce;
mod scan;
pub(crate) mod sort;

#[allow(unsafe_code, reason = "the lint sees into a macro only in the crate that defines it")]
pub(crate) mod kernels {
    crate::include_kernels!();
}

#[doc(inline)]
pub use crate::{
    __exclusive_scan as exclusive_scan, __inclusive_scan as inclusive_scan, __map as map,
    __reduce as reduce,
};
pub use elementwise::*;
#[expect(deprecated, reason = "it stays for the programs that use it")]
pub use histogram::{histogram, histogram_even};
pub use levels::generate_levels;
pub use matrix::{matvec, transpose};
pub use number::{Float, Number};
pub use permute::{gather, scatter, select};
pub use random::Random;
pub use reduce::{argmax, argmin, dot, max, min, norm, sum};
pub use scan::{exclusive_scan, inclusive_scan};
pub use sort::{sort, sort_pairs};
