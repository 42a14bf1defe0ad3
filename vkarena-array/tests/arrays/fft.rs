//! Fourier transforms against `rustfft` in `f64`.

use rustfft::{FftDirection, FftPlanner};
use vkarena::{Context, Error, Frame};
use vkarena_array::Fourier;
use vkarena_array::num_complex::Complex64;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::support::{Gpu, short_or_long};
use crate::{cost, gpu, gpu_with, has, run};

type Exact = Cpu<Complex64>;

/// Values that `f32` holds exactly.
fn noise(shape: &[usize]) -> Exact {
    let mut rng = fastrand::Rng::with_seed(shape.iter().sum::<usize>() as u64);
    let mut next = || f64::from(rng.f32() - 0.5);
    let data = (0..shape.iter().product()).map(|_| Complex::new(next(), next())).collect();
    Cpu { shape: shape.to_vec(), data }
}

fn transform(x: &Exact, axes: &[usize], direction: FftDirection) -> Exact {
    let mut x = x.clone();
    for &axis in axes {
        let (len, inner) = (x.shape[axis], x.shape[axis + 1..].iter().product::<usize>());
        let plan = FftPlanner::new().plan_fft(len, direction);
        let divisor = if direction == FftDirection::Inverse { len as f64 } else { 1.0 };
        for line in 0..x.data.len() / len {
            let at = |i: usize| (line / inner * len + i) * inner + line % inner;
            let mut values: Vec<_> = (0..len).map(|i| x.data[at(i)]).collect();
            plan.process(&mut values);
            values.iter().enumerate().for_each(|(i, value)| x.data[at(i)] = value / divisor);
        }
    }
    x
}

fn fft(x: &Exact, axes: &[usize]) -> Exact {
    transform(x, axes, FftDirection::Forward)
}

fn ifft(x: &Exact, axes: &[usize]) -> Exact {
    transform(x, axes, FftDirection::Inverse)
}

fn real(x: &Exact) -> Exact {
    x.map(|it| it.re.into())
}

fn rfft(x: &Exact, axes: &[usize]) -> Exact {
    let last = axes[axes.len() - 1];
    fft(&real(x), axes).pick(last, 0..=x.shape[last] / 2)
}

fn irfft(x: &Exact, axes: &[usize], len: usize) -> Exact {
    let (&last, others) = axes.split_last().unwrap();
    let mut widths = vec![[0, 0]; last + 1];
    widths[last][1] = (len / 2 + 1).saturating_sub(x.shape[last]);
    let half = ifft(x, others).pad(&widths, Edge::Zero).pick(last, 0..=len / 2);
    let mirrored = half.pick(last, (1..len.div_ceil(2)).rev()).map(|it| it.conj());
    real(&ifft(&half.concatenate(last, &mirrored), &[last]))
}

fn upload<T: Fourier>(gpu: &Context, x: &Exact) -> Array<Complex<T>> {
    x.map(|it| Complex::new(T::from_f64(it.re), T::from_f64(it.im))).upload(gpu)
}

fn widen<T: Fourier>(x: Cpu<Complex<T>>) -> Exact {
    x.map(|it| Complex::new(it.re.to_f64(), it.im.to_f64()))
}

/// Checks the documented bound for transforms of `len` values.
#[track_caller]
fn assert_close<T: Fourier>(found: Exact, expected: &Exact, len: usize, what: &str) {
    assert_eq!(found.shape, expected.shape, "{what}");
    let (base, slope) = if size_of::<T>() == 4 { (2e-7, 1e-7) } else { (1e-15, 2e-16) };
    let wrong: f64 = found.data.iter().zip(&expected.data).map(|(a, b)| (a - b).norm_sqr()).sum();
    let error = (wrong / expected.data.iter().map(Complex::norm_sqr).sum::<f64>()).sqrt();
    let bound = base + slope * (len as f64).log2();
    assert!(error <= bound, "{what}: the error is {error:e}, and the bound {bound:e}");
}

/// Checks all four transforms of a shape in each type that the device has.
fn check(gpu: &Context, shape: &[usize], axes: &[usize]) {
    let (x, last) = (noise(shape), axes[axes.len() - 1]);
    let half = rfft(&x, axes);
    let spectrum = noise(&half.shape);
    let expected = [fft(&x, axes), ifft(&x, axes), half, irfft(&spectrum, axes, shape[last])];
    check_in::<f32>(gpu, [&x, &spectrum], axes, &expected);
    if gpu.device().features.f64 {
        check_in::<f64>(gpu, [&x, &spectrum], axes, &expected);
    }
}

fn check_in<T: Fourier>(gpu: &Context, inputs: [&Exact; 2], axes: &[usize], expected: &[Exact; 4]) {
    let (shape, [z, spectrum]) = (&inputs[0].shape, inputs.map(|it| upload::<T>(gpu, it)));
    let x = inputs[0].map(|it| T::from_f64(it.re)).upload(gpu);
    let found = [
        widen(run(gpu, z.fft(axes))),
        widen(run(gpu, z.ifft(axes))),
        widen(run(gpu, x.rfft(axes))),
        run(gpu, spectrum.irfft(axes, shape[axes[axes.len() - 1]])).map(|it| it.to_f64().into()),
    ];
    let len = axes.iter().map(|&axis| shape[axis]).product();
    for (i, found) in found.into_iter().enumerate() {
        let (name, bits) = (["fft", "ifft", "rfft", "irfft"][i], 8 * size_of::<T>());
        let what = format!("{name} of {shape:?} over {axes:?} in f{bits}");
        assert_close::<T>(found, &expected[i], len, &what);
    }
}

/// A device with tiles of 128 values, on which short lengths take several passes.
fn small_gpu() -> Gpu {
    gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| {
            limits.group_invocations = 16;
            limits.groups = [7, 5000, 1];
            limits.binding_bytes = 1 << 20;
        });
        builder
    })
}

#[test]
fn every_length_up_to_256_is_within_the_bound() {
    let gpu = gpu();
    has::<f64>(&gpu);
    (1..=256).for_each(|len| check(&gpu, &[3, len], &[1]));
}

#[test]
fn long_lengths_are_within_the_bound() {
    let gpu = gpu();
    let short = [1000, 1009, 1024, 1031, 2048, 2187, 4096, 4098, 31 * 31 * 7, 10_007, 1 << 16];
    let long = [65_537, 5usize.pow(8), 1_000_000, 1_000_003, 1 << 20, 3usize.pow(13), 1 << 22];
    for len in short.iter().chain(short_or_long(&[][..], &long)) {
        check(&gpu, &[*len], &[0]);
    }
}

#[test]
fn the_longest_length_is_within_the_bound() {
    let (gpu, len) = (gpu(), short_or_long(1 << 19, 1 << 24));
    let x = noise(&[len]);
    let expected = fft(&x, &[0]);
    let found = widen(run(&gpu, upload::<f32>(&gpu, &x).fft([0])));
    assert_close::<f32>(found, &expected, len, "f32");
    if has::<f64>(&gpu) {
        // It may have to be shorter to fit a binding.
        let len = len.min(gpu.device().limits.binding_bytes as usize / 16);
        let x = noise(&[len]);
        let found = widen(run(&gpu, upload::<f64>(&gpu, &x).fft([0])));
        assert_close::<f64>(found, &fft(&x, &[0]), len, "f64");
    }
}

#[test]
fn any_axes_are_transformed_in_one_pass_or_in_several() {
    for gpu in [gpu(), small_gpu()] {
        check(&gpu, &[12, 10], &[0, 1]);
        check(&gpu, &[6, 37, 5], &[2, 0, 1]);
        check(&gpu, &[2, 3, 1, 4, 2, 1, 3, 5], &[1, 5, 3]);
        check(&gpu, &[2, 600, 5], &[1]);
        check(&gpu, &[2, 211, 3], &[1]);
        check(&gpu, &[300, 4], &[1]);
        check(&gpu, &[2, 2310], &[1]);
    }
}

#[test]
fn views_are_read_in_place() {
    let (gpu, x) = (gpu(), noise(&[6, 20]));
    let a = upload::<f32>(&gpu, &x);
    for (view, x) in [
        (a.t(), x.permute(&[1, 0])),
        (a.step_axis(1, -3).step_axis(0, -1), x.step(1, -3).step(0, -1)),
        (a.slice([1..5, 3..17]), x.pick(0, 1..5).pick(1, 3..17)),
        (a.slice_axis(0, 2..3).broadcast([4, 20]), x.pick(0, [2]).broadcast(&[4, 20])),
    ] {
        for axis in [0, 1] {
            assert_eq!(cost(&gpu, view.fft([axis])), (1, 0));
            let found = widen(run(&gpu, view.fft([axis])));
            assert_close::<f32>(found, &fft(&x, &[axis]), x.shape[axis], "a view");
        }
    }
}

#[test]
fn real_inputs_repeated_axes_and_other_lengths_mean_what_they_do_in_numpy() {
    let (gpu, x) = (gpu(), noise(&[3, 6]));
    let (z, re) = (upload::<f32>(&gpu, &x), x.map(|it| it.re as f32).upload(&gpu));
    let close = |expr, expected| assert_close::<f32>(widen(run(&gpu, expr)), &expected, 18, "");
    close(re.fft([0, 1]), fft(&real(&x), &[0, 1]));
    close(re.ifft([1]), ifft(&real(&x), &[1]));
    close(re.step_axis(1, -1).rfft([1]), rfft(&x.step(1, -1), &[1]));
    close(z.fft([1, 1]), fft(&x, &[1, 1]));
    close(re.fft([]), real(&x));
    for len in [1, 2, 7, 8, 10, 11, 16, 37] {
        close(z.irfft([0, 1], len).convert(), irfft(&x, &[0, 1], len));
    }
    close(re.irfft([1], 10).convert(), irfft(&real(&x), &[1], 10));
    assert_eq!(run(&gpu, z.slice_axis(0, ..0).fft([1])).shape, [0, 6]);
    assert_eq!(run(&gpu, z.slice_axis(1, ..0).irfft([1], 2)).data, [0.0; 6]);
}

#[test]
fn a_transform_updates_its_own_input_and_records() {
    let (gpu, x) = (gpu(), noise(&[5, 41]));
    let mut z = upload::<f32>(&gpu, &x);
    let step = |frame: &Frame<'_>| z.update(frame, |z| z.fft([1]));
    gpu.record(step).unwrap().replay(2).unwrap();
    assert_close::<f32>(widen(Cpu::of(&z)), &fft(&x, &[1, 1]), 41 * 41, "two replays");
}

#[test]
fn a_batch_past_the_largest_binding_goes_in_pieces() {
    let (gpu, x) = (small_gpu(), noise(&[700, 200]));
    let z = upload::<f32>(&gpu, &x);
    let found = widen(run(&gpu, z.step_axis(0, -1).fft([1])));
    assert_close::<f32>(found, &fft(&x.step(0, -1), &[1]), 200, "pieces");
}

#[test]
fn a_length_past_the_largest_binding_is_refused_before_its_tables_are_made() {
    let gpu = small_gpu();
    let prime = Expr::full([100_003], 1.0f32).fft([0]).eval(&gpu.frame()).map(drop).unwrap_err();
    assert!(matches!(prime, Error::TooLarge { .. }), "{prime}");
    assert!(prime.to_string().contains("an FFT of length 100003"), "{prime}");
    let huge = Expr::full([(1 << 40) + 1], 1.0f32).fft([0]);
    assert!(huge.index_axis(0, 0).eval(&gpu.frame()).is_err());
}

#[test]
fn a_mistake_in_a_transform_is_named() {
    let x = Expr::full([3, 0, 4], 1.0f32);
    for (shape, message) in [
        (x.fft([3]).shape().map(drop), "the shape [3, 0, 4] has no axis 3"),
        (x.rfft([1, 2]).shape().map(drop), "axis 1 of the shape [3, 0, 4] has no values"),
        (x.rfft([]).shape().map(drop), "there are no axes"),
        (x.irfft([2], 0).shape().map(drop), "the length is zero"),
        (x.irfft([9], 4).shape().map(drop), "has no axis 9"),
    ] {
        let error = shape.unwrap_err().to_string();
        assert!(error.contains(message) && error.contains("fft.rs:"), "{error}");
    }
}
