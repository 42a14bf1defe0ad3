//! Operations that compute each element from the elements at the same index.

use super::drive::{Dispatches, Operands, Operation};
use super::number::{Number, typed, words};
use crate::{Frame, Result, Slice};

/// The values are those of `shaders/elementwise.comp`.
#[derive(Clone, Copy)]
enum Operator {
    Add = 0,
    Subtract = 1,
    Multiply = 2,
    Divide = 3,
    Minimum = 4,
    Maximum = 5,
    Scale = 6,
}

/// An argument, with the name that errors give it.
type Named<S> = (&'static str, S);

/// Checks each input that is present and then the output, and splits the work into dispatches.
fn dispatches<T: Number>(
    operation: Operation<'_>,
    inputs: &[Option<Named<&Slice<T>>>],
    out: Named<&Slice<T>>,
) -> Result<Dispatches> {
    let mut all = inputs.iter().flatten().copied().chain([out]);
    let (name, first) = all.next().unwrap_or(out);
    let first = Operands::new(operation, name, first)?;
    Ok(all.try_fold(first, |operands, (name, slice)| operands.and(name, slice))?.map())
}

/// The left operand is `x`, or the output's current value if there is no `x`. The right one is `y`,
/// or `factor` for a scaling.
#[track_caller]
fn apply<T: Number>(
    operation: Operation<'_>,
    operator: Operator,
    [x, y]: [Option<Named<&Slice<T>>>; 2],
    factor: T,
    (out_name, out): Named<&mut Slice<T>>,
) -> Result<()> {
    for dispatch in dispatches(operation, &[x, y], (out_name, out))? {
        let (empty, mut out) = dispatch.part_mut(out)?.into_split(0)?;
        let [x_part, y_part] = [x, y]
            .map(|input| input.map_or_else(|| empty.view(..), |(_, input)| dispatch.part(input)));
        typed!(T, [Elementwise32, Elementwise64, ElementwiseF64], {
            let kernel = Typed {
                vka_x: &x_part?.into_cast()?,
                vka_y: &y_part?.into_cast()?,
                vka_out: &mut out.cast_mut()?,
                vka_len: dispatch.len,
                vka_first: dispatch.first,
                vka_mode: dispatch.mode,
                factor: factor.bits() as Word,
            };
            let constants = Constants {
                kind: T::KIND as u32,
                operator: operator as u32,
                in_place: x.is_none(),
            };
            operation.run(dispatch.grid(), kernel.specialize(constants))?;
        });
    }
    Ok(())
}

/// `out[i] += factor * x[i]`, or `out[i] = start + factor * i` if there is no `x`.
#[track_caller]
fn multiply_add<T: Number>(
    operation: Operation<'_>,
    x: Option<Named<&Slice<T>>>,
    [factor, start]: [T; 2],
    (out_name, out): Named<&mut Slice<T>>,
) -> Result<()> {
    for dispatch in dispatches(operation, &[x], (out_name, out))? {
        let (empty, mut out) = dispatch.part_mut(out)?.into_split(0)?;
        let x_part = x.map_or_else(|| empty.view(..), |(_, x)| dispatch.part(x))?;
        typed!(T, [MultiplyAdd32, MultiplyAdd64, MultiplyAddF64], {
            let kernel = Typed {
                vka_x: &x_part.cast()?,
                vka_out: &mut out.cast_mut()?,
                vka_len: dispatch.len,
                vka_first: dispatch.first,
                vka_mode: dispatch.mode,
                factor: factor.bits() as Word,
                start: start.bits() as Word,
            };
            let constants = Constants { kind: T::KIND as u32, iota: x.is_none() };
            operation.run(dispatch.grid(), kernel.specialize(constants))?;
        });
    }
    Ok(())
}

macro_rules! binary {
    ($($operator:ident: $name:ident, $in_place:ident, $value:literal, $note:literal;)*) => {$(
        #[doc = concat!("`out[i] = ", $value, "`. ", $note)]
        ///
        /// # Errors
        /// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
        #[track_caller]
        pub fn $name<T: Number>(
            frame: &Frame<'_>,
            a: &Slice<T>,
            b: &Slice<T>,
            out: &mut Slice<T>,
        ) -> Result<()> {
            let (operation, inputs) = (Operation::new(frame, stringify!($name)), [("`a`", a), ("`b`", b)]);
            apply(operation, Operator::$operator, inputs.map(Some), T::zeroed(), ("`out`", out))
        }

        #[doc = concat!("`a[i] = ", $value, "`, as [`", stringify!($name), "`] gives it.")]
        ///
        /// # Errors
        /// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
        #[track_caller]
        pub fn $in_place<T: Number>(frame: &Frame<'_>, a: &mut Slice<T>, b: &Slice<T>) -> Result<()> {
            let operation = Operation::new(frame, stringify!($in_place));
            apply(operation, Operator::$operator, [None, Some(("`b`", b))], T::zeroed(), ("`a`", a))
        }
    )*};
}
binary! {
    Add: add, add_in_place, "a[i] + b[i]", "";
    Subtract: subtract, subtract_in_place, "a[i] - b[i]", "";
    Multiply: multiply, multiply_in_place, "a[i] * b[i]", "";
    Divide: divide, divide_in_place, "a[i] / b[i]",
        "Integers round toward zero, and give 0 for a zero divisor. Floats are within 2.5 ulp.";
    Minimum: minimum, minimum_in_place, "min(a[i], b[i])", "NaN if either is; -0 is below 0.";
    Maximum: maximum, maximum_in_place, "max(a[i], b[i])", "NaN if either is; -0 is below 0.";
}

/// `out[i] = factor * x[i]`.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn scale<T: Number>(
    frame: &Frame<'_>,
    factor: T,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    let operation = Operation::new(frame, "scale");
    apply(operation, Operator::Scale, [Some(("`x`", x)), None], factor, ("`out`", out))
}

/// `x[i] = factor * x[i]`.
///
/// # Errors
/// Only [those of every operation](super#errors).
#[track_caller]
pub fn scale_in_place<T: Number>(frame: &Frame<'_>, factor: T, x: &mut Slice<T>) -> Result<()> {
    let operation = Operation::new(frame, "scale_in_place");
    apply(operation, Operator::Scale, [None, None], factor, ("`x`", x))
}

/// `y[i] = a * x[i] + y[i]`. The product is rounded before the sum.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn axpy<T: Number>(frame: &Frame<'_>, a: T, x: &Slice<T>, y: &mut Slice<T>) -> Result<()> {
    multiply_add(Operation::new(frame, "axpy"), Some(("`x`", x)), [a, T::zeroed()], ("`y`", y))
}

/// `out[i] = start + step * i`.
///
/// # Errors
/// [`TooLarge`](crate::Error::TooLarge) if `out` has 2³² elements or more.
#[track_caller]
pub fn iota<T: Number>(frame: &Frame<'_>, start: T, step: T, out: &mut Slice<T>) -> Result<()> {
    iota_for(Operation::new(frame, "iota"), start, step, out)
}

/// `iota` as a step of any operation.
#[track_caller]
pub(super) fn iota_for<T: Number>(
    operation: Operation<'_>,
    start: T,
    step: T,
    out: &mut Slice<T>,
) -> Result<()> {
    operation.check_countable("`out`", out)?;
    multiply_add(operation, None, [step, start], ("`out`", out))
}

/// `out[i] = x[i] as U`. As in Rust, a float saturates an integer type, and NaN gives 0.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn convert<T: Number, U: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<U>,
) -> Result<()> {
    // Use the kernel variant of whichever type needs more device features.
    if (words::<T>(), T::KIND as u32) > (words::<U>(), U::KIND as u32) {
        convert_with::<T, U, T>(frame, x, out)
    } else {
        convert_with::<T, U, U>(frame, x, out)
    }
}

#[track_caller]
fn convert_with<T: Number, U: Number, Wider: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<U>,
) -> Result<()> {
    let operation = Operation::new(frame, "convert");
    for dispatch in Operands::new(operation, "`x`", x)?.and("`out`", out)?.map() {
        let (source, mut target) =
            (dispatch.part(x)?.into_cast()?, dispatch.part_mut(out)?.into_cast()?);
        typed!(Wider, [Convert32, Convert64, ConvertF64], {
            let kernel = Typed { source: &source, target: &mut target, len: dispatch.len };
            let constants = Constants {
                from_kind: T::KIND as u32,
                from_words: words::<T>(),
                to_kind: U::KIND as u32,
                to_words: words::<U>(),
            };
            operation.run(dispatch.grid(), kernel.specialize(constants))?;
        });
    }
    Ok(())
}
