//! Operations that fold a slice to one value, which stays on the device.

use super::drive::{self, Extent, Pass};
use super::number::{Float, Number, typed};
use super::reduce;
use crate::{Error, Frame, Result, Slice, ViewMut};

/// The values are those of `shaders/fold.comp`.
#[derive(Clone, Copy)]
enum Fold {
    Sum = 0,
    Dot = 1,
    Min = 2,
    Max = 3,
}

#[track_caller]
fn fold<'f, T: Number>(
    frame: &'f Frame<'_>,
    op: Fold,
    x: &Slice<T>,
    y: Option<&Slice<T>>,
) -> Result<ViewMut<'f, T>> {
    let extent = Extent::of(x).and("dot", y.unwrap_or(x))?;
    typed!(T, [Fold32, Fold64, FoldF64], {
        let run = |Pass { piece, inputs, earlier, totals, out }: Pass<'_, Word, Word>| {
            let kernel = Typed {
                vka_x: &inputs.of(x)?.into_cast()?,
                vka_y: &y.map_or_else(|| x.view(..0), |y| inputs.of(y))?.into_cast()?,
                vka_earlier: earlier,
                vka_totals: totals,
                vka_out: out,
                vka_len: piece.len,
                vka_first: piece.first,
                vka_mode: piece.mode,
            };
            frame.run(
                piece.grid(),
                kernel.specialize(Constants { kind: T::KIND as u32, op: op as u32 }),
            )
        };
        drive::reduce(frame, extent, run)?.into_cast()
    })
}

/// The sum, as a slice of one element; 0 for empty input. Floats are added pairwise.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn sum<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    fold(frame, Fold::Sum, x, None)
}

/// The [`sum`] of `x[i] * y[i]`.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn dot<'f, T: Number>(
    frame: &'f Frame<'_>,
    x: &Slice<T>,
    y: &Slice<T>,
) -> Result<ViewMut<'f, T>> {
    fold(frame, Fold::Dot, x, Some(y))
}

/// The least element, or NaN if there is one. Empty input gives `T::MAX`, or infinity.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn min<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    fold(frame, Fold::Min, x, None)
}

/// The greatest element, or NaN if there is one. Empty input gives `T::MIN`, or minus infinity.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn max<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    fold(frame, Fold::Max, x, None)
}

/// The first index of the [`min`], or of a NaN if there is one.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if `x` is empty.
#[track_caller]
pub fn argmin<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    locate(frame, x, false)
}

/// The first index of the [`max`], or of a NaN if there is one.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if `x` is empty.
#[track_caller]
pub fn argmax<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    locate(frame, x, true)
}

#[track_caller]
fn locate<'f, T: Number>(
    frame: &'f Frame<'_>,
    x: &Slice<T>,
    greatest: bool,
) -> Result<ViewMut<'f, u32>> {
    if x.is_empty() {
        let name = if greatest { "argmax" } else { "argmin" };
        return Err(Error::invalid_argument(format!(
            "`{name}` has no index to give for an empty slice; check `is_empty` first"
        )));
    }
    typed!(T, [Locate32, Locate64, Locate64], {
        reduce!(frame, [&*x.cast()?], Typed { greatest }, Constants { kind: T::KIND as u32 })
    })
}

/// The Euclidean norm; 0 for empty input. No square overflows or underflows on the way.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn norm<'f, T: Float>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    typed!(T, [Norm32, NormF64, NormF64], {
        reduce!(frame, [&*x.cast()?], Typed {}, Constants { kind: T::KIND as u32 })?.into_cast()
    })
}
