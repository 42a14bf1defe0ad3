//! The families of element types. Each trait is sealed: no other type can join it.

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

use num_complex::Complex;
use vkarena::Pod;
use vkarena::half::f16;

use super::{DType, Number};

pub mod sealed {
    use super::{DType, Number};

    pub trait Sealed {}

    pub trait Axis {
        fn signed_axis(self) -> isize;
    }

    pub trait Value {
        const DTYPE: DType;
        fn into_kernel_bits(self) -> Number;
    }

    pub trait Fourier {
        const COMPLEX_DTYPE: DType;
    }
}

/// An axis: a `usize`, `isize` or `i32`. A negative one counts from the last.
pub trait Axis: Copy + sealed::Axis {}

/// What an expression may hold: any [`Element`], or `bool`.
pub trait Value: Copy + Send + Sync + Debug + PartialEq + 'static + sealed::Value {}

/// What an array may hold: integers of 8 to 64 bits, floats, and complex numbers.
pub trait Element: Value + Pod {}

/// Elements with an order: all but the complex ones.
pub trait Real: Element + PartialOrd {}

/// `u8` to `u64`, and `i8` to `i64`.
pub trait Integer: Real {}

/// Integers and `bool`.
pub trait Bits: Value {}

/// Floats and complex numbers.
pub trait Inexact: Element {
    /// The type of a real or an imaginary part.
    type Real: Float;

    /// For constants in code that is generic over the type.
    fn from_f64(value: f64) -> Self;
}

/// `f16`, `f32` and `f64`.
pub trait Float:
    Real
    + Inexact<Real = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The same number as an `f64`.
    fn to_f64(self) -> f64;
}

/// `f32` and `f64`: the floats that have complex numbers.
pub trait Fourier: Float + sealed::Fourier {}

/// What lies beyond an array `a b c d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Edge {
    /// `0 0 | a b c d | 0 0`
    Zero,
    /// `a a | a b c d | d d`
    Clamp,
    /// `c d | a b c d | a b`
    Wrap,
    /// `b a | a b c d | d c`: `Address::Mirror`, NumPy's `symmetric`, SciPy's `reflect`
    Mirror,
}

macro_rules! axes {
    ($($type:ty),*) => {$(
        impl Axis for $type {}
        impl sealed::Axis for $type {
            fn signed_axis(self) -> isize {
                isize::try_from(self).unwrap_or(isize::MAX)
            }
        }
    )*};
}
axes!(usize, isize, i32);

macro_rules! value {
    ($type:ty, $dtype:ident, $bits:expr, $($family:ident),*) => {
        impl sealed::Value for $type {
            const DTYPE: DType = DType::$dtype;
            #[inline]
            fn into_kernel_bits(self) -> Number {
                [$bits(self), 0]
            }
        }
        impl Value for $type {}
        $(impl $family for $type {})*
    };
}
value!(bool, Bool, u64::from, Bits);

macro_rules! integers {
    ($($type:ty: $dtype:ident),*) => {$(
        value!($type, $dtype, |it| i128::from(it) as u64, Element, Real, Integer, Bits);
    )*};
}
integers!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, u64: U64, i64: I64);

macro_rules! floats {
    ($($type:ty: $dtype:ident, held as $held:ty, $from_f64:expr;)*) => {$(
        value!($type, $dtype, |it| u64::from(<$held>::from(it).to_bits()), Element, Real);
        impl Inexact for $type {
            type Real = Self;
            fn from_f64(value: f64) -> Self {
                $from_f64(value)
            }
        }
        impl Float for $type {
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}
floats! {
    f16: F16, held as f32, f16::from_f64;
    f32: F32, held as f32, |value| value as f32;
    f64: F64, held as f64, std::convert::identity;
}

impl sealed::Fourier for f32 {
    const COMPLEX_DTYPE: DType = DType::C32;
}
impl sealed::Fourier for f64 {
    const COMPLEX_DTYPE: DType = DType::C64;
}
impl Fourier for f32 {}
impl Fourier for f64 {}

impl<T: Fourier> sealed::Value for Complex<T> {
    const DTYPE: DType = T::COMPLEX_DTYPE;
    #[inline]
    fn into_kernel_bits(self) -> Number {
        [self.re, self.im].map(|part| part.into_kernel_bits()[0])
    }
}
impl<T: Fourier> Value for Complex<T> {}
impl<T: Fourier> Element for Complex<T> {}
impl<T: Fourier> Inexact for Complex<T> {
    type Real = T;
    fn from_f64(value: f64) -> Self {
        Self::new(T::from_f64(value), T::from_f64(0.0))
    }
}
