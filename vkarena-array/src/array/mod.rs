//! Arrays: slices with a shape, and the calls that write them.

mod display;
#[cfg(feature = "ndarray")]
mod ndarray;
mod update;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

pub use update::{Targets, try_update, update};
use vkarena::{Buffer, Context, Frame, Result, Slice, ViewMut};

use crate::expr::Expr;
use crate::run::{Assignment, Job};
use crate::types::{Element, Mistake, Shape, mistake};

/// A slice with a shape, always packed in row-major order.
///
/// It dereferences to the slice, so it goes into your own kernels and into `ops` as it is, and has
/// `to_vec`, `item`, `write` and `download`. A reference to it has the arithmetic operators and
/// the methods of [`Operand`](crate::Operand).
///
/// `Debug` gives its type and shape. `Display` reads it from the device, and prints it as NumPy
/// does.
pub struct Array<T, S = Buffer<T>> {
    data: S,
    shape: Shape,
    element: PhantomData<T>,
}

/// An array that a frame lends.
pub type Temporary<'f, T> = Array<T, ViewMut<'f, T>>;

/// The shape with these lengths, if it has `len` elements.
pub(crate) fn shape_of(lengths: &[usize], len: usize) -> Result<Shape, Mistake> {
    let shape = Shape::new(lengths)?;
    if shape.count() != len {
        mistake!("the shape {shape:?} has {} elements, and the data has {len}", shape.count());
    }
    Ok(shape)
}

/// Puts a mistake down to the user's call of `operation`.
#[track_caller]
fn at_once<T>(operation: &str, result: Result<T, Mistake>) -> Result<T> {
    match result {
        Ok(value) => Ok(value),
        Err(mistake) => Err(mistake.of(operation).error()),
    }
}

impl<T: Element> Array<T> {
    /// A new array of zeros.
    ///
    /// # Errors
    /// `InvalidArgument` for more than eight axes; otherwise as [`Context::zeros`].
    #[track_caller]
    pub fn zeros(gpu: &Context, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = at_once("zeros", Shape::new(shape.as_ref()))?;
        Self::new(&*shape, gpu.zeros(shape.count())?)
    }

    /// A new array that holds `data`, in row-major order.
    ///
    /// # Errors
    /// As [`new`](Self::new) and [`Context::upload`].
    #[track_caller]
    pub fn upload(gpu: &Context, shape: impl AsRef<[usize]>, data: &[T]) -> Result<Self> {
        let shape = at_once("upload", shape_of(shape.as_ref(), data.len()))?;
        Self::new(&*shape, gpu.upload(data)?)
    }
}

impl<T: Element, S: Deref<Target = Slice<T>>> Array<T, S> {
    /// Gives a shape to a buffer, a view or a borrowed slice, with no copy.
    ///
    /// # Errors
    /// `InvalidArgument` if the shape has more than eight axes, or another number of elements.
    #[track_caller]
    pub fn new(shape: impl AsRef<[usize]>, data: S) -> Result<Self> {
        let shape = at_once("new", shape_of(shape.as_ref(), data.len()))?;
        Ok(Self { data, shape, element: PhantomData })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The buffer, view or slice that holds its elements.
    pub fn into_inner(self) -> S {
        self.data
    }

    /// Itself as an expression, for the places where `&array` does not do.
    pub fn expr(&self) -> Expr<'_, T> {
        Expr::from_slice(&*self.shape, &self.data)
    }
}

impl<T: Element, S: DerefMut<Target = Slice<T>>> Array<T, S> {
    /// `self[...] = value`, which is broadcast to this shape.
    ///
    /// # Errors
    /// `InvalidArgument` if the value does not fit; otherwise as [`eval`](crate::Operand::eval).
    #[track_caller]
    pub fn assign<'a>(&mut self, frame: &Frame<'_>, value: impl Into<Expr<'a, T>>) -> Result<()> {
        self.assign_box("assign", frame, &[], value.into())
    }

    /// The same for a box: one range for each of the first axes.
    ///
    /// # Errors
    /// `InvalidArgument` if a range is past the end; otherwise as [`assign`](Self::assign).
    #[track_caller]
    pub fn assign_slice<'a>(
        &mut self,
        frame: &Frame<'_>,
        ranges: impl AsRef<[Range<usize>]>,
        value: impl Into<Expr<'a, T>>,
    ) -> Result<()> {
        self.assign_box("assign_slice", frame, ranges.as_ref(), value.into())
    }

    #[track_caller]
    fn assign_box(
        &mut self,
        operation: &str,
        frame: &Frame<'_>,
        ranges: &[Range<usize>],
        value: Expr<'_, T>,
    ) -> Result<()> {
        let value: Expr<'_, T> =
            value.apply(operation, |node| node.fit(self.shape.of_box(ranges)?));
        let assignment = Assignment { value: value.node()?, target: self.shape, ranges };
        let job = Job::new(operation, frame.context(), &[assignment], None)?;
        job.run(frame, &mut [self.data.cast_mut()?])
    }

    /// `self[...] = step(self)`, as [`update`] with one target.
    ///
    /// # Errors
    /// As [`assign`](Self::assign).
    #[track_caller]
    pub fn update<'a>(
        &'a mut self,
        frame: &Frame<'_>,
        step: impl FnOnce(Expr<'a, T>) -> Expr<'a, T>,
    ) -> Result<()> {
        update(frame, (self,), |(old,)| (step(old),))
    }
}

impl<T, S: Deref<Target = Slice<T>>> Deref for Array<T, S> {
    type Target = Slice<T>;
    #[inline]
    fn deref(&self) -> &Slice<T> {
        &self.data
    }
}

impl<T, S: DerefMut<Target = Slice<T>>> DerefMut for Array<T, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.data
    }
}

impl<T: Element, S> fmt::Debug for Array<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array<{}> {{ shape: {:?} }}", T::DTYPE, self.shape)
    }
}
