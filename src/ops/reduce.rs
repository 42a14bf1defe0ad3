//! Operations that reduce a slice to one value, which stays on the device.

use super::drive::{Operands, Operation};
use super::number::{Float, Number, typed};
use super::reduce;
use crate::{Error, Frame, Result, Slice, ViewMut};

/// The values are those of `shaders/reduce.comp`.
#[derive(Clone, Copy)]
enum Reducer {
    Sum = 0,
    Dot = 1,
    Min = 2,
    Max = 3,
}

/// Only a dot product has a `y`.
#[track_caller]
fn apply<'f, T: Number>(
    operation: Operation<'f>,
    reducer: Reducer,
    x: &Slice<T>,
    y: Option<&Slice<T>>,
) -> Result<ViewMut<'f, T>> {
    let operands = Operands::new(operation, "`x`", x)?;
    let operands = y.map_or(Ok(operands), |y| operands.and("`y`", y))?;
    let scratch = operation.frame.nested();
    typed!(T, [Reduce32, Reduce64, ReduceF64], {
        let constants = Constants { kind: T::KIND as u32, reducer: reducer as u32 };
        let mut reduction = operands.reduce::<Word, Word>(&scratch)?;
        while let Some(mut step) = reduction.next_step()? {
            let kernel = Typed {
                vka_x: &step.inputs.part(x)?.into_cast()?,
                vka_y: &y.map_or_else(|| x.view(..0), |y| step.inputs.part(y))?.into_cast()?,
                vka_earlier: &step.earlier,
                vka_totals: &mut step.totals,
                vka_out: step.out,
                vka_len: step.dispatch.len,
                vka_first: step.dispatch.first,
                vka_mode: step.dispatch.mode,
            };
            operation.run(step.dispatch.grid(), kernel.specialize(constants))?;
        }
        reduction.out.into_cast()
    })
}

/// The sum, as a slice of one element; 0 for empty input. Floats are added pairwise.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn sum<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    apply(Operation::new(frame, "sum"), Reducer::Sum, x, None)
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
    apply(Operation::new(frame, "dot"), Reducer::Dot, x, Some(y))
}

/// The least element, or NaN if there is one; -0 is below 0.
/// Empty input gives `T::MAX`, or infinity.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn min<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    apply(Operation::new(frame, "min"), Reducer::Min, x, None)
}

/// The greatest element, or NaN if there is one; -0 is below 0.
/// Empty input gives `T::MIN`, or minus infinity.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn max<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    apply(Operation::new(frame, "max"), Reducer::Max, x, None)
}

/// The first index of the least value, or of a NaN if there is one. -0 and 0 are equal here.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if `x` is empty, and
/// [`TooLarge`](Error::TooLarge) if it has 2³² elements or more.
#[track_caller]
pub fn argmin<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    arg_reduce(frame, x, false)
}

/// The first index of the greatest value, or of a NaN if there is one. -0 and 0 are equal here.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if `x` is empty, and
/// [`TooLarge`](Error::TooLarge) if it has 2³² elements or more.
#[track_caller]
pub fn argmax<'f, T: Number>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    arg_reduce(frame, x, true)
}

#[track_caller]
fn arg_reduce<'f, T: Number>(
    frame: &'f Frame<'_>,
    x: &Slice<T>,
    greatest: bool,
) -> Result<ViewMut<'f, u32>> {
    let operation = Operation::new(frame, if greatest { "argmax" } else { "argmin" });
    operation.check_countable("`x`", x)?;
    if x.is_empty() {
        return Err(Error::invalid_argument(format!(
            "{operation} has no index to give for an empty slice; check `is_empty` first"
        )));
    }
    typed!(T, [ArgReduce32, ArgReduce64, ArgReduce64], {
        reduce!(frame, [&*x.cast()?], Typed {}, Constants { kind: T::KIND as u32, greatest })
    })
    .map_err(|error| operation.reword(error))
}

/// The Euclidean norm; 0 for empty input. No square overflows or underflows on the way.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn norm<'f, T: Float>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, T>> {
    let operation = Operation::new(frame, "norm");
    operation.check("`x`", x)?;
    typed!(T, [Norm32, NormF64, NormF64], {
        let norm = reduce!(frame, [&*x.cast()?], Typed {}, Constants { kind: T::KIND as u32 });
        norm.map_err(|error| operation.reword(error))?.into_cast()
    })
}
