//! What fuses, what takes memory, and what compiles.

use vkarena::{Context, Frame, Result};
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::{assert_fails, cost, gpu, gpu_with, run};

fn floats(shape: &[usize], seed: u64) -> Cpu<f32> {
    Cpu::random(shape, seed).map(|it| it as f32 / 16.0)
}

fn softmax<'a>(x: impl Into<Expr<'a, f32>>) -> Expr<'a, f32> {
    let x = x.into();
    let e = (&x - x.max_axis(-1).insert_axis(-1)).exp();
    &e / e.sum_axis(-1).insert_axis(-1)
}

/// Runs `work`, and gives the number of dispatches and the most bytes of temporaries that it took.
fn measure(gpu: &Context, work: impl FnOnce(&Frame<'_>) -> Result<()>) -> (u64, u64) {
    let (mut arena, before) = (gpu.arena(1 << 20).unwrap(), gpu.activity());
    work(&arena.frame()).unwrap();
    gpu.wait().unwrap();
    let after = gpu.activity();
    assert_eq!(after.realigned, before.realigned);
    (after.dispatches - before.dispatches, arena.high_water())
}

pub fn project(
    frame: &Frame<'_>,
    p: &mut Array<f32>,
    n: &Array<f32>,
    f: &Array<f32>,
    lambda: f32,
) -> Result<()> {
    p.update(frame, |p| {
        let s = 2.0 * lambda.sqrt() * n;
        let v = p + &s;
        let length = (&v * &v).sum_axis(2).sqrt();
        v / (length / (2.0 * (f + lambda).sqrt())).maximum(1.0).insert_axis(2) - s
    })
}

#[test]
fn a_step_with_a_short_reduction_is_one_kernel_in_place() {
    let gpu = gpu();
    for shape in [[20, 30, 2], [21, 31, 3]] {
        let (p, n, f) =
            (floats(&shape, 1), floats(&shape, 2), floats(&shape[..2], 3).map(f32::abs));
        let [mut a, b, c] = [&p, &n, &f].map(|it| it.upload(&gpu));
        assert_eq!(measure(&gpu, |frame| project(frame, &mut a, &b, &c, 0.25)), (1, 0));
        let v = p.zip(&n, |p, n| p + n);
        let length = v.reduce(2, |it| it.iter().map(|v| v * v).sum::<f32>().sqrt());
        let shrink = length.zip(&f, |length, f| (length / (2.0 * (f + 0.25).sqrt())).max(1.0));
        let expected = v.zip(&shrink.insert_axis(2), |v, shrink| v / shrink).zip(&n, |v, n| v - n);
        assert!(Cpu::of(&a).zip(&expected, |a, b| (a - b).abs()).data.iter().all(|&it| it < 1e-5));
    }
}

#[test]
fn a_softmax_is_one_kernel_in_place_if_its_rows_fit_a_group() {
    let gpu = gpu();
    // The longer rows take two passes for each reduction, but still no temporary of their size.
    for (shape, kernels) in [([33, 10], 1), ([3, 2048], 1), ([2, 10_000], 5)] {
        let x = floats(&shape, 4);
        let mut a = x.upload(&gpu);
        let (dispatches, bytes) = measure(&gpu, |frame| a.update(frame, softmax));
        assert!(
            dispatches == kernels && bytes <= 1024 * (kernels - 1),
            "{shape:?}: {dispatches}, {bytes}"
        );
        let e = x.map(|it| f64::from(it).exp());
        let expected =
            e.zip(&e.reduce(1, |it| it.iter().sum::<f64>()).insert_axis(1), |e, sum| e / sum);
        assert!(
            Cpu::of(&a)
                .zip(&expected, |a, b| f64::from(a) / b)
                .data
                .iter()
                .all(|it| (it - 1.0).abs() < 1e-6)
        );
    }
}

#[test]
fn views_and_elementwise_work_fuse_into_reductions() {
    let gpu = gpu();
    let a = floats(&[40, 50], 5).upload(&gpu);
    let gathered =
        (a.shift(0, 1, Edge::Clamp) * &a).pad([[1, 1]], Edge::Wrap).take_axis(1, Expr::arange(30));
    for axis in [0, 1] {
        assert_eq!(cost(&gpu, gathered.sum_axis(axis).sqrt()), (1, 0));
    }
    assert_eq!(cost(&gpu, softmax(a.t())), (1, 0));
    assert_eq!(
        cost(&gpu, (&a - a.mean_axis(1).insert_axis(1)) / a.var_axis(1).sqrt().insert_axis(1)),
        (1, 0)
    );
    assert_eq!(cost(&gpu, (&a * 2.0).cumsum_axis(1).exp()), (1, 0));
    // The 40 × 40 × 50 differences are never stored.
    assert_eq!(
        cost(&gpu, (a.insert_axis(1) - &a).powi(2).sum_axis(2).argmin_axis(1)),
        (2, 40 * 40 * 4)
    );
}

#[test]
fn the_last_pass_of_a_whole_reduction_fuses_with_all_that_use_it() {
    let (gpu, x) = (gpu(), Cpu::random(&[20_001], 9));
    let (mut a, mut b) = (x.upload(&gpu), Array::zeros(&gpu, [1]).unwrap());
    // As in a step of conjugate gradients, the second sum needs the first.
    let step = |frame: &Frame<'_>| {
        update(frame, (&mut a, &mut b), |(a, _)| {
            let lowered = &a - a.max();
            (&lowered + lowered.sum(), lowered.sum())
        })
    };
    assert_eq!(measure(&gpu, step).0, 4);
    let greatest = x.data.iter().max().unwrap();
    let sum: i32 = x.data.iter().map(|it| it - greatest).sum();
    assert_eq!((Cpu::of(&a), b.item().unwrap()), (x.map(|it| it - greatest + sum), sum));
    // A large kernel would repeat it too often.
    assert_eq!(cost(&gpu, Expr::arange(1 << 22) + a.sum()).0, 3);
}

#[test]
fn targets_of_one_shape_share_a_kernel() {
    let gpu = gpu();
    let [mut a, mut b] = [1, 2].map(|it| Array::upload(&gpu, [500], &[it; 500]).unwrap());
    let step = |frame: &Frame<'_>| update(frame, (&mut a, &mut b), |(a, b)| (&a + &b, a - b));
    assert_eq!(measure(&gpu, step), (1, 0));
    assert_eq!((a.to_vec().unwrap(), b.to_vec().unwrap()), (vec![3; 500], vec![-1; 500]));
}

#[test]
fn hidden_temporaries_share_room_and_go_back_when_the_call_returns() {
    let gpu = gpu();
    let (a, mut b) =
        (Cpu::random(&[64, 64], 6).upload(&gpu), Array::zeros(&gpu, [64, 64]).unwrap());
    let chain = (0..10).fold(a.expr(), |it, _| it.cumsum_axis(0).t());
    let one = 64 * 64 * 4;
    assert_eq!(cost(&gpu, &chain), (11, 2 * one));
    let thrice = |frame: &Frame<'_>| (0..3).try_for_each(|_| b.assign(frame, &chain));
    assert_eq!(measure(&gpu, thrice), (33, 2 * one as u64));
}

#[test]
fn a_warm_loop_takes_nothing_from_the_driver_and_trim_reaches_zero() {
    let gpu = gpu();
    let mut a = Array::upload(&gpu, [5000], &[1; 5000]).unwrap();
    let mut step =
        |turn: i32| a.update(&gpu.frame(), |a| a.shift(0, 1, Edge::Wrap) + turn).unwrap();
    (0..4).for_each(&mut step);
    let warm = gpu.memory();
    (4..100).for_each(&mut step);
    let end = gpu.memory();
    assert_eq!(
        (end.driver_allocations, end.peak_reserved),
        (warm.driver_allocations, warm.peak_reserved)
    );
    assert_eq!(a.to_vec().unwrap(), [1 + 99 * 100 / 2; 5000]);
    drop(a);
    gpu.trim().unwrap();
    assert_eq!(gpu.memory().reserved, 0);
}

#[test]
fn new_numbers_lengths_and_offsets_compile_nothing() {
    let gpu = gpu();
    let work = |rows: usize, columns: usize, lambda: f32| {
        let frame = gpu.frame();
        let [mut p, n] = [(); 2].map(|()| Array::zeros(&gpu, [rows, columns, 2]).unwrap());
        let f = Array::upload(&gpu, [rows, columns], &vec![lambda; rows * columns]).unwrap();
        project(&frame, &mut p, &n, &f, lambda).unwrap();
        let stencil = f.shift(0, 1, Edge::Clamp)
            + f.shift(1, -1, Edge::Clamp)
            + f.index_axis(0, 1 + rows % 7);
        assert_eq!(run(&gpu, stencil).data, vec![3.0 * lambda; rows * columns]);
        assert_eq!(run(&gpu, f.sum_axis(1)).data, vec![columns as f32 * lambda; rows]);
        assert_eq!(run(&gpu, f.t()).shape, [columns, rows]);
        crate::MODULES.get()
    };
    let built = work(28, 36, 1.0);
    for (rows, columns, lambda) in [(28, 36, 0.0), (40, 40, 2.0), (64, 1024, 0.5), (300, 24, 3.0)] {
        assert_eq!(work(rows, columns, lambda), built, "{rows} × {columns}");
    }
}

#[test]
fn the_profile_names_a_kernel_by_the_line_that_ran_it() {
    let gpu = gpu();
    let (a, profile) = (floats(&[9, 20], 7).upload(&gpu), gpu.profile().unwrap());
    let (sums, frame) = (a.sum_axis(1), gpu.frame());
    let first = (sums.eval(&frame).unwrap(), line!()).1;
    let later = ((-&a).eval(&frame).unwrap(), line!()).1;
    let report = profile.finish().unwrap().to_string();
    assert!(report.contains(&format!("sum at {}:{first}", file!())), "{report}");
    assert!(report.contains(&format!("map at {}:{later}", file!())), "{report}");
    assert!(!report.contains("src/run/"), "{report}");
}

#[test]
fn the_checked_mode_names_a_kernel_by_the_line_that_ran_it() {
    let gpu = gpu_with(|builder, _| builder.check_access(true));
    let (a, frame) = (floats(&[64], 8).upload(&gpu), gpu.frame());
    vkarena_array::testing::set_overruns(true);
    let (result, line) = ((&a + 1.0).eval(&frame).unwrap(), line!());
    vkarena_array::testing::set_overruns(false);
    assert_fails!(result.to_vec(), BadAccess, format!("map at {}:{line}", file!()), "input_0");
}
