//! Seeded arguments: special values, the places where a method changes, and every size.

use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2, TAU};

use fastrand::Rng;
use libm::scalbn;

use super::Real;
use super::functions::{Function, Measure};

/// Each value is one that `T` holds exactly.
pub fn of<T: Real>(function: &Function, count: usize) -> Vec<[f64; 4]> {
    let mut rng = Rng::with_seed(15);
    let mut all = Vec::new();
    if function.measure == Measure::Modulus {
        all.extend((0..count).map(|_| complex_operands::<T>(function, &mut rng)));
    } else {
        let special = special::<T>();
        let seconds = if function.ranges.len() == 2 { &special[..] } else { &[0.0] };
        all.extend(special.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y, 0.0, 0.0])));
        for i in 0..count {
            let mut given = [0.0; 4];
            for (value, range) in given.iter_mut().zip(function.ranges) {
                *value = any::<T>(&mut rng, *range, i % 4);
            }
            all.push(given);
        }
        all.extend((0..count / 4).map(|_| hard::<T>(function.name, &mut rng)));
    }
    all.into_iter().map(|given| given.map(|value| T::of(value).into())).collect()
}

fn special<T: Real>() -> Vec<f64> {
    let (epsilon, least) = (scalbn(1.0, 1 - T::DIGITS), scalbn(1.0, 1 - T::MAX_EXPONENT));
    let most = scalbn(2.0 - epsilon, T::MAX_EXPONENT);
    let sizes = [0.0, least, 0.5, 1.0, 2.0, 2.5, 3.0, most, f64::INFINITY, f64::NAN];
    let subnormal = [least * epsilon, least * 0.75, least * (1.0 - epsilon)];
    let edges = [1.0 - epsilon / 2.0, 1.0 + epsilon, 2.0 / epsilon - 1.0, 2.0 / epsilon];
    // The float and the double that are nearest to a multiple of π/2.
    let angles = [scalbn(16_367_173.0, 72), scalbn(6_381_956_970_095_103.0, 797)];
    let all = sizes.into_iter().chain(subnormal).chain(edges).chain(angles);
    all.flat_map(|size| [size, -size]).collect()
}

fn signed(rng: &mut Rng, size: f64) -> f64 {
    if rng.bool() { size } else { -size }
}

fn any<T: Real>(rng: &mut Rng, [low, high]: [f64; 2], kind: usize) -> f64 {
    let within = low + (high - low) * rng.f64();
    match kind {
        0 => within,
        1 => scalbn(within, -rng.i32(0..24)),
        2 => {
            let size = scalbn(1.0 + rng.f64(), rng.i32(-T::MAX_EXPONENT - 5..=T::MAX_EXPONENT));
            signed(rng, size)
        }
        _ => {
            let places = [0.5, 1.0, SQRT_2, SQRT_2 / 2.0, SQRT_2 - 1.0, SQRT_2 + 1.0, LN_2 / 2.0];
            let size = places[rng.usize(..places.len())] * near_one::<T>(rng);
            signed(rng, size)
        }
    }
}

fn near_one<T: Real>(rng: &mut Rng) -> f64 {
    1.0 + scalbn(rng.f64() - 0.5, -rng.i32(0..T::DIGITS + 4))
}

/// Arguments at which digits cancel, or errors are magnified.
fn hard<T: Real>(name: &str, rng: &mut Rng) -> [f64; 4] {
    let right_angles = f64::from(rng.u32(..) >> rng.u32(8..32)) * FRAC_PI_2;
    let power_of_e = (2.0 * rng.f64() - 1.0) * f64::from(T::MAX_EXPONENT + 2) * LN_2;
    let (x, y) = match name {
        "sin cos" | "tan" => (right_angles, 0.0),
        "cexp" => (power_of_e, right_angles),
        "pow" if rng.bool() => (-4.0 * rng.f64(), rng.i32(-60..60).into()),
        "pow" => {
            let x: f64 = T::of(near_one::<T>(rng)).into();
            (x, power_of_e / x.ln())
        }
        "clog" => {
            let (angle, radius) = (scalbn(rng.f64() * TAU, -rng.i32(0..9)), near_one::<T>(rng));
            (radius * angle.cos(), radius * angle.sin())
        }
        _ => (power_of_e, rng.f64()),
    };
    [x, y, 0.0, 0.0]
}

/// Two numbers whose product or quotient is in range. A divisor's square need not be.
fn complex_operands<T: Real>(function: &Function, rng: &mut Rng) -> [f64; 4] {
    let shared =
        if function.name == "cdiv" { rng.i32(45 - T::MAX_EXPONENT..T::MAX_EXPONENT) } else { 0 };
    [(); 4].map(|()| {
        let size = scalbn(1.0 + rng.f64(), shared - (rng.i32(0..40) >> rng.u32(0..6)));
        signed(rng, size)
    })
}
