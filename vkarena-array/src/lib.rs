//! NumPy's array expressions on any Vulkan GPU, fused into one kernel, with no GLSL.
//!
//! ```
//! use vkarena_array::prelude::*;
//!
//! let gpu = vkarena::Context::new()?;
//! let x = Array::upload(&gpu, [2, 3], &[1.0f32, 2.0, 3.0, 4.0, 6.0, 8.0])?;
//!
//! let centred = &x - x.mean_axis(1).insert_axis(1); // nothing has run yet
//! let frame = gpu.frame();
//! let result = centred.eval(&frame)?; // one kernel
//! assert_eq!(result.to_string(), "[[-1.  0.  1.]\n [-2.  0.  2.]]");
//! # Ok::<(), vkarena::Error>(())
//! ```
//!
//! An [`Array`] is a slice of [`vkarena`] with a shape. Operators and the methods of [`Operand`]
//! build an [`Expr`], which borrows its arrays and runs only at one of these calls:
//!
//! | call | writes to |
//! |---|---|
//! | [`eval`](Operand::eval) | a temporary of the frame |
//! | [`to_array`](Operand::to_array) | a new array |
//! | [`assign`](Array::assign), [`assign_slice`](Array::assign_slice) | an array that the expression does not read |
//! | [`Array::update`], [`update`], [`try_update`] | arrays that it does read |
//!
//! So nothing can change under an expression, nothing is kept alive unseen, and the whole
//! expression is known when its kernels are chosen. All of these calls can be recorded in a graph.
//!
//! # Cargo features
//!
//! | feature | gives |
//! |---|---|
//! | `ndarray` | `Array::from_ndarray` and `Array::to_ndarray` |

// The layers, lowest first. Each uses only those before it.

// Element types and shapes.
mod types;

// The nodes of an expression, and the rules for their shapes.
mod graph;

// Which nodes share a kernel.
mod plan;

// The code of one invocation.
mod kernel;

// That code as a module.
mod spirv;

// The caches, the hidden temporaries and the dispatches.
mod run;

// The typed API.
mod array;
mod expr;
mod sparse;

#[cfg(feature = "testing")]
#[doc(hidden)]
pub mod testing;

pub use array::{Array, Targets, Temporary, try_update, update};
pub use expr::{Expr, Operand};
pub use num_complex::{self, Complex};
pub use sparse::Csr;
pub use types::{Axis, Bits, Edge, Element, Float, Fourier, Inexact, Integer, Real, Value};

/// What most programs need: `use vkarena_array::prelude::*;`.
pub mod prelude {
    pub use crate::{Array, Complex, Csr, Edge, Expr, Operand, try_update, update};
}

/// Runs the code in the manual as tests.
#[cfg(all(doctest, feature = "testing"))]
#[doc = include_str!("../../docs/arrays.md")]
mod manual {}
