//! The element types, and the choice of a kernel variant for each.

use std::fmt::Debug;

use crate::Pod;

/// An element type of the operations: `u32`, `i32`, `f32`, `u64`, `i64` or `f64`. The 64-bit types
/// need the device feature `i64`, and `f64` needs the feature `f64` too.
pub trait Number: Pod + PartialOrd + Debug + sealed::Sealed {}

/// A floating-point element type: `f32` or `f64`.
pub trait Float: Number {}

impl Float for f32 {}
impl Float for f64 {}

mod sealed {
    pub trait Sealed {
        const KIND: super::Kind;
        /// The value's bits, extended with zeros.
        fn bits(self) -> u64;
    }
}

/// How a kernel reads the bits. The values are those of `shaders/number.glsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned = 0,
    Signed = 1,
    Float = 2,
}

macro_rules! numbers {
    ($($number:ty: $kind:ident in $word:ty),*) => {$(
        impl Number for $number {}
        impl sealed::Sealed for $number {
            const KIND: Kind = Kind::$kind;
            fn bits(self) -> u64 {
                bytemuck::cast::<Self, $word>(self).into()
            }
        }
    )*};
}
numbers!(
    u32: Unsigned in u32, i32: Signed in u32, f32: Float in u32,
    u64: Unsigned in u64, i64: Signed in u64, f64: Float in u64
);

/// The size of `T` in 32-bit words.
pub(super) const fn words<T>() -> u32 {
    (size_of::<T>() / 4) as u32
}

/// Chooses the variant of a kernel for the type `$number`, and evaluates `$body`. There `Typed` is
/// that kernel, `Constants` is its specialization constants, and `Word` is the unsigned integer type
/// in which it receives a value's bits.
macro_rules! typed {
    ($number:ty, [$narrow:ident, $wide:ident, $double:ident], $body:expr) => {
        if size_of::<$number>() == 4 {
            $crate::ops::number::typed!(@ $narrow, u32, $body)
        } else if <$number>::KIND != $crate::ops::number::Kind::Float {
            $crate::ops::number::typed!(@ $wide, u64, $body)
        } else {
            $crate::ops::number::typed!(@ $double, u64, $body)
        }
    };
    (@ $kernel:ident, $word:ty, $body:expr) => {{
        use $crate::ops::kernels::$kernel as Typed;
        type Constants = <Typed<'static> as $crate::Compiled>::Constants;
        #[allow(dead_code)]
        type Word = $word;
        $body
    }};
}
pub(super) use typed;
