//! Seeded test data, and the CPU's arithmetic, for each number type.

use std::cmp::Ordering;

use fastrand::Rng;
use vkarena::Pod;
use vkarena::ops::Number;

pub trait Sample: Number {
    /// The extremes, the zeros and the like, least first.
    const EDGES: &[Self];
    const IS_FLOAT: bool;
    /// An integer of any size, or a float of a moderate one.
    fn any(rng: &mut Rng) -> Self;
    /// A value whose sums do not round: any integer, or a small whole float.
    fn exact(rng: &mut Rng) -> Self;
    fn of(value: f64) -> Self;
    fn real(self) -> f64;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! casts {
    () => {
        fn of(value: f64) -> Self {
            value as Self
        }
        fn real(self) -> f64 {
            self as f64
        }
    };
}

macro_rules! integers {
    ($($number:ident),*) => {$(
        impl Sample for $number {
            const EDGES: &[Self] = &[Self::MIN, Self::MIN + 1, 0, 1, !0, Self::MAX - 1, Self::MAX];
            const IS_FLOAT: bool = false;
            fn any(rng: &mut Rng) -> Self { rng.$number(..) >> rng.u32(..Self::BITS) }
            fn exact(rng: &mut Rng) -> Self { rng.$number(..) }
            fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
            fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
            fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
            fn over(self, other: Self) -> Self { if other == 0 { 0 } else { self.wrapping_div(other) } }
            fn order(&self, other: &Self) -> Ordering { self.cmp(other) }
            casts!();
        }
    )*};
}
integers!(u32, i32, u64, i64);

macro_rules! floats {
    ($($number:ident),*) => {$(
        impl Sample for $number {
            const EDGES: &[Self] = &[Self::NEG_INFINITY, Self::MIN, -0.0, 0.0, Self::MAX, Self::INFINITY];
            const IS_FLOAT: bool = true;
            fn any(rng: &mut Rng) -> Self { (rng.$number() - 0.5) * Self::powi(2.0, rng.i32(-8..20)) }
            fn exact(rng: &mut Rng) -> Self { rng.i8(-8..=8).into() }
            fn plus(self, other: Self) -> Self { self + other }
            fn minus(self, other: Self) -> Self { self - other }
            fn times(self, other: Self) -> Self { self * other }
            fn over(self, other: Self) -> Self { self / other }
            fn order(&self, other: &Self) -> Ordering { self.total_cmp(other) }
            casts!();
        }
    )*};
}
floats!(f32, f64);

pub fn many<T>(len: usize, seed: u64, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(seed ^ (len as u64) << 16);
    (0..len).map(|_| draw(&mut rng)).collect()
}

/// Every bit pattern is as likely.
pub fn noise<T: Pod>(len: usize, seed: u64) -> Vec<T> {
    let mut values = vec![T::zeroed(); len];
    Rng::with_seed(seed ^ (len as u64) << 16).fill(bytemuck::cast_slice_mut(&mut values));
    values
}

/// Ordinary values with edge values among them.
pub fn edgy<T: Sample>(rng: &mut Rng) -> T {
    if rng.u8(..8) == 0 { T::EDGES[rng.usize(..T::EDGES.len())] } else { T::any(rng) }
}
