//! Rust's operators on expressions and borrowed arrays.

use std::iter::Sum;
use std::ops::{
    Add, AddAssign, BitAnd, BitOr, BitXor, Deref, Div, DivAssign, Mul, MulAssign, Neg, Not, Rem,
    Shl, Shr, Sub, SubAssign,
};

use num_complex::Complex;
use vkarena::Slice;
use vkarena::half::f16;

use super::Expr;
use crate::array::Array;
use crate::graph::{Binary, Unary};
use crate::types::{Bits, Element, Integer, Real};

macro_rules! infix {
    ($bound:ident: $($name:ident $method:ident $symbol:literal $op:ident),*) => {$(
        impl<'a, T: $bound, R: Into<Expr<'a, T>>> $name<R> for Expr<'a, T> {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: R) -> Expr<'a, T> {
                self.combine($symbol, other.into(), |a, b| a.binary(Binary::$op, b))
            }
        }

        impl<'a, T: $bound, R: Into<Expr<'a, T>>> $name<R> for &Expr<'a, T> {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: R) -> Expr<'a, T> {
                self.clone().$method(other)
            }
        }

        impl<'a, T, S, R> $name<R> for &'a Array<T, S>
        where
            T: $bound + Element,
            S: Deref<Target = Slice<T>>,
            R: Into<Expr<'a, T>>,
        {
            type Output = Expr<'a, T>;
            #[inline]
            #[track_caller]
            fn $method(self, other: R) -> Expr<'a, T> {
                self.expr().$method(other)
            }
        }
    )*};
}
infix!(Element: Add add "+" Add, Sub sub "-" Sub, Mul mul "*" Mul, Div div "/" Div);
infix!(Real: Rem rem "%" Rem);
infix!(Bits: BitAnd bitand "&" And, BitOr bitor "|" Or, BitXor bitxor "^" Xor);
infix!(Integer: Shl shl "<<" Shl, Shr shr ">>" Shr);

macro_rules! prefix {
    ($($bound:ident: $name:ident $method:ident),*) => {$(
        impl<'a, T: $bound> $name for Expr<'a, T> {
            type Output = Expr<'a, T>;
            fn $method(self) -> Expr<'a, T> {
                self.apply(stringify!($method), |node| node.unary(Unary::$name))
            }
        }

        impl<'a, T: $bound> $name for &Expr<'a, T> {
            type Output = Expr<'a, T>;
            fn $method(self) -> Expr<'a, T> {
                self.clone().$method()
            }
        }

        impl<'a, T: $bound + Element, S: Deref<Target = Slice<T>>> $name for &'a Array<T, S> {
            type Output = Expr<'a, T>;
            fn $method(self) -> Expr<'a, T> {
                self.expr().$method()
            }
        }
    )*};
}
prefix!(Element: Neg neg, Bits: Not not);

macro_rules! assigning {
    ($($name:ident $method:ident $plain:ident),*) => {$(
        impl<'a, T: Element, R: Into<Expr<'a, T>>> $name<R> for Expr<'a, T> {
            #[track_caller]
            fn $method(&mut self, other: R) {
                *self = self.clone().$plain(other);
            }
        }
    )*};
}
assigning!(
    AddAssign add_assign add, SubAssign sub_assign sub,
    MulAssign mul_assign mul, DivAssign div_assign div
);

/// The elementwise sum of the parts, from the first to the last. That of none is the number zero.
impl<T: Element> Sum for Expr<'_, T> {
    #[track_caller]
    fn sum<I: Iterator<Item = Self>>(mut parts: I) -> Self {
        let mut total = parts.next().unwrap_or_else(|| T::zeroed().into());
        // A closure would hide the user's line from a mistake.
        for part in parts {
            total += part;
        }
        total
    }
}

macro_rules! number_on_the_left {
    ($($type:ty),*) => {$(
        number_on_the_left!($type: Add add, Sub sub, Mul mul, Div div);
    )*};
    ($type:ty: $($name:ident $method:ident),*) => {$(
        impl<'a> $name<Expr<'a, $type>> for $type {
            type Output = Expr<'a, $type>;
            #[inline]
            fn $method(self, other: Expr<'a, $type>) -> Self::Output {
                Expr::from(self).$method(other)
            }
        }

        impl<'a> $name<&Expr<'a, $type>> for $type {
            type Output = Expr<'a, $type>;
            #[inline]
            fn $method(self, other: &Expr<'a, $type>) -> Self::Output {
                Expr::from(self).$method(other)
            }
        }

        impl<'a, S: Deref<Target = Slice<$type>>> $name<&'a Array<$type, S>> for $type {
            type Output = Expr<'a, $type>;
            #[inline]
            fn $method(self, other: &'a Array<$type, S>) -> Self::Output {
                Expr::from(self).$method(other)
            }
        }
    )*};
}
number_on_the_left!(
    u8,
    i8,
    u16,
    i16,
    u32,
    i32,
    u64,
    i64,
    f16,
    f32,
    f64,
    Complex<f32>,
    Complex<f64>
);
