//! Operations that make each element from the elements at the same index.

use super::drive::{self, Extent};
use super::number::{Number, typed, words};
use crate::{Frame, Result, Slice};

/// The values are those of `shaders/elementwise.comp`.
#[derive(Clone, Copy)]
enum Op {
    Add = 0,
    Subtract = 1,
    Multiply = 2,
    Divide = 3,
    Minimum = 4,
    Maximum = 5,
    Scale = 6,
    Axpy = 7,
    Iota = 8,
}

/// The left operand is `x`, or without one the output's present value.
fn apply<T: Number>(
    frame: &Frame<'_>,
    (op, name): (Op, &str),
    [x, y]: [Option<&Slice<T>>; 2],
    [factor, offset]: [T; 2],
    out: &mut Slice<T>,
) -> Result<()> {
    let mut inputs = [x, y].into_iter().flatten();
    let extent = inputs.try_fold(Extent::of(out), |extent, input| extent.and(name, input))?;
    drive::map(frame, extent, |piece| {
        let (unused, mut out) = piece.of_mut(out)?.into_split(0)?;
        let [x_part, y_part] = [x, y].map(|input| match input {
            Some(input) => piece.of(input),
            None => unused.view(..),
        });
        let (x_part, y_part) = (x_part?, y_part?);
        typed!(T, [Elementwise32, Elementwise64, ElementwiseF64], {
            let kernel = Typed {
                vka_x: &x_part.cast()?,
                vka_y: &y_part.cast()?,
                vka_out: &mut out.cast_mut()?,
                vka_len: piece.len,
                vka_first: piece.first,
                vka_mode: piece.mode,
                factor: factor.bits() as Word,
                offset: offset.bits() as Word,
            };
            let constants =
                Constants { kind: T::KIND as u32, op: op as u32, in_place: x.is_none() };
            frame.run(piece.grid(), kernel.specialize(constants))
        })
    })
}

macro_rules! binary {
    ($($op:ident: $name:ident, $in_place:ident, $value:literal, $note:literal;)*) => {$(
        #[doc = concat!("`out[i] = ", $value, "`. ", $note)]
        ///
        /// # Errors
        /// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
        pub fn $name<T: Number>(
            frame: &Frame<'_>,
            a: &Slice<T>,
            b: &Slice<T>,
            out: &mut Slice<T>,
        ) -> Result<()> {
            apply(frame, (Op::$op, stringify!($name)), [Some(a), Some(b)], [T::zeroed(); 2], out)
        }

        #[doc = concat!("`a[i] = ", $value, "`, as [`", stringify!($name), "`] gives it.")]
        ///
        /// # Errors
        /// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
        pub fn $in_place<T: Number>(frame: &Frame<'_>, a: &mut Slice<T>, b: &Slice<T>) -> Result<()> {
            apply(frame, (Op::$op, stringify!($in_place)), [None, Some(b)], [T::zeroed(); 2], a)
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
pub fn scale<T: Number>(
    frame: &Frame<'_>,
    factor: T,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    apply(frame, (Op::Scale, "scale"), [Some(x), None], [factor, T::zeroed()], out)
}

/// `x[i] = factor * x[i]`.
///
/// # Errors
/// Only [those of every operation](super#errors).
pub fn scale_in_place<T: Number>(frame: &Frame<'_>, factor: T, x: &mut Slice<T>) -> Result<()> {
    apply(frame, (Op::Scale, "scale_in_place"), [None, None], [factor, T::zeroed()], x)
}

/// `y[i] = a * x[i] + y[i]`. The product is rounded before the sum.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
pub fn axpy<T: Number>(frame: &Frame<'_>, a: T, x: &Slice<T>, y: &mut Slice<T>) -> Result<()> {
    apply(frame, (Op::Axpy, "axpy"), [None, Some(x)], [a, T::zeroed()], y)
}

/// `out[i] = start + step * i`.
///
/// # Errors
/// Only [those of every operation](super#errors).
pub fn iota<T: Number>(frame: &Frame<'_>, start: T, step: T, out: &mut Slice<T>) -> Result<()> {
    apply(frame, (Op::Iota, "iota"), [None, None], [step, start], out)
}

/// `out[i] = x[i] as U`. As in Rust, a float saturates an integer type, and NaN gives 0.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
pub fn convert<T: Number, U: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<U>,
) -> Result<()> {
    // The variant must serve both types.
    if (words::<T>(), T::KIND as u32) > (words::<U>(), U::KIND as u32) {
        convert_with::<T, U, T>(frame, x, out)
    } else {
        convert_with::<T, U, U>(frame, x, out)
    }
}

fn convert_with<T: Number, U: Number, Wider: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<U>,
) -> Result<()> {
    drive::map(frame, Extent::of(x).and("convert", out)?, |piece| {
        let (source, mut target) = (piece.of(x)?.into_cast()?, piece.of_mut(out)?.into_cast()?);
        typed!(Wider, [Convert32, Convert64, ConvertF64], {
            let kernel = Typed { source: &source, target: &mut target, len: piece.len };
            let constants = Constants {
                from_kind: T::KIND as u32,
                from_words: words::<T>(),
                to_kind: U::KIND as u32,
                to_words: words::<U>(),
            };
            frame.run(piece.grid(), kernel.specialize(constants))
        })
    })
}
