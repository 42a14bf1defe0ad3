//! Conversions from and to the arrays of the crate `ndarray`.

use std::ops::Deref;

use ndarray::{ArrayD, ArrayRef, Dimension};
use vkarena::{Context, Error, Result, Slice};

use super::Array;
use crate::types::Element;

impl<T: Element> Array<T> {
    /// A new array with the shape and the elements of an `ndarray` array or view, in any layout.
    ///
    /// # Errors
    /// As [`upload`](Self::upload).
    #[track_caller]
    pub fn from_ndarray<D: Dimension>(gpu: &Context, array: &ArrayRef<T, D>) -> Result<Self> {
        match array.as_slice() {
            Some(packed) => Self::upload(gpu, array.shape(), packed),
            None => {
                // A broadcast view may stand for far more elements than the host can hold, so the
                // device gets to refuse them first.
                let mut new = Self::zeros(gpu, array.shape())?;
                new.map_mut(|packed| {
                    packed.iter_mut().zip(array).for_each(|(to, from)| *to = *from)
                })?;
                Ok(new)
            }
        }
    }
}

impl<T: Element, S: Deref<Target = Slice<T>>> Array<T, S> {
    /// Waits for its elements, and returns them in an `ndarray` array of the same shape.
    /// `into_dimensionality` gives that a fixed number of axes.
    ///
    /// # Errors
    /// As [`Slice::to_vec`].
    #[track_caller]
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        ArrayD::from_shape_vec(self.shape(), self.to_vec()?).map_err(Error::other)
    }
}
