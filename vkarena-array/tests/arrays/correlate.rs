//! `correlate` against its definition. The values are small integers, so the sums are exact.

use vkarena::half::f16;
use vkarena::{Context, Error, Frame};
use vkarena_array::Float;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::scattered::{Scattered, run_if_it_fits, strict_gpu, thinned};
use crate::support::short_or_long;
use crate::{cost, gpu, gpu_with, has, run};

const EDGES: [Edge; 4] = [Edge::Zero, Edge::Clamp, Edge::Wrap, Edge::Mirror];

fn correlate(x: &Cpu<i32>, weights: &Cpu<i32>, edge: Edge) -> Cpu<i32> {
    let widths: Vec<_> = weights.shape.iter().map(|len| [len / 2, (len - 1) / 2]).collect();
    let padded = x.pad(&widths, edge);
    let flat = |index: &[usize]| index.iter().zip(&padded.shape).fold(0, |at, (i, n)| at * n + i);
    let offsets = Cpu::from_fn(&weights.shape, flat).data;
    Cpu::from_fn(&x.shape, |index| {
        let window = &padded.data[flat(index)..];
        offsets.iter().zip(&weights.data).map(|(&at, weight)| window[at] * weight).sum()
    })
}

fn floats<T: Float>(x: &Cpu<i32>) -> Cpu<T> {
    x.map(|it| T::from_f64(it.into()))
}

fn check<T: Float>(gpu: &Context, shape: &[usize], taps: &[usize]) {
    let (x, weights) = (Cpu::random(shape, 1), Cpu::random(taps, 2).map(|it| it % 4));
    let (a, w) = (floats::<T>(&x).upload(gpu), floats::<T>(&weights).upload(gpu));
    for edge in EDGES {
        let expected = floats(&correlate(&x, &weights, edge));
        assert_eq!(run(gpu, a.correlate(&w, edge)), expected, "{shape:?}, {taps:?}, {edge:?}");
    }
}

#[test]
fn every_edge_agrees_with_the_definition_for_any_shape_of_weights() {
    let gpu = gpu();
    let cases: [(&[usize], &[usize]); 11] = [
        (&[], &[]),
        (&[1], &[1]),
        (&[1], &[4]),
        (&[301], &[17]),
        (&[3], &[20]),
        (&[23, 31], &[3, 3]),
        (&[23, 31], &[6, 1]),
        (&[2, 3], &[9, 8]),
        (&[9, 10, 3], &[2, 5, 1]),
        (&[2, 3, 7, 2, 2], &[1, 1, 4, 1, 1]),
        (&[2, 3, 2, 1, 2, 3, 2, 2], &[2, 1, 3, 2, 1, 2, 1, 2]),
    ];
    cases.iter().for_each(|(shape, taps)| check::<f32>(&gpu, shape, taps));
    let empty = Expr::full([0, 4], 1.0f32).correlate(Expr::full([3, 3], 1.0), Edge::Wrap);
    assert_eq!(run(&gpu, empty).shape, [0, 4]);
}

#[test]
fn large_arrays_agree_with_the_definition() {
    // With groups of 16, an array of 256 elements is large.
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.group_invocations = 16);
        builder
    });
    let cases: [(&[usize], &[usize]); 10] = [
        (&[7, 76], &[1, 17]),
        (&[7, 76], &[1, 2]),
        (&[7, 76], &[2, 4]),
        (&[7, 76], &[3, 7]),
        (&[7, 75], &[1, 17]),
        (&[75, 7], &[17, 1]),
        (&[300], &[53]),
        (&[70, 4], &[1, 30]),
        (&[9, 40, 3], &[3, 5, 1]),
        (&[256], &[8200]),
    ];
    cases.iter().for_each(|(shape, taps)| check::<f32>(&gpu, shape, taps));
    if has::<f64>(&gpu) {
        check::<f64>(&gpu, &[7, 76], &[1, 5]);
    }
    if has::<f16>(&gpu) {
        check::<f16>(&gpu, &[7, 76], &[1, 5]);
    }

    // Four values are loaded at once only from a multiple of four.
    let (x, weights) = (Cpu::random(&[8, 48], 5), Cpu::random(&[1, 5], 6));
    let (a, w) = (floats::<f32>(&x).upload(&gpu), floats::<f32>(&weights).upload(&gpu));
    for start in [3, 4] {
        let found = run(&gpu, a.slice_axis(1, start..start + 40).correlate(&w, Edge::Wrap));
        assert_eq!(found, floats(&correlate(&x.pick(1, start..start + 40), &weights, Edge::Wrap)));
    }
}

#[test]
fn the_centre_of_even_weights_is_the_later_of_the_middle_two() {
    let gpu = gpu();
    let x = Array::upload(&gpu, [4], &[1.0f32, 2.0, 3.0, 4.0]).unwrap();
    let w = Array::upload(&gpu, [2], &[10.0, 1.0]).unwrap();
    assert_eq!(run(&gpu, x.correlate(&w, Edge::Wrap)).data, [41.0, 12.0, 23.0, 34.0]);
}

#[test]
fn other_floats_work_and_f16_rounds_once() {
    let gpu = gpu();
    if has::<f64>(&gpu) {
        check::<f64>(&gpu, &[9, 14], &[3, 4]);
    }
    if has::<f16>(&gpu) {
        check::<f16>(&gpu, &[9, 14], &[3, 4]);
        // Each sum lies halfway between two numbers, and goes to the even one.
        for (len, sum, nearest) in
            [(3, 2051.0, 2052.0), (3, 2049.0, 2048.0), (1 << 16, 2051.0, 2052.0)]
        {
            let weights =
                Array::upload(&gpu, [2], &[2048.0, sum - 2048.0].map(f16::from_f32)).unwrap();
            let sums = Expr::full([len], f16::ONE).correlate(&weights, Edge::Wrap);
            assert!(run(&gpu, sums).data == vec![f16::from_f32(nearest); len]);
        }
        // A sum in `f16` would stop at 2,048.
        for taps in [4000, 20_000] {
            let sum = Expr::full([1], f16::ONE).correlate(Expr::full([taps], f16::ONE), Edge::Wrap);
            assert_eq!(run(&gpu, sum).data, [f16::from_f32(taps as f32)]);
        }
    }
}

#[test]
fn very_many_weights_all_count() {
    let gpu = gpu();
    check::<f32>(&gpu, &[5], &[70_001]);
    check::<f32>(&gpu, &[2, 3], &[150, 160]);
}

#[test]
fn a_nan_spreads_only_through_weights_that_are_not_zero() {
    let gpu = gpu();
    let x = Array::upload(&gpu, [4], &[1.0, f32::NAN, 3.0, 4.0]).unwrap();
    let w = Array::upload(&gpu, [3], &[1.0, 0.0, 1.0]).unwrap();
    let found = run(&gpu, x.correlate(&w, Edge::Zero)).data;
    assert_eq!(format!("{found:?}"), "[NaN, 4.0, NaN, 3.0]");
}

#[test]
fn a_filter_reads_views_in_place_and_updates_its_own_input_in_a_graph() {
    let (gpu, x, weights) = (gpu(), Cpu::random(&[9, 12], 3), Cpu::random(&[2, 3], 4));
    let (mut a, w) = (floats::<f32>(&x).upload(&gpu), floats::<f32>(&weights).upload(&gpu));
    let filtered = a.t().step_axis(0, -2).correlate(w.step_axis(1, -1).t(), Edge::Mirror);
    let flipped = weights.step(1, -1).permute(&[1, 0]);
    let expected = correlate(&x.permute(&[1, 0]).step(0, -2), &flipped, Edge::Mirror);
    assert_eq!(cost(&gpu, &filtered), (1, 0));
    assert_eq!(run(&gpu, filtered), floats(&expected));

    let step = |frame: &Frame<'_>| a.update(frame, |a| a.correlate(&w, Edge::Clamp));
    gpu.record(step).unwrap().replay(2).unwrap();
    let expected = (0..2).fold(x, |it, _| correlate(&it, &weights, Edge::Clamp));
    assert_eq!(Cpu::of(&a), floats(&expected));
}

#[test]
fn a_filter_past_the_largest_binding_goes_in_pieces_or_is_refused() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.binding_bytes = 1 << 14);
        builder
    });
    check::<f32>(&gpu, &[150, 61], &[4, 3]);
    check::<f32>(&gpu, &[150, 61], &[1, 3]);
    let wide = Expr::full([4, 3000], 1.0f32).correlate(Expr::full([3, 1], 1.0), Edge::Zero);
    let error = wide.eval(&gpu.frame()).map(drop).unwrap_err();
    assert!(matches!(error, Error::TooLarge { .. }), "{error}");
}

#[test]
fn weights_that_do_not_fit_are_a_mistake() {
    let x = Expr::full([3, 4], 1.0f32);
    for (taps, message) in [
        (&[3][..], "weights of the shape [3] need as many axes as the shape [3, 4]"),
        (&[3, 0], "are empty"),
        (&[1 << 15, 1 << 15], "are too many"),
    ] {
        let error = x.correlate(Expr::full(taps, 1.0), Edge::Zero).shape().map(drop).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}

#[test]
fn random_views_are_filtered_in_pieces_and_take_nothing_from_their_gaps() {
    let gpu = strict_gpu();
    for seed in 0..short_or_long(4, 150) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let most = [&[12_000][..], &[200, 90], &[30, 12], &[40, 20, 20]][rng.usize(..4)];
        let len = |&most| rng.usize(1..most).next_multiple_of([1, 4][rng.usize(..2)]);
        let shape: Vec<_> = most.iter().map(len).collect();
        let widest = [60, 9, 4][shape.len() - 1];
        let taps: Vec<_> = shape.iter().map(|_| rng.usize(1..widest)).collect();
        let [(a, x), (w, weights)] = [&shape, &taps].map(|shape| {
            let own = Cpu::random(&thinned(shape, rng), rng.u64(..));
            (Scattered::new(&gpu, &floats(&own), f32::NAN, rng), own.broadcast(shape))
        });
        let edge = EDGES[rng.usize(..4)];
        if let Some(found) = run_if_it_fits(&gpu, a.view(&shape).correlate(w.view(&taps), edge)) {
            assert!(found == floats(&correlate(&x, &weights, edge)), "seed {seed}");
        }
    }
}
