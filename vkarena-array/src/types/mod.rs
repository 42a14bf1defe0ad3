//! Element types and shapes, as the user's traits and as plain data.

mod dtype;
mod shape;
mod traits;

pub(crate) use dtype::{DType, Number};
pub(crate) use shape::{MAX_AXES, Mistake, Shape, mistake};
pub(crate) use traits::sealed;
pub use traits::{Axis, Bits, Edge, Element, Float, Fourier, Inexact, Integer, Real, Value};
