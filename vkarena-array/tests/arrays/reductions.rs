//! Reductions and scans, for each class of shape and each type.

use vkarena::Context;
use vkarena::half::f16;
use vkarena_array::prelude::*;
use vkarena_array::{Float, Real};

use crate::cpu::{Cpu, locate, wrapping_sum};
use crate::{gpu, has, poor_gpu, run, run_all};

fn check_axis(gpu: &Context, a: &Expr<'_, i32>, x: &Cpu<i32>, axis: usize) {
    let found = run_all(gpu, [a.sum_axis(axis), a.argmin_axis(axis).convert()]);
    let expected = [x.reduce(axis, wrapping_sum), x.reduce(axis, |it| locate(&it, false) as i32)];
    assert!(found == expected.map(|it| it.data), "axis {axis} of {:?}", x.shape);
}

#[test]
fn every_class_of_shape_reduces() {
    let gpu = gpu();
    let short = [(&[1001, 3][..], 1), (&[3, 1000], 0)];
    let rows = [(&[37, 9][..], 1), (&[5, 1024], 1), (&[3, 9001], 1), (&[5000, 3], 0)];
    let columns = [(&[300, 72][..], 0), (&[2, 700, 33], 1)];
    for (shape, axis) in [&short[..], &rows, &columns].concat() {
        let x = Cpu::random(shape, 1);
        check_axis(&gpu, &x.upload(&gpu).expr(), &x, axis);
    }
}

#[test]
fn transposed_arrays_reduce_in_many_passes() {
    let (gpu, x) = (poor_gpu(), Cpu::random(&[300, 20], 2));
    let (a, x) = (x.upload(&gpu), x.permute(&[1, 0]));
    for axis in [0, 1] {
        check_axis(&gpu, &a.t(), &x, axis);
    }
    assert_eq!(run(&gpu, a.t().argmax()).data, [locate(&x.data, true)]);
    assert_eq!(run(&gpu, a.t().sum()).data, [wrapping_sum(x.data)]);
}

#[test]
fn every_class_of_shape_scans() {
    for (gpu, shape, axis) in [
        (gpu(), [3, 5000], 1),
        (gpu(), [300, 12], 0),
        (poor_gpu(), [2, 70001], 1),
        (gpu(), [7, 2], 0),
    ] {
        let x = Cpu::random(&shape, 3);
        assert!(
            run(&gpu, x.upload(&gpu).cumsum_axis(axis)) == x.cumsum(axis, |a, b| a + b),
            "{shape:?}"
        );
    }
}

/// The values are small integers, so every order of additions gives the same.
fn real_type<T: Real>(from: fn(i32) -> T) {
    let gpu = gpu();
    if !has::<T>(&gpu) {
        return;
    }
    let x = Cpu::from_fn(&[3, 44], |it| {
        [1, -1, 1, 1, 2, 1, -1, 1, 1, 1, 3, 1, 1][(it[0] * 5 + it[1]) % 13]
    });
    let (typed, labels) = (x.map(from), [4, 9, 4]);
    let (a, labels_on_gpu) = (typed.upload(&gpu), Array::upload(&gpu, [3], &labels).unwrap());
    let at = |greatest| move |line: Vec<T>| line[locate(&line, greatest) as usize];
    // As elementwise work on each row's results, so that all are one kernel.
    let mut results = [(); 5].map(|()| Array::<T>::zeros(&gpu, [3]).unwrap());
    let [sum, product, min, max, argmax] = &mut results;
    let all = |_| {
        (a.sum_axis(1), a.product_axis(1), a.min_axis(1), a.max_axis(1), a.argmax_axis(1).convert())
    };
    update(&gpu.frame(), (sum, product, min, max, argmax), all).unwrap();
    let expected = [
        x.reduce(1, wrapping_sum).map(from),
        x.reduce(1, |line| from(line.into_iter().product())),
        typed.reduce(1, at(false)),
        typed.reduce(1, at(true)),
        typed.reduce(1, |line| from(locate(&line, true) as i32)),
    ];
    assert_eq!(results.each_ref().map(Cpu::of), expected);
    assert_eq!(run(&gpu, a.cumsum_axis(1)), x.cumsum(1, |a, b| a + b).map(from));
    assert_eq!(
        run(&gpu, a.sum_by(&labels_on_gpu, 5)),
        x.sum_by(&labels, 5, |a, b| a + b).map(from)
    );
}

#[test]
fn integers_reduce() {
    real_type(|it| it as u8);
    real_type(|it| it as i8);
    real_type(|it| it as u16);
    real_type(|it| it as i16);
    real_type(|it| it as u32);
    real_type(|it| it);
    real_type(|it| it as u64);
    real_type(i64::from);
}

#[test]
fn floats_reduce() {
    real_type(|it| f16::from_f32(it as f32));
    real_type(|it| it as f32);
    real_type(f64::from);
}

#[test]
fn complex_numbers_reduce() {
    let gpu = gpu();
    let x =
        Cpu::from_fn(&[2, 20], |it| Complex::new(1.0f32, [0.0, 1.0, -1.0][(it[0] + it[1]) % 3]));
    let (a, sum) = (x.upload(&gpu), |line: Vec<_>| line.into_iter().sum::<Complex<f32>>());
    let expected = [
        x.reduce(1, sum),
        x.reduce(1, |line| line.into_iter().product()),
        x.reduce(1, |line| sum(line) / 20.0),
    ];
    let found = run_all(&gpu, [a.sum_axis(1), a.product_axis(1), a.mean_axis(1)]);
    assert_eq!(found, expected.map(|it| it.data));
    assert_eq!(run(&gpu, a.cumsum_axis(1)), x.cumsum(1, |a, b| a + b));
    if has::<f64>(&gpu) {
        let product = x.data.iter().product::<Complex<f32>>();
        let expected = Complex::new(f64::from(product.re), f64::from(product.im));
        assert_eq!(run(&gpu, a.convert::<Complex<f64>>().product()).data, [expected]);
    }
}

#[test]
fn any_and_all_ask_for_values_that_are_not_zero() {
    let gpu = gpu();
    let x =
        Cpu::from_fn(&[3, 20], |it| [0.0, f32::NAN, if it[1] == 17 { 0.0 } else { -2.0 }][it[0]]);
    let a = x.upload(&gpu);
    let all = [a.any_axis(1), a.all_axis(1), a.any().broadcast([3]), a.all().broadcast([3])];
    assert_eq!(
        run_all::<u32>(&gpu, all.map(|it| it.convert())),
        [[0, 1, 1], [0, 1, 0], [1; 3], [0; 3]]
    );
}

#[test]
fn nan_wins_and_equal_values_give_the_first_position() {
    for (gpu, len) in [(gpu(), 5), (gpu(), 700), (poor_gpu(), 700)] {
        let mut x =
            Cpu::from_fn(&[3, len], |it| [1.0, [-0.0, 0.0][it[1] % 2], f32::INFINITY][it[0]]);
        (x.data[len - 2], x.data[len - 1]) = (-f32::NAN, f32::NAN);
        let a = x.upload(&gpu);
        let all = [
            a.argmin_axis(1),
            a.argmax_axis(1),
            a.min_axis(1).is_nan().convert(),
            a.max_axis(1).is_nan().convert(),
        ];
        let first = len as u32 - 2;
        assert_eq!(run_all(&gpu, all), [[first, 0, 0], [first, 0, 0], [1, 0, 0], [1, 0, 0]]);
    }
}

#[test]
fn no_elements_reduce_to_the_identity() {
    let gpu = gpu();
    let a = Array::<f32>::zeros(&gpu, [0, 2]).unwrap();
    let all = [a.sum(), a.product(), a.min(), a.max(), a.any().convert(), a.all().convert()];
    assert_eq!(run_all(&gpu, all).concat(), [0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, 0.0, 1.0]);
    assert!(run_all(&gpu, [a.mean_axis(0), a.var_axis(0)]).concat().iter().all(|it| it.is_nan()));
    assert_eq!(
        run_all(&gpu, [a.convert::<i32>().min(), a.convert::<i32>().max()]).concat(),
        [i32::MAX, i32::MIN]
    );
    assert_eq!(run(&gpu, a.sum_by(Expr::arange(0), 1)).data, [0.0; 2]);
    assert_eq!(run(&gpu, a.cumsum_axis(0).argmin_axis(1)).shape, [0]);
}

#[test]
fn sums_are_pairwise_and_repeat_their_bits() {
    let (gpu, len) = (gpu(), 1 << 20);
    let a = Array::upload(&gpu, [len / 8, 8], &vec![0.1f32; len]).unwrap();
    // Each level of a tree adds equal numbers, which is exact. A running sum would be 1% off.
    assert_eq!(run(&gpu, a.sum()).data, [0.1 * len as f32]);
    assert_eq!(run(&gpu, a.mean_axis(0)).data, [0.1; 8]);

    let noisy = Cpu::random(&[50_000], 4).map(|it| it as f32 * 0.37).upload(&gpu);
    let sums = [(); 3].map(|()| run(&gpu, noisy.sum()).data[0].to_bits());
    assert_eq!(sums, [sums[0]; 3]);
}

#[test]
fn f16_adds_in_f32() {
    let gpu = gpu();
    if has::<f16>(&gpu) {
        // The sum is past the greatest `f16`.
        let a = Array::upload(&gpu, [3001], &[f16::from_f32(301.0); 3001]).unwrap();
        assert_eq!(run(&gpu, a.mean()).data, [f16::from_f32(301.0)]);
    }
}

fn variance<T: Float>(gpu: &Context, mean: f64, tolerance: f64) {
    let x = Cpu::random(&[5000, 2], 5).map(|it| T::from_f64(mean + f64::from(it) / 16.0));
    let var = |line: Vec<T>| {
        let mean = line.iter().map(|it| it.to_f64() - mean).sum::<f64>() / line.len() as f64 + mean;
        line.iter().map(|it| (it.to_f64() - mean).powi(2)).sum::<f64>() / line.len() as f64
    };
    let a = x.upload(gpu);
    for (found, expected) in [(a.var(), x.flat().reduce(0, var)), (a.var_axis(1), x.reduce(1, var))]
    {
        for (found, expected) in run(gpu, found).data.into_iter().zip(expected.data) {
            assert!(
                (found.to_f64() - expected).abs() <= tolerance * expected,
                "{found:?} for {expected}"
            );
        }
    }
}

#[test]
fn the_variance_survives_a_large_mean() {
    let gpu = gpu();
    variance::<f32>(&gpu, 1e6, 1e-6);
    if has::<f64>(&gpu) {
        variance::<f64>(&gpu, 1e9, 1e-12);
    }
    if has::<f16>(&gpu) {
        variance::<f16>(&gpu, 100.0, 1e-3);
    }
}

#[test]
fn sum_by_works_with_any_atomics_or_none() {
    let x = Cpu::random(&[3001, 2], 6);
    let labels = Cpu::random(&[3001], 7).map(|it| it as u32);
    let expected = x.sum_by(&labels.data, 40, |a, b| a + b);
    for gpu in [gpu(), poor_gpu()] {
        let (a, labels) = (x.upload(&gpu), labels.upload(&gpu));
        assert_eq!(run(&gpu, a.convert::<f32>().sum_by(&labels, 40)), expected.map(|it| it as f32));
        if has::<f64>(&gpu) {
            assert_eq!(run(&gpu, a.convert::<f64>().sum_by(&labels, 40)), expected.map(f64::from));
        }
    }
}

#[test]
fn the_extremes_of_integers_are_right_after_a_change_of_sign() {
    let (gpu, mut wrong) = (gpu(), Vec::new());
    macro_rules! check {
        ($type:ty, $factor:expr) => {
            for len in [3, 4, 64] {
                let x = Cpu::random(&[50, len], 8).map(|it| <$type>::from(it) * $factor);
                let a = x.upload(&gpu);
                let b = x.shift(0, 1, Edge::Wrap).upload(&gpu);
                let cases: [(_, _, fn($type) -> $type); _] = [
                    ("-", -&a, |it| -it),
                    ("0 -", 0 - &a, |it| -it),
                    ("b - (a + b)", &b - (&a + &b), |it| -it),
                    ("!", !&a, |it| !it),
                    ("abs", a.abs(), <$type>::abs),
                ];
                for (name, expr, reference) in cases {
                    let y = x.map(reference);
                    let expected = [Iterator::min, Iterator::max]
                        .map(|of| y.reduce(1, |it| of(it.into_iter()).unwrap()).data);
                    if run_all(&gpu, [expr.min_axis(1), expr.max_axis(1)]) != expected {
                        wrong.push((stringify!($type), name, len));
                    }
                }
            }
        };
    }
    check!(i32, 1);
    if has::<i64>(&gpu) {
        check!(i64, 0x1_2345_6789);
    }
    assert_eq!(wrong, []);
}
