//! The accuracy of functions, against those of the CPU in `f64`.

use std::f64::consts::PI;

use vkarena::Context;
use vkarena::half::f16;
use vkarena_array::prelude::*;
use vkarena_array::{Float, Fourier};

use crate::{gpu, has, run, run_all};

const SPECIAL: [f64; 8] = [0.0, -0.0, 1.0, -1.0, 49.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// A type's bits of fraction, and the exponent of its least normal number.
type Format = (i32, i32);

/// Numbers near 1, up to 10⁵, and of every size; after them each pair of special values.
fn samples<T: Float>((_, least): Format, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut one = |i: usize| match (i % 4, 2.0 * rng.f64() - 1.0) {
        (0, x) => x,
        (1, x) => 10.0 * x,
        (2, x) => x.signum() * 10f64.powf(5.0 * rng.f64()),
        (_, x) => x.signum() * 2f64.powf(f64::from(least) * (2.0 * rng.f64() - 1.0)),
    };
    let special = (0..64).map(|i| SPECIAL[if seed.is_multiple_of(2) { i % 8 } else { i / 8 }]);
    (0..4001).map(&mut one).chain(special).map(T::from_f64).collect()
}

/// The error in units of the last place of `scale`. Subnormal results count as zero.
fn ulps<T: Float>((fraction, least): Format, found: T, expected: f64, scale: f64) -> f64 {
    let (found, tiny) = (found.to_f64(), 2f64.powi(least));
    let is_same = found == T::from_f64(expected).to_f64() || (found.is_nan() && expected.is_nan());
    if is_same || (expected.abs() < tiny && found.abs() <= tiny) {
        return 0.0;
    }
    let error = (found - expected).abs() / scale.log2().floor().exp2() * 2f64.powi(fraction);
    if error.is_nan() { f64::INFINITY } else { error }
}

fn real_functions<T: Float>(format: Format) {
    let gpu = gpu();
    if !has::<T>(&gpu) {
        return;
    }
    let [xs, ys] = [0, 1].map(|seed| samples::<T>(format, seed));
    let [x, y] = [&xs, &ys].map(|it| Array::upload(&gpu, [it.len()], it).unwrap());
    type Case<'a, T> = (&'static str, Expr<'a, T>, fn(f64, f64) -> f64);
    let cases: [Case<'_, T>; _] = [
        ("/", &x / &y, |x, y| x / y),
        ("%", &x % &y, |x, y| x % y),
        ("sqrt", x.sqrt(), |x, _| x.sqrt()),
        ("exp", x.exp(), |x, _| x.exp()),
        ("ln", x.ln(), |x, _| x.ln()),
        ("exp_m1", x.exp_m1(), |x, _| x.exp_m1()),
        ("ln_1p", x.ln_1p(), |x, _| x.ln_1p()),
        ("log2", x.log2(), |x, _| x.log2()),
        ("log10", x.log10(), |x, _| x.log10()),
        ("sin", x.sin(), |x, _| x.sin()),
        ("cos", x.cos(), |x, _| x.cos()),
        ("tan", x.tan(), |x, _| x.tan()),
        ("asin", x.asin(), |x, _| x.asin()),
        ("acos", x.acos(), |x, _| x.acos()),
        ("atan", x.atan(), |x, _| x.atan()),
        ("sinh", x.sinh(), |x, _| x.sinh()),
        ("cosh", x.cosh(), |x, _| x.cosh()),
        ("tanh", x.tanh(), |x, _| x.tanh()),
        ("erf", x.erf(), |x, _| libm::erf(x)),
        ("powf", x.powf(&y), f64::powf),
        ("atan2", x.atan2(&y), f64::atan2),
        ("hypot", x.hypot(&y), f64::hypot),
        ("angle", x.angle(), |x, _| 0f64.atan2(x)),
        ("powi 0", x.powi(0), |_, _| 1.0),
        ("powi 4", x.powi(4), |x, _| x.powf(4.0)),
        ("powi -1", x.powi(-1), |x, _| 1.0 / x),
        ("powi -37", x.powi(-37), |x, _| x.powf(-37.0)),
        ("powi of 25 bits", x.powi((1 << 24) + 1), |x, _| x.powf(16777217.0)),
    ];
    for ((name, _, reference), found) in
        cases.iter().zip(run_all(&gpu, cases.iter().map(|it| it.1.clone())))
    {
        for ((x, y), found) in xs.iter().zip(&ys).zip(found) {
            let expected = reference(x.to_f64(), y.to_f64());
            let error = ulps(format, found, expected, expected.abs());
            assert!(
                error <= 4.0,
                "{name} of {x:?} and {y:?} is {expected:e}, not {found:?}: {error} ulp"
            );
        }
    }
}

#[test]
fn functions_of_f16_are_within_4_ulp() {
    real_functions::<f16>((10, -14));
}

#[test]
fn functions_of_f32_are_within_4_ulp() {
    real_functions::<f32>((23, -126));
}

#[test]
fn the_quotients_and_roots_for_nvidia_are_within_4_ulp_on_any_device() {
    let (gpu, format) = (gpu(), (23, -126));
    let [xs, ys] = [0, 1].map(|seed| samples::<f32>(format, seed));
    let [x, y] = [&xs, &ys].map(|it| Array::upload(&gpu, [it.len()], it).unwrap());
    vkarena_array::testing::assume_nvidia(true);
    let found = run_all(&gpu, [&x / &y, x.abs().sqrt()]);
    // Its accuracy is that of the device's `exp2`, so here it need only be roughly right.
    let e = run(&gpu, Expr::from(1.0f32).exp()).data[0];
    assert!((e - std::f32::consts::E).abs() < 1e-5);
    vkarena_array::testing::assume_nvidia(false);
    for (i, (&x, &y)) in xs.iter().zip(&ys).enumerate() {
        let expected = [f64::from(x) / f64::from(y), f64::from(x).abs().sqrt()];
        for (found, expected) in found.iter().zip(expected) {
            let error = ulps(format, found[i], expected, expected.abs());
            assert!(error <= 4.0, "{x:e} and {y:e} give {:e}, not {expected:e}", found[i]);
        }
    }
}

#[test]
fn functions_of_f64_are_within_4_ulp() {
    real_functions::<f64>((52, -1022));
}

#[test]
fn quotients_and_roots_of_f32_are_exact_where_they_can_be() {
    let gpu = gpu();
    let (n, whole) =
        (Expr::<f32>::arange(4001) + 1.0, Vec::from_iter((1..=4001u16).map(f32::from)));
    assert_eq!(run_all(&gpu, [&n * &n / &n, &n * 49.0 / 49.0, (&n * &n).sqrt()]), [&whole[..]; 3]);
}

fn complex_functions<T: Fourier>(gpu: &Context, format: Format) {
    type Z = Complex<f64>;
    let mut rng = fastrand::Rng::with_seed(7);
    let mut one = || Z::from_polar(0.1 + 4.0 * rng.f64(), PI * (2.0 * rng.f64() - 1.0));
    let narrow = |z: Z| Complex::new(T::from_f64(z.re), T::from_f64(z.im));
    let widen = |z: Complex<T>| Z::new(z.re.to_f64(), z.im.to_f64());
    let [zs, ws] = [(); 2].map(|()| Vec::from_iter((0..501).map(|_| narrow(one()))));
    let [z, w] = [&zs, &ws].map(|it| Array::upload(gpu, [it.len()], it).unwrap());
    type Case<'a, T> = (&'static str, Expr<'a, Complex<T>>, fn(Z, Z) -> Z);
    let cases: [Case<'_, T>; _] = [
        ("+", &z + &w, |z, w| z + w),
        ("-", -&z - w.conj(), |z, w| -z - w.conj()),
        ("*", &z * &w, |z, w| z * w),
        ("/", &z / &w, |z, w| z / w),
        ("sqrt", z.sqrt(), |z, _| z.sqrt()),
        ("exp", z.exp(), |z, _| z.exp()),
        ("ln", (&z * narrow(Z::new(32.0, 0.0))).ln(), |z, _| (z * 32.0).ln()),
        ("powi", z.powi(3), |z, _| z * z * z),
        ("polar", z.modulus().complex(z.angle()), |z, _| Z::new(z.norm(), z.arg())),
        ("parts", z.im().complex(w.re()), |z, w| Z::new(z.im, w.re)),
    ];
    for ((name, _, reference), found) in
        cases.iter().zip(run_all(gpu, cases.iter().map(|it| it.1.clone())))
    {
        for ((&z, &w), found) in zs.iter().zip(&ws).zip(found) {
            let expected = reference(widen(z), widen(w));
            let part = |found, part| ulps(format, found, part, expected.norm());
            let error = part(found.re, expected.re).max(part(found.im, expected.im));
            assert!(
                error <= 4.0,
                "{name} of {z:?} and {w:?} is {expected}, not {found:?}: {error} ulp"
            );
        }
    }
    let odd = [[1.0, 2.0], [1.0, f64::NAN], [f64::INFINITY, 2.0], [1.0, 3.0]]
        .map(|[re, im]| narrow(Z::new(re, im)));
    let z = Array::upload(gpu, [4], &odd).unwrap();
    let tests = [z.is_nan(), z.is_finite(), z.equal(odd[0]), z.not_equal(&z)];
    assert_eq!(
        run(gpu, Expr::stack(0, tests).convert::<u32>()).data,
        [0, 1, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0]
    );
}

#[test]
fn functions_of_complex_f32_are_within_4_ulp_of_the_modulus() {
    complex_functions::<f32>(&gpu(), (23, -126));
}

#[test]
fn functions_of_complex_f64_are_within_4_ulp_of_the_modulus() {
    let gpu = gpu();
    if has::<Complex<f64>>(&gpu) {
        complex_functions::<f64>(&gpu, (52, -1022));
    }
}
