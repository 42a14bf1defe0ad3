//! The methods of expressions and borrowed arrays.

use std::ops::{Deref, Range, RangeBounds};

use num_complex::Complex;
use vkarena::{Context, Frame, Result, Slice};

use super::Expr;
use crate::array::{Array, Temporary};
use crate::graph::{Binary, Fold, Node, Transform, Unary};
use crate::run;
use crate::types::sealed::Sealed;
use crate::types::{Axis, Edge, Element, Float, Fourier, Inexact, Real, Shape, Value};

/// Methods with no argument. `$build` makes the result's node from that of `self`.
macro_rules! unary {
    ($bound:ident -> $out:ty: $($(#[$doc:meta])* $name:ident $build:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        #[allow(clippy::wrong_self_convention, reason = "`is_nan` takes its operand as the others do")]
        fn $name(self) -> Expr<'a, $out> where T: $bound {
            self.into().apply(stringify!($name), $build)
        }
    )*};
}

/// Methods with a second operand, which is broadcast with `self`.
macro_rules! binary {
    ($bound:ident -> $out:ty: $($(#[$doc:meta])* $name:ident $build:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        fn $name(self, other: impl Into<Expr<'a, T>>) -> Expr<'a, $out> where T: $bound {
            self.into().combine(stringify!($name), other.into(), $build)
        }
    )*};
}

/// Pairs of reductions: over all elements, and along an axis.
macro_rules! reductions {
    ($bound:ident -> $out:ty: $($(#[$doc:meta])* $all:ident $along:ident $build:expr;)*) => {$(
        $(#[$doc])*
        ///
        /// The result has no axes.
        #[track_caller]
        fn $all(self) -> Expr<'a, $out> where T: $bound {
            self.into().apply(stringify!($all), |node| $build(node, None))
        }

        #[doc = concat!("As [`", stringify!($all), "`](Self::", stringify!($all), "), along one axis, which goes.")]
        #[track_caller]
        fn $along(self, axis: impl Axis) -> Expr<'a, $out> where T: $bound {
            self.into().apply(stringify!($along), |node| $build(node, Some(axis.signed_axis())))
        }
    )*};
}

/// Every operation, on `&Array` and `&Expr`: no method consumes an expression. Each means what
/// NumPy's does. A helper of your own takes `impl Into<Expr<'a, T>>`.
///
/// Functions of floats are within 4 ulp. A mistake, such as an axis that is not there, is
/// returned by the call that runs the expression.
pub trait Operand<'a, T: Value>: Into<Expr<'a, T>> + Sealed {
    /// Runs it, into a temporary of the frame.
    ///
    /// # Errors
    /// - `InvalidArgument` for a mistake in the expression, or if it reads a target of an
    ///   [`update`](crate::update).
    /// - `Unsupported` if the device lacks one of its types.
    /// - `TooLarge` if it cannot be cut into pieces that the device can bind.
    /// - Those of [`Frame::alloc`] and [`Frame::run`].
    #[track_caller]
    fn eval<'f>(self, frame: &'f Frame<'_>) -> Result<Temporary<'f, T>>
    where
        T: Element,
    {
        let expr = self.into();
        let job = run::Job::of("eval", frame.context(), expr.node()?)?;
        let shape = expr.node()?.shape();
        let mut data = frame.alloc(shape.count())?;
        job.run(frame, &mut [data.cast_mut()?])?;
        Array::new(&**shape, data)
    }

    /// Runs it, into a new array.
    ///
    /// # Errors
    /// As [`eval`](Self::eval).
    #[track_caller]
    fn to_array(self, frame: &Frame<'_>) -> Result<Array<T>>
    where
        T: Element,
    {
        let expr = self.into();
        let job = run::Job::of("to_array", frame.context(), expr.node()?)?;
        let shape = expr.node()?.shape();
        let mut data = frame.context().alloc(shape.count())?;
        job.run(frame, &mut [data.cast_mut()?])?;
        Array::new(&**shape, data)
    }

    /// The kernels that it would run and the bytes of its hidden temporaries, as text. The text is
    /// for people, and its form may change.
    ///
    /// # Errors
    /// As [`eval`](Self::eval), but it takes no memory and may read the targets of an update.
    #[track_caller]
    fn explain(self, gpu: &Context) -> Result<String> {
        run::explain(gpu, self.into().node()?)
    }

    /// NumPy's `astype` (a slice's `cast` reinterprets bits). It converts as Rust's `as` does.
    /// To `bool` is "not zero"; complex to real is a mistake.
    #[track_caller]
    fn convert<U: Value>(self) -> Expr<'a, U> {
        self.into().apply("convert", |node| node.convert(U::DTYPE))
    }

    unary! { Inexact -> T:
        /// The square root; of a complex number, the principal one.
        sqrt |x| x.unary(Unary::Call("sqrt"));
        /// `eˣ`.
        exp |x| x.unary(Unary::Call("exp"));
        /// The natural logarithm; of a complex number, the principal one.
        ln |x| x.unary(Unary::Call("log"));
        /// The complex conjugate. A real number stays as it is.
        conj Node::conj;
    }

    unary! { Float -> T:
        /// `eˣ − 1`, accurate near zero.
        exp_m1 |x| x.unary(Unary::Call("expm1"));
        /// `ln(1 + x)`, accurate near zero.
        ln_1p |x| x.unary(Unary::Call("log1p"));
        /// The logarithm to base 2.
        log2 |x| x.unary(Unary::Call("log2"));
        /// The logarithm to base 10.
        log10 |x| x.unary(Unary::Call("log10"));
        /// The sine of an angle in radians.
        sin |x| x.unary(Unary::Call("sin"));
        /// The cosine of an angle in radians.
        cos |x| x.unary(Unary::Call("cos"));
        /// The tangent of an angle in radians.
        tan |x| x.unary(Unary::Call("tan"));
        /// The inverse sine, in radians.
        asin |x| x.unary(Unary::Call("asin"));
        /// The inverse cosine, in radians.
        acos |x| x.unary(Unary::Call("acos"));
        /// The inverse tangent, in radians.
        atan |x| x.unary(Unary::Call("atan"));
        /// The hyperbolic sine.
        sinh |x| x.unary(Unary::Call("sinh"));
        /// The hyperbolic cosine.
        cosh |x| x.unary(Unary::Call("cosh"));
        /// The hyperbolic tangent.
        tanh |x| x.unary(Unary::Call("tanh"));
        /// The error function.
        erf |x| x.unary(Unary::Call("erf"));
        /// Rounds down.
        floor |x| x.unary(Unary::Floor);
        /// Rounds up.
        ceil |x| x.unary(Unary::Ceil);
        /// Rounds towards zero.
        trunc |x| x.unary(Unary::Trunc);
        /// Rounds to the nearest integer, and a half to the even one: NumPy's `rint`.
        round_ties_even |x| x.unary(Unary::Round);
    }

    unary! { Real -> T:
        /// The absolute value. That of the least signed integer wraps to itself.
        abs |x| x.unary(Unary::Abs);
        /// −1, 0 or 1, and NaN for NaN.
        sign |x| x.unary(Unary::Sign);
    }

    binary! { Float -> T:
        /// `self` to the power of `other`.
        powf |a, b| a.binary(Binary::Call("pow"), b);
        /// The angle of the point whose y is `self` and whose x is `other`.
        atan2 |a, b| a.binary(Binary::Call("atan2"), b);
        /// `√(self² + other²)`, with no overflow on the way.
        hypot |a, b| a.binary(Binary::Call("hypot"), b);
    }

    binary! { Real -> T:
        /// The lesser of each pair, and NaN if either is.
        minimum |a, b| a.binary(Binary::Min, b);
        /// The greater of each pair, and NaN if either is.
        maximum |a, b| a.binary(Binary::Max, b);
    }

    binary! { Real -> bool:
        /// `self < other`.
        less |a, b| a.binary(Binary::Less, b);
        /// `self <= other`.
        less_equal |a, b| a.binary(Binary::LessEqual, b);
        /// `self > other`.
        greater |a, b| a.flipped(Binary::Less, b);
        /// `self >= other`.
        greater_equal |a, b| a.flipped(Binary::LessEqual, b);
    }

    binary! { Value -> bool:
        /// `self == other`.
        equal |a, b| a.binary(Binary::Equal, b);
        /// `self != other`.
        not_equal |a, b| a.binary(Binary::Equal, b)?.unary(Unary::Not);
    }

    /// `self` to a whole power.
    #[track_caller]
    fn powi(self, power: i32) -> Expr<'a, T>
    where
        T: Inexact,
    {
        self.into().apply("powi", |node| node.powi(power))
    }

    /// `self.maximum(low).minimum(high)`.
    #[track_caller]
    fn clip(self, low: impl Into<Expr<'a, T>>, high: impl Into<Expr<'a, T>>) -> Expr<'a, T>
    where
        T: Real,
    {
        let raised: Expr<'a, T> =
            self.into().combine("clip", low.into(), |x, low| x.binary(Binary::Max, low));
        raised.combine("clip", high.into(), |x, high| x.binary(Binary::Min, high))
    }

    unary! { Inexact -> bool:
        /// Whether it, or either of its parts, is NaN.
        is_nan |x| x.unary(Unary::IsNan);
        /// Whether no part of it is infinite or NaN.
        is_finite |x| x.unary(Unary::IsFinite);
    }

    unary! { Inexact -> T::Real:
        /// The real part.
        re |x| x.unary(Unary::Re);
        /// The imaginary part, which for a real number is zero.
        im |x| x.unary(Unary::Im);
        /// The distance from zero.
        modulus Node::modulus;
        /// The angle to the positive real axis, from −π to π.
        angle Node::angle;
    }

    /// `self + i·im`.
    #[track_caller]
    fn complex(self, im: impl Into<Expr<'a, T>>) -> Expr<'a, Complex<T>>
    where
        T: Fourier,
    {
        self.into().combine("complex", im.into(), |re, im| re.binary(Binary::Complex, im))
    }

    /// NumPy's `where`: `self` is the condition, and any value but zero is true.
    #[track_caller]
    fn select<U: Value>(
        self,
        yes: impl Into<Expr<'a, U>>,
        no: impl Into<Expr<'a, U>>,
    ) -> Expr<'a, U> {
        match (self.into().node, yes.into().node, no.into().node) {
            (Ok(condition), Ok(yes), Ok(no)) => Expr::built("select", condition.select(yes, no)),
            (Err(mistake), ..) | (_, Err(mistake), _) | (.., Err(mistake)) => {
                Expr::new(Err(mistake))
            }
        }
    }

    /// The same elements, in row-major order, in another shape.
    ///
    /// Like all methods from here to [`take_axis`](Self::take_axis), it moves no data: it changes
    /// how the next kernel indexes.
    #[track_caller]
    fn reshape(self, shape: impl AsRef<[usize]>) -> Expr<'a, T> {
        self.into().apply("reshape", |node| node.reshape(Shape::new(shape.as_ref())?))
    }

    /// NumPy's `broadcast_to`.
    #[track_caller]
    fn broadcast(self, shape: impl AsRef<[usize]>) -> Expr<'a, T> {
        self.into().apply("broadcast", |node| node.broadcast(Shape::new(shape.as_ref())?))
    }

    /// NumPy's `transpose`: axis `i` of the result is axis `axes[i]` of `self`.
    #[track_caller]
    fn permute(self, axes: impl AsRef<[usize]>) -> Expr<'a, T> {
        self.into().apply("permute", |node| node.permute(axes.as_ref()))
    }

    /// Swaps the last two axes. With fewer axes it changes nothing.
    #[track_caller]
    fn t(self) -> Expr<'a, T> {
        self.into().apply("t", Node::transpose)
    }

    /// Adds an axis of length one, which in the result is `axis`.
    #[track_caller]
    fn insert_axis(self, axis: impl Axis) -> Expr<'a, T> {
        self.into().apply("insert_axis", |node| node.insert_axis(axis.signed_axis()))
    }

    /// One position along an axis, which goes.
    #[track_caller]
    fn index_axis(self, axis: impl Axis, index: usize) -> Expr<'a, T> {
        self.into().apply("index_axis", |node| node.index_axis(axis.signed_axis(), index))
    }

    /// One range for each of the first axes. A range past the end is a mistake.
    #[track_caller]
    fn slice(self, ranges: impl AsRef<[Range<usize>]>) -> Expr<'a, T> {
        self.into().apply("slice", |node| node.slice_box(ranges.as_ref()))
    }

    /// A range along one axis. A range past the end is a mistake.
    #[track_caller]
    fn slice_axis(self, axis: impl Axis, range: impl RangeBounds<usize>) -> Expr<'a, T> {
        let bounds = (range.start_bound().cloned(), range.end_bound().cloned());
        self.into().apply("slice_axis", |node| node.slice_axis(axis.signed_axis(), bounds))
    }

    /// NumPy's `take_along_axis`: `indices` has as many axes, and the others are broadcast. An
    /// index that is out of range gives zero.
    #[track_caller]
    fn take_along_axis(self, axis: impl Axis, indices: impl Into<Expr<'a, u32>>) -> Expr<'a, T> {
        let take = |node: Node, indices| node.take_along(axis.signed_axis(), indices);
        self.into().combine("take_along_axis", indices.into(), take)
    }

    /// NumPy's `[::step]` along an axis.
    #[track_caller]
    fn step_axis(self, axis: impl Axis, step: isize) -> Expr<'a, T> {
        self.into().apply("step_axis", |node| node.step_axis(axis.signed_axis(), step))
    }

    /// `out[i] = self[i − by]` along an axis; with [`Edge::Wrap`] it is NumPy's `roll`.
    #[track_caller]
    fn shift(self, axis: impl Axis, by: isize, edge: Edge) -> Expr<'a, T> {
        self.into().apply("shift", |node| node.shift(axis.signed_axis(), by, edge))
    }

    /// Extends it by `[before, after]` along each of the first axes.
    #[track_caller]
    fn pad(self, widths: impl AsRef<[[usize; 2]]>, edge: Edge) -> Expr<'a, T> {
        self.into().apply("pad", |node| node.pad(widths.as_ref(), edge))
    }

    /// NumPy's `take`: the axes of `indices` replace `axis`. An index that is out of range gives
    /// zero.
    #[track_caller]
    fn take_axis(self, axis: impl Axis, indices: impl Into<Expr<'a, u32>>) -> Expr<'a, T> {
        let take = |node: Node, indices| node.take(axis.signed_axis(), indices);
        self.into().combine("take_axis", indices.into(), take)
    }

    reductions! { Element -> T:
        /// The sum, added pairwise. That of no elements is zero.
        sum sum_axis |x: Node, axis| x.reduce(Fold::Sum, axis);
        /// The product. That of no elements is one.
        product product_axis |x: Node, axis| x.reduce(Fold::Product, axis);
    }

    reductions! { Inexact -> T:
        /// The mean. That of no elements is NaN.
        mean mean_axis Node::mean;
    }

    reductions! { Float -> T:
        /// The variance, which divides by the number of elements. That of none is NaN.
        var var_axis Node::var;
    }

    reductions! { Real -> T:
        /// The least element, and NaN if there is one. That of none is the type's greatest value.
        min min_axis |x: Node, axis| x.reduce(Fold::Min, axis);
        /// The greatest element, and NaN if there is one. That of none is the type's least value.
        max max_axis |x: Node, axis| x.reduce(Fold::Max, axis);
    }

    reductions! { Real -> u32:
        /// The first row-major position of the least element, or of a NaN. There must be elements.
        argmin argmin_axis |x: Node, axis| x.locate(Fold::Min, axis);
        /// The first row-major position of the greatest element, or of a NaN. There must be
        /// elements.
        argmax argmax_axis |x: Node, axis| x.locate(Fold::Max, axis);
    }

    reductions! { Value -> bool:
        /// Whether some element is not zero.
        any any_axis |x: Node, axis| x.reduce_truth(Fold::Max, axis);
        /// Whether no element is zero.
        all all_axis |x: Node, axis| x.reduce_truth(Fold::Min, axis);
    }

    /// NumPy's `fftn` over these axes, which may have any length but zero.
    ///
    /// The relative L2 error over N values is at most 2e-7 + 1e-7·log₂N in `f32`, and
    /// 1e-15 + 2e-16·log₂N in `f64`. Lengths with small prime factors take the least work.
    #[track_caller]
    fn fft(self, axes: impl AsRef<[usize]>) -> Expr<'a, Complex<T::Real>>
    where
        T: Inexact<Real: Fourier>,
    {
        self.into().apply("fft", |node| node.fft(axes.as_ref(), Transform::Forward))
    }

    /// NumPy's `ifftn`: the inverse of [`fft`](Self::fft). It divides by the lengths of the axes.
    #[track_caller]
    fn ifft(self, axes: impl AsRef<[usize]>) -> Expr<'a, Complex<T::Real>>
    where
        T: Inexact<Real: Fourier>,
    {
        self.into().apply("ifft", |node| node.fft(axes.as_ref(), Transform::Inverse))
    }

    /// NumPy's `rfftn`: the [`fft`](Self::fft) of real values, of which the last of `axes` keeps
    /// only the first `len / 2 + 1`.
    #[track_caller]
    fn rfft(self, axes: impl AsRef<[usize]>) -> Expr<'a, Complex<T>>
    where
        T: Fourier,
    {
        self.into().apply("rfft", |node| node.rfft(axes.as_ref()))
    }

    /// NumPy's `irfftn`: the inverse of [`rfft`](Self::rfft). `len` is the real length along the
    /// last of `axes`. The input is cut, or padded with zeros, to `len / 2 + 1` there.
    #[track_caller]
    fn irfft(self, axes: impl AsRef<[usize]>, len: usize) -> Expr<'a, T::Real>
    where
        T: Inexact<Real: Fourier>,
    {
        self.into().apply("irfft", |node| node.irfft(axes.as_ref(), len))
    }

    /// SciPy's `ndimage.correlate`: `weights` has as many axes, and its centre is at `len / 2`.
    ///
    /// A weight of zero is skipped, so a NaN does not spread through it. `f16` adds in `f32`.
    #[track_caller]
    fn correlate(self, weights: impl Into<Expr<'a, T>>, edge: Edge) -> Expr<'a, T>
    where
        T: Float,
    {
        self.into().combine("correlate", weights.into(), |x, weights| x.correlate(weights, edge))
    }

    /// The running sums along an axis.
    #[track_caller]
    fn cumsum_axis(self, axis: impl Axis) -> Expr<'a, T>
    where
        T: Element,
    {
        self.into().apply("cumsum_axis", |node| node.cumsum(axis.signed_axis()))
    }

    /// Adds `self[i]` to `out[labels[i]]`, along the first axis. Labels past `groups` are skipped.
    ///
    /// The order of the additions is not fixed, so the last bits of a float may vary between runs.
    #[track_caller]
    fn sum_by(self, labels: impl Into<Expr<'a, u32>>, groups: usize) -> Expr<'a, T>
    where
        T: Real,
    {
        self.into().combine("sum_by", labels.into(), |node, labels| node.sum_by(labels, groups))
    }

    /// NumPy's `@`. The last two axes are matrices, and any before them are broadcast. A vector is
    /// a row on the left and a column on the right, and the result lacks that axis.
    ///
    /// Integers wrap, `f16` adds in `f32`, and `f32` is never rounded to fewer bits.
    #[track_caller]
    fn matmul(self, other: impl Into<Expr<'a, T>>) -> Expr<'a, T>
    where
        T: Element,
    {
        self.into().combine("matmul", other.into(), Node::matmul)
    }
}

impl<T> Sealed for &Expr<'_, T> {}
impl<T, S> Sealed for &Array<T, S> {}
impl<'a, T: Value> Operand<'a, T> for &Expr<'a, T> {}
impl<'a, T: Element, S: Deref<Target = Slice<T>>> Operand<'a, T> for &'a Array<T, S> {}
