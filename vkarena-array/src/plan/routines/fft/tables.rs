//! The constants of a transform. They are computed in `f64`, and rounded once.

use std::f64::consts::FRAC_PI_2;
use std::iter::repeat;

use num_complex::Complex64;

use super::unrolled::{BUTTERFLY_ROOTS, Radices};

/// `exp(−2πi·power/order)`. The angle is first reduced in integers to at most an eighth of a turn,
/// so that its rounding error stays small and quarter turns are exact.
fn root(power: u64, order: u64) -> Complex64 {
    let quarters = (8 * power + order) / (2 * order);
    let rest = (4 * power) as i64 - (quarters * order) as i64;
    let (sin, cos) = (FRAC_PI_2 * (rest as f64 / order as f64)).sin_cos();
    match quarters % 4 {
        0 => Complex64::new(cos, -sin),
        1 => Complex64::new(-sin, -cos),
        2 => Complex64::new(-cos, sin),
        _ => Complex64::new(sin, cos),
    }
}

fn powers(count: usize, step: usize, order: usize) -> impl Iterator<Item = Complex64> {
    (0..count as u64).map(move |i| root(i * step as u64, order as u64))
}

/// A twiddle between passes is the product of two roots: one for this many low bits of its power,
/// and one for the others. That takes about `2·√len` roots in place of `len`.
pub fn fine_bits(len: usize) -> u32 {
    len.ilog2().div_ceil(2)
}

/// A part of a table.
#[derive(Clone, Copy, Debug)]
pub enum Constants {
    /// The roots of unity of this order.
    Roots(usize),
    /// The twiddles of each stage, in the order in which invocations load them. Then the roots of
    /// unity for the butterflies of each stage.
    Stages(Radices),
    /// Half a turn of the roots of twice this order, for a real transform.
    RealRoots(usize),
    /// The fine and the coarse roots of this order, for the twiddles between passes.
    Twiddles(usize),
    /// The spectrum of Bluestein's filter, divided by `padded`, then the chirp.
    Chirp { len: usize, padded: usize },
}

impl Constants {
    pub fn count(self) -> usize {
        match self {
            Self::Roots(size) => size,
            Self::Stages(radices) => radices.size() + BUTTERFLY_ROOTS.iter().product::<usize>(),
            Self::RealRoots(size) => size + 1,
            Self::Twiddles(len) => (1 << fine_bits(len)) + len.div_ceil(1 << fine_bits(len)),
            Self::Chirp { len, padded } => padded + len,
        }
    }

    pub fn values(self) -> Vec<Complex64> {
        match self {
            Self::Roots(size) => powers(size, 1, size).collect(),
            Self::Stages(radices) => {
                // Twiddle `r` of butterfly `k` is at `r·span + k`, and `span` twiddles come before.
                let mut values = vec![Complex64::ONE];
                for radix in radices.stages() {
                    let span = values.len();
                    values.extend((1..radix).flat_map(|r| powers(span, r, span * radix)));
                }
                let roots = |radix| powers(radix, 1, radix).chain(repeat(Complex64::ZERO));
                values.extend(radices.0.iter().flat_map(|&it| roots(it).take(BUTTERFLY_ROOTS[1])));
                values
            }
            Self::RealRoots(size) => powers(size + 1, 1, 2 * size).collect(),
            Self::Twiddles(len) => {
                let fine = 1 << fine_bits(len);
                powers(fine, 1, len).chain(powers(len.div_ceil(fine), fine, len)).collect()
            }
            Self::Chirp { len, padded } => {
                let order = 2 * len as u64;
                let chirp: Vec<_> = (0..len as u64).map(|i| root(i * i % order, order)).collect();
                let mut filter = vec![Complex64::ZERO; padded];
                for (i, value) in chirp.iter().enumerate() {
                    filter[i] = value.conj();
                    filter[(padded - i) % padded] = value.conj();
                }
                transform(filter).into_iter().map(|it| it / padded as f64).chain(chirp).collect()
            }
        }
    }
}

/// Stockham's algorithm on the host, for a power of two times a small odd number.
fn transform(mut from: Vec<Complex64>) -> Vec<Complex64> {
    let len = from.len();
    let roots: Vec<_> = powers(len, 1, len).collect();
    let mut span = len >> len.trailing_zeros();
    let first_stage = |i: usize| {
        let (j, k, count) = (i / span, i % span, len / span);
        (0..span).map(|r| from[j + r * count] * roots[r * k % span * count]).sum()
    };
    let mut to: Vec<Complex64> = (0..len).map(first_stage).collect();
    while span < len {
        std::mem::swap(&mut from, &mut to);
        let turn = len / (2 * span);
        for j in 0..len / 2 {
            let k = j % span;
            let (even, odd) = (from[j], from[j + len / 2] * roots[k * turn]);
            (to[2 * j - k], to[2 * j - k + span]) = (even + odd, even - odd);
        }
        span *= 2;
    }
    to
}
