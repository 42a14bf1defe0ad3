//! Fourier transforms against `rustfft` in `f64`.

use rustfft::{FftDirection, FftPlanner};
use vkarena::{Context, Error, Frame};
use vkarena_array::Fourier;
use vkarena_array::num_complex::Complex64;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::scattered::{Scattered, run_if_it_fits, strict_gpu, thinned};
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
    check_types(gpu, shape, axes, gpu.device().features.f64);
}

/// Leaves `f64` out of a quick run, where each pass would compile a pipeline.
fn check_large(gpu: &Context, shape: &[usize], axes: &[usize]) {
    check_types(gpu, shape, axes, short_or_long(false, gpu.device().features.f64));
}

fn check_types(gpu: &Context, shape: &[usize], axes: &[usize], with_f64: bool) {
    let (x, last) = (noise(shape), axes[axes.len() - 1]);
    let half = rfft(&x, axes);
    let spectrum = noise(&half.shape);
    let expected = [fft(&x, axes), ifft(&x, axes), half, irfft(&spectrum, axes, shape[last])];
    check_in::<f32>(gpu, [&x, &spectrum], axes, &expected);
    if with_f64 {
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

/// A device with groups of 16, on which short lengths take several passes, and arrays of 256
/// elements take the unrolled kernel.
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

/// A device with the least that Vulkan allows. Arrays of 2¹⁴ elements take the unrolled kernel.
fn least_gpu() -> Gpu {
    gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| {
            limits.group_invocations = 128;
            limits.shared_bytes = 16 << 10;
        });
        builder
    })
}

/// Checks `fft` in `f32`, and returns the text of its plan.
fn check_forward(gpu: &Context, shape: &[usize], axis: usize) -> String {
    let x = noise(shape);
    let z = upload::<f32>(gpu, &x);
    let (found, what) = (widen(run(gpu, z.fft([axis]))), format!("{shape:?}"));
    assert_close::<f32>(found, &fft(&x, &[axis]), shape[axis], &what);
    z.fft([axis]).explain(gpu).unwrap()
}

#[test]
fn the_butterflies_of_the_unrolled_kernel_are_within_the_bound() {
    // With groups of one, every array is large, and the only team is one invocation.
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.group_invocations = 1);
        builder
    });
    let all: Vec<_> = (2..=32).filter(|&radix| radix != 24).collect();
    for &radix in short_or_long(&all[..15], &all).iter().chain(&[20, 25, 27, 32]) {
        let plan = check_forward(&gpu, &[3, radix], 1);
        assert!(plan.contains(&format!("unrolled pass with the radices [{radix}]")), "{plan}");
    }
}

#[test]
fn large_arrays_are_within_the_bound_on_a_device_with_the_least_limits() {
    let gpu = least_gpu();
    for (shape, axis, passes, detail) in [
        (&[17, 1000][..], 1, 1, "[10, 10, 10]"),
        (&[9, 2048], 1, 1, "in two parts"),
        // Each of its stages takes several turns.
        (&[8, 2310], 1, 1, ""),
        (&[17, 1009], 1, 1, "length 2048"),
        (&[256, 67], 0, 1, "[16, 16]"),
        (&[4096, 5], 0, 2, "[8, 8]"),
        (&[1, 1 << 15], 1, 2, ""),
    ] {
        let plan = check_forward(&gpu, shape, axis);
        assert_eq!(plan.matches("an unrolled pass").count(), passes, "{plan}");
        assert!(plan.contains(detail), "{plan}");
    }
    check_large(&gpu, &[5, 4096], &[1]);
}

#[test]
fn large_batches_of_common_lengths_take_one_unrolled_pass() {
    let gpu = gpu();
    let long = [12, 64, 360, 509, 1000, 1001, 1009, 1024, 1920, 2048, 3000];
    for &len in [256, 4096].iter().chain(short_or_long(&[][..], &long)) {
        let plan = check_forward(&gpu, &[(1 << 16) / len + 1, len], 1);
        assert!(plan.starts_with("1 ") && plan.contains("an unrolled pass"), "{plan}");
    }
}

#[test]
fn large_arrays_of_random_shapes_are_within_the_bound() {
    let (gpu, mut rng) = (gpu(), fastrand::Rng::with_seed(7));
    for _ in 0..short_or_long(1, 60) {
        let smooth = (0..rng.usize(2..7)).map(|_| [2, 2, 2, 3, 4, 4, 5, 7, 8, 13][rng.usize(..10)]);
        let len = [smooth.product(), rng.usize(2..3000)][usize::from(rng.u8(..4) == 0)];
        let inner = [1, 1, 3, 21][rng.usize(..4)];
        check_large(&gpu, &[(1 << 17) / (len * inner) + 1, len, inner], &[1]);
    }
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
    let short = [1000, 1009, 1024, 1031, 2048, 2187, 4096, 4098, 31 * 31 * 7, 10_007, 1 << 15];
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
    let gpu = gpu();
    check(&gpu, &[12, 10], &[0, 1]);
    check(&gpu, &[6, 37, 5], &[2, 0, 1]);
    check(&gpu, &[2, 3, 1, 4, 2, 1, 3, 5], &[1, 5, 3]);
    check(&gpu, &[2, 600, 5], &[1]);
    check(&gpu, &[2, 211, 3], &[1]);
    check(&gpu, &[2, 307, 5], &[1]);
    check(&gpu, &[300, 4], &[1]);
    check(&gpu, &[2, 2310], &[1]);
}

#[test]
fn the_unrolled_kernel_does_every_kind_of_pass() {
    let gpu = small_gpu();
    // Real values in pairs and alone, along rows and along columns.
    check(&gpu, &[11, 24], &[1]);
    check_large(&gpu, &[2, 24, 7], &[1]);
    check_large(&gpu, &[18, 15], &[1]);
    // Bluestein's algorithm in one pass, and in four.
    check_large(&gpu, &[7, 37], &[1]);
    assert_eq!(check_forward(&gpu, &[2, 211, 5], 1).matches("unrolled").count(), 4);
    assert_eq!(check_forward(&gpu, &[1, 15 << 10], 1).matches("unrolled").count(), 3);
}

#[test]
fn views_are_read_in_place() {
    check_views(&gpu(), &noise(&[6, 20]));
    check_views(&small_gpu(), &noise(&[28, 20]));
}

fn check_views(gpu: &Context, x: &Exact) {
    let (a, rows) = (upload::<f32>(gpu, x), x.shape[0]);
    for (view, x) in [
        (a.t(), x.permute(&[1, 0])),
        (a.step_axis(1, -3).step_axis(0, -1), x.step(1, -3).step(0, -1)),
        (a.slice([1..rows - 3, 3..17]), x.pick(0, 1..rows - 3).pick(1, 3..17)),
        (a.slice_axis(0, 2..3).broadcast([rows, 20]), x.pick(0, [2]).broadcast(&[rows, 20])),
    ] {
        for axis in [0, 1] {
            assert_eq!(cost(gpu, view.fft([axis])), (1, 0));
            let found = widen(run(gpu, view.fft([axis])));
            assert_close::<f32>(found, &fft(&x, &[axis]), x.shape[axis], "a view");
        }
    }
    // Pairs of real values are loaded at once only from an even position.
    let re = x.map(|it| it.re as f32).upload(gpu);
    for start in [1, 2] {
        let found = widen(run(gpu, re.slice_axis(1, start..start + 16).rfft([1])));
        assert_close::<f32>(found, &rfft(&x.pick(1, start..start + 16), &[1]), 16, "pairs");
    }
}

#[test]
fn a_product_of_arrays_is_worked_out_as_a_transform_loads_it() {
    let (x, y) = (noise(&[2, 12, 16]), noise(&[13, 16]).pick(0, 0..12));
    let times = |x: &Exact, y: &Exact| {
        let data = x.data.iter().zip(y.broadcast(&x.shape).data).map(|(a, b)| a * b).collect();
        Cpu { shape: x.shape.clone(), data }
    };
    let (product, adjoint) = (times(&x, &y), times(&x, &y.map(|it| it.conj())));
    let window = real(&y).pick(0, [0]);
    for gpu in [gpu(), small_gpu()] {
        let [z, h] = [&x, &y].map(|it| upload::<f32>(&gpu, it));
        let [re, w] = [&x, &window].map(|it| it.map(|it| it.re as f32).upload(&gpu));
        for (expr, expected, kernels) in [
            ((&z * &h).ifft([1]), ifft(&product, &[1]), 1),
            ((h.conj() * &z).ifft([1]), ifft(&adjoint, &[1]), 1),
            ((&z * &z).irfft([2], 30).convert(), irfft(&times(&x, &x), &[2], 30), 2),
            ((&re * &w).rfft([2]), rfft(&times(&real(&x), &window), &[2]), 1),
            (
                (&re * w.step_axis(1, -1)).rfft([2]),
                rfft(&times(&real(&x), &window.step(1, -1)), &[2]),
                1,
            ),
            // The first has rows that are not evenly spaced, and the second a factor to compute.
            ((&z * &h).fft([2]), fft(&product, &[2]), 2),
            ((&z * -&h).ifft([1]), ifft(&product, &[1]).map(|it| -it), 2),
        ] {
            assert_eq!(cost(&gpu, &expr).0, kernels, "{}", expr.explain(&gpu).unwrap());
            assert_close::<f32>(widen(run(&gpu, expr)), &expected, 30, "a product");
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

    // Factors that fit a binding are read in each piece.
    let gains = noise(&[700, 1]);
    let (g, mut product) = (upload::<f32>(&gpu, &gains), x.clone());
    product.data.iter_mut().enumerate().for_each(|(i, it)| *it *= gains.data[i / 200]);
    assert_eq!(cost(&gpu, (&z * &g).fft([1])), (1, 0));
    let found = widen(run(&gpu, (&z * &g).fft([1])));
    assert_close::<f32>(found, &fft(&product, &[1]), 200, "pieces of a product");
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

#[test]
fn random_views_are_transformed_in_pieces_and_take_nothing_from_their_gaps() {
    let gpu = strict_gpu();
    for seed in 0..short_or_long(4, 120) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let len = rng.usize(1..[8, 40, 150][seed as usize % 3]) * [1, 2, 4][rng.usize(..3)];
        let shape = [rng.usize(1..[4, 40][seed as usize % 2]), len, [1, 1, 2, 5][rng.usize(..4)]];
        let (is_real, has_factors) = (rng.u8(..3) == 0, rng.bool());
        let [x, y] = [(); 2].map(|()| noise(&thinned(&shape, rng)));
        let [x, y] = [x, y].map(|it| if is_real { real(&it) } else { it });
        let input = if has_factors { x.zip(&y, |x, y| x * y) } else { x.clone() }.broadcast(&shape);
        let (found, expected) = if is_real {
            let [a, b] =
                [x, y].map(|it| Scattered::new(&gpu, &it.map(|it| it.re as f32), f32::NAN, rng));
            let view = if has_factors { a.view(&shape) * b.view(&shape) } else { a.view(&shape) };
            (run_if_it_fits(&gpu, view.rfft([1])), rfft(&input, &[1]))
        } else {
            let narrow = |it: Complex64| Complex::new(it.re as f32, it.im as f32);
            let [a, b] =
                [x, y].map(|it| Scattered::new(&gpu, &it.map(narrow), f32::NAN.into(), rng));
            let view = if has_factors { a.view(&shape) * b.view(&shape) } else { a.view(&shape) };
            match rng.bool().then(|| rng.usize(1..3 * len)) {
                Some(len) => {
                    (run_if_it_fits(&gpu, view.irfft([1], len).convert()), irfft(&input, &[1], len))
                }
                None => (run_if_it_fits(&gpu, view.ifft([1])), ifft(&input, &[1])),
            }
        };
        if let Some(found) = found {
            assert_close::<f32>(widen(found), &expected, 3 * len, &format!("seed {seed}"));
        }
    }
}
