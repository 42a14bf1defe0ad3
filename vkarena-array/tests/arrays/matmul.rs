//! Dense products. Most inputs are small integers, whose products are exact in every type.

use vkarena::half::f16;
use vkarena::{Context, Limits};
use vkarena_array::Element;
use vkarena_array::prelude::*;

use crate::cpu::{Cpu, broadcast};
use crate::scattered::{Scattered, run_if_it_fits, strict_gpu, thinned};
use crate::support::{Gpu, short_or_long};
use crate::{assert_fails, cost, gpu, gpu_with, has, run};

/// NumPy's `@`, where `add(sum, x, y)` adds one product.
fn product<T: Copy + Default>(a: &Cpu<T>, b: &Cpu<T>, add: impl Fn(T, T, T) -> T) -> Cpu<T> {
    let (left, right) = (a.shape.len(), b.shape.len());
    let (a_batch, rows) = a.shape[..left - 1].split_at(left.saturating_sub(2));
    let (b_batch, columns) = (&b.shape[..right.saturating_sub(2)], &b.shape[(right - 1).max(1)..]);
    let (m, k, n) = (rows.iter().product(), a.shape[left - 1], columns.iter().product::<usize>());
    let (batch, mut data) = (broadcast(a_batch, b_batch), Vec::new());
    let numbered = |shape: &[usize]| {
        let count = shape.iter().product();
        Cpu::<usize> { shape: shape.to_vec(), data: (0..count).collect() }.broadcast(&batch).data
    };
    for (x, y) in numbered(a_batch).into_iter().zip(numbered(b_batch)) {
        for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
            let term = |sum, p| add(sum, a.data[(x * m + i) * k + p], b.data[(y * k + p) * n + j]);
            data.push((0..k).fold(T::default(), term));
        }
    }
    Cpu { shape: [&batch, rows, columns].concat(), data }
}

fn exact(a: &Cpu<i32>, b: &Cpu<i32>) -> Cpu<i32> {
    product(a, b, |sum, x, y| sum + x * y)
}

fn small(shape: &[usize], seed: u64) -> Cpu<i32> {
    Cpu::random(shape, seed).map(|it| it % 8)
}

fn to_f32(x: i32) -> f32 {
    x as f32
}

fn to_f16(x: i32) -> f16 {
    f16::from_f32(x as f32)
}

#[track_caller]
fn check<T: Element>(gpu: &Context, left: &[usize], right: &[usize], to: fn(i32) -> T) {
    let (x, y) = (small(left, 1), small(right, 2));
    let (a, b) = (x.map(to).upload(gpu), y.map(to).upload(gpu));
    assert!(run(gpu, a.matmul(&b)) == exact(&x, &y).map(to), "{left:?} by {right:?} is wrong");
}

#[test]
fn any_sizes_multiply() {
    let gpu = gpu();
    for [m, k, n] in
        [[2, 9, 2], [16, 16, 16], [9, 2, 13], [33, 17, 64], [600, 19, 67], [200, 32, 5]]
    {
        check(&gpu, &[m, k], &[k, n], to_f32);
    }
}

/// Checks a batch of equal products, which has many tiles and costs the CPU little.
#[track_caller]
fn check_tiling<T: Element>(
    gpu: &Context,
    [batch, m, k, n]: [usize; 4],
    to: fn(i32) -> T,
    tiling: &str,
) {
    let (x, y) = (small(&[m, k], 1), small(&[k, n], 2));
    let (a, b) = (x.map(to).upload(gpu), y.map(to).upload(gpu));
    let (product, expected) = (a.broadcast([batch, m, k]).matmul(&b), exact(&x, &y).map(to));
    let plan = product.explain(gpu).unwrap();
    assert!(plan.contains(tiling), "{plan}");
    assert!(run(gpu, product).data.chunks(m * n).all(|it| it == expected.data), "{plan}");
}

#[test]
fn every_size_of_tile_multiplies() {
    let gpu = gpu();
    check_tiling(&gpu, [256, 33, 17, 68], to_f32, "lanes: [8, 16], each: [8, 8]");
    check_tiling(&gpu, [256, 17, 3, 65], to_f32, "lanes: [4, 32], each: [8, 4]");
    check_tiling(&gpu, [256, 9, 8, 65], to_f32, "lanes: [4, 32], each: [4, 4]");
    check_tiling(
        &gpu,
        [2, 33, 9, 66],
        |it| Complex::from(it as f32),
        "lanes: [8, 16], each: [8, 4]",
    );
    if has::<f64>(&gpu) {
        check_tiling(&gpu, [2, 65, 9, 34], f64::from, "lanes: [8, 16], each: [8, 4]");
        let complex = |it| Complex::from(f64::from(it));
        check_tiling(&gpu, [2, 33, 9, 33], complex, "lanes: [16, 16], each: [4, 4]");
    }
}

#[test]
fn vectors_and_tiny_matrices_follow_numpy_and_fuse() {
    let gpu = gpu();
    check(&gpu, &[37], &[37], to_f32);
    check(&gpu, &[2, 5, 37], &[37], to_f32);
    check(&gpu, &[37], &[2, 37, 5], to_f32);
    check(&gpu, &[20, 1], &[1, 30], to_f32);
    check(&gpu, &[50, 3, 4], &[50, 4, 2], to_f32);
    let a = Array::<f32>::zeros(&gpu, [50, 3, 3]).unwrap();
    assert_eq!(cost(&gpu, (&a + 1.0).matmul(&a) * 2.0), (1, 0));
}

#[test]
fn an_empty_depth_gives_zeros_and_an_empty_side_nothing() {
    let gpu = gpu();
    check(&gpu, &[3, 0], &[0, 4], to_f32);
    check(&gpu, &[0, 9], &[9, 4], to_f32);
    check(&gpu, &[0, 3, 9], &[9, 4], to_f32);
}

#[test]
fn batches_are_broadcast() {
    let gpu = gpu();
    for (left, right) in [
        (&[3][..], &[3][..]),
        (&[], &[3]),
        (&[3], &[]),
        (&[2, 1], &[3]),
        (&[2, 3], &[2, 1]),
        (&[2, 1, 2], &[3, 1]),
        (&[2, 1, 1, 2, 1, 1], &[2, 1, 1, 3, 1]),
    ] {
        check(&gpu, &[left, &[5, 11]].concat(), &[right, &[11, 7]].concat(), to_f32);
    }
}

fn check_views<T: Element>(gpu: &Context, to: fn(i32) -> T, in_place: bool) {
    let x = small(&[24, 24], 3);
    let a = x.map(to).upload(gpu);
    let (t, part) = (x.permute(&[1, 0]), x.pick(0, 3..20).pick(1, 1..18));
    let views = [
        (a.t(), &t, a.expr(), &x),
        (a.expr(), &x, a.t(), &t),
        (a.step_axis(0, -1), &x.step(0, -1), a.step_axis(1, -1), &x.step(1, -1)),
        (a.slice([3..20, 1..18]), &part, a.slice([3..20, 1..18]), &part),
    ];
    for (left, x, right, y) in views {
        assert_eq!(run(gpu, left.matmul(&right)), exact(x, y).map(to));
        assert!(!in_place || cost(gpu, left.matmul(&right)) == (1, 0));
    }
}

#[test]
fn views_are_read_in_place() {
    check_views(&gpu(), to_f32, true);
}

#[test]
fn a_long_depth_is_split() {
    let gpu = gpu();
    check(&gpu, &[2, 6, 5001], &[5001, 7], to_f32);
    check(&gpu, &[2, 6, 700], &[2, 700, 7], to_f32);
    let a = Array::<f32>::zeros(&gpu, [5001, 6]).unwrap();
    assert!(cost(&gpu, a.t().matmul(&a)).0 > 1);
}

/// A device that has `f16`, with its cooperative matrices if it has any. An old validation layer
/// hides those, so this then goes without it.
fn gpu_for_f16(limits: Option<fn(&mut Limits)>, checks_access: bool) -> Option<Gpu> {
    let open = |validates: bool| {
        gpu_with(|builder, quirks| {
            quirks.limits = limits;
            let builder = builder.check_access(checks_access);
            if validates { builder } else { builder.validation(false) }
        })
    };
    let (bare, validated) = (open(false), open(true));
    let has_matrices = |gpu: &Gpu| gpu.device().features.cooperative_matrix;
    let gpu = if has_matrices(&bare) && !has_matrices(&validated) { bare } else { validated };
    has::<f16>(&gpu).then_some(gpu)
}

fn has_matrix_units(gpu: &Context) -> bool {
    gpu.device().cooperative_matrices.iter().any(|it| it.m == it.n && it.n == it.k)
}

#[test]
fn f16_uses_cooperative_matrices_if_there_are_any() {
    let Some(gpu) = gpu_for_f16(None, false) else { return };
    check_views(&gpu, to_f16, false);
    check(&gpu, &[3, 37, 45], &[3, 45, 70], to_f16);
    check(&gpu, &[5, 1000], &[1000, 6], to_f16);
    let large = if has_matrix_units(&gpu) { "is_large: true" } else { "Registers" };
    check_tiling(&gpu, [64, 65, 72, 136], to_f16, large);

    // Aligned lines are read in place, whatever their length along the side, and in any order.
    let x = small(&[37, 24], 4);
    let (a, part) = (x.map(to_f16).upload(&gpu), x.pick(1, 8..21).step(0, -1));
    let view = a.slice_axis(1, 8..21).step_axis(0, -1);
    let expected = exact(&part.permute(&[1, 0]), &part).map(to_f16);
    assert_eq!(run(&gpu, view.t().matmul(&view)), expected);
    assert_eq!(cost(&gpu, view.t().matmul(&view)) == (1, 0), has_matrix_units(&gpu));
}

#[test]
fn f16_adds_in_f32_and_rounds_once_to_the_nearest() {
    let Some(gpu) = gpu_for_f16(None, false) else { return };
    // A sum in `f16` would stop at 2,048. Above that, each odd number is a tie.
    let x = Cpu::from_fn(&[16, 400], |index| match *index {
        [row, 0] => [2048, -2048, 32_768, 65_504][row % 4],
        [row, column] => i32::from(column < 10 + 25 * row),
        _ => unreachable!(),
    });
    for columns in [8, 7] {
        let y =
            Cpu::from_fn(&[400, columns], |index| i32::from(index[0] == 0 || index[0] > index[1]));
        let (a, b) = (x.map(to_f16).upload(&gpu), y.map(to_f16).upload(&gpu));
        assert_eq!(run(&gpu, a.matmul(&b)), exact(&x, &y).map(to_f16));
    }
}

#[test]
fn f16_goes_in_pieces_and_makes_no_access_out_of_bounds() {
    let limits: fn(&mut Limits) = |it| (it.binding_bytes, it.binding_alignment) = (32 << 10, 256);
    let Some(gpu) = gpu_for_f16(Some(limits), true) else { return };
    let (x, y) = (small(&[11, 424], 5), small(&[11, 77], 6));
    let (a, b) = (x.map(to_f16).upload(&gpu), y.map(to_f16).upload(&gpu));
    assert_eq!(run(&gpu, a.t().matmul(&b)), exact(&x.permute(&[1, 0]), &y).map(to_f16));

    let y = y.pad(&[[0, 0], [0, 3]], Edge::Zero);
    let (b, expected) = (y.map(to_f16).upload(&gpu), exact(&x.permute(&[1, 0]), &y.pick(1, 0..77)));
    assert_eq!(run(&gpu, a.t().matmul(b.slice_axis(1, ..77))), expected.map(to_f16));
}

#[test]
fn every_type_multiplies_and_integers_wrap() {
    fn one<T: Element + Default>(gpu: &Context, to: fn(i32) -> T, add: fn(T, T, T) -> T) {
        if has::<T>(gpu) {
            let (x, y) = (Cpu::random(&[7, 19], 4).map(to), Cpu::random(&[19, 10], 5).map(to));
            assert_eq!(run(gpu, x.upload(gpu).matmul(&y.upload(gpu))), product(&x, &y, add));
        }
    }
    let gpu = gpu();
    macro_rules! integers {
        ($($type:ty),*) => {$(
            let to = |it| (it as $type).wrapping_mul(<$type>::MAX / 5 - 2);
            one::<$type>(&gpu, to, |sum, x, y| sum.wrapping_add(x.wrapping_mul(y)));
        )*};
    }
    integers!(u8, i8, u16, i16, u32, i32, u64, i64);
    // These need all the bits of their type, and are still exact.
    one(&gpu, |it| (it * 17 + 1) as f32, |sum, x, y| sum + x * y);
    one(&gpu, |it| f64::from(it * 400_001), |sum, x, y| sum + x * y);
    one(&gpu, |it| Complex::new(it as f32, (it % 7) as f32), |sum, x, y| sum + x * y);
    one(&gpu, |it| Complex::new(f64::from(it % 7), f64::from(it)), |sum, x, y| sum + x * y);
}

#[test]
fn f32_keeps_its_last_bit_and_an_infinity_stays_in_its_row() {
    let gpu = gpu();
    let x = Cpu::from_fn(&[5, 11], |index| match index {
        [4, 10] => f32::INFINITY,
        _ => 1.0 + f32::EPSILON,
    });
    let y = Cpu::from_fn(&[11, 5], |index| f32::from(index[0] == 10));
    let expected = Cpu::from_fn(&[5, 5], |index| x.at(&[index[0], 10]));
    assert_eq!(run(&gpu, x.upload(&gpu).matmul(&y.upload(&gpu))), expected);
}

#[test]
fn a_product_past_the_largest_binding_goes_in_pieces_on_a_small_device() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| {
            (limits.binding_bytes, limits.binding_alignment) = (32 << 10, 256);
            (limits.group_invocations, limits.groups) = (16, [7, 500, 1]);
        });
        builder
    });
    check(&gpu, &[1001, 11], &[11, 13], to_f32);
    check(&gpu, &[5, 1, 45, 41], &[3, 41, 43], to_f32);
    let x = small(&[3001, 5], 6);
    let a = x.map(to_f32).upload(&gpu);
    assert_eq!(run(&gpu, a.t().matmul(&a)), exact(&x.permute(&[1, 0]), &x).map(to_f32));
    assert_eq!(gpu.activity().realigned, 0);

    let a = Array::<f32>::zeros(&gpu, [100, 100]).unwrap();
    assert_fails!(a.matmul(&a).eval(&gpu.frame()), TooLarge, "matmul.rs", "32768");
}

#[test]
fn tiles_that_cross_an_edge_make_no_access_out_of_bounds() {
    let gpu = gpu_with(|builder, _| builder.check_access(true));
    check(&gpu, &[2, 5, 601], &[2, 601, 7], to_f32);
    check(&gpu, &[9, 3], &[3, 12], to_f32);
}

#[test]
fn a_product_updates_its_own_input_and_records() {
    let (gpu, x) = (gpu(), small(&[10, 10], 7));
    let mut a = x.upload(&gpu);
    gpu.record(|frame| a.update(frame, |a| a.matmul(&a))).unwrap().replay(2).unwrap();
    assert_eq!(Cpu::of(&a), (0..2).fold(x, |it, _| exact(&it, &it)));
}

#[test]
fn shapes_that_do_not_fit_are_both_named() {
    for (left, right, why) in [
        (&[2, 3][..], &[4, 5][..], "3 columns"),
        (&[3], &[4], "4 rows"),
        (&[], &[4], "needs an axis"),
        (&[2, 3, 3], &[4, 3, 3], "batches"),
    ] {
        let product = Expr::full(left, 1).matmul(Expr::full(right, 1));
        let shapes = format!("{left:?} and {right:?}");
        assert_fails!(product.shape(), InvalidArgument, "matmul.rs", shapes, why);
    }
}

#[test]
fn random_views_multiply_in_pieces_and_take_nothing_from_their_gaps() {
    fn one<T: Element>(gpu: &Context, seed: u64, to: fn(i32) -> T, filler: T) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let batch: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(1..4)).collect();
        let most = [[40, 40, 40], [400, 24, 20], [9, 900, 9]][rng.usize(..3)];
        let [m, k, n] = most.map(|it| rng.usize(2..it).next_multiple_of([1, 8][rng.usize(..2)]));
        let [(a, x), (b, y)] = [[m, k], [k, n]].map(|matrix| {
            let shape = [&batch[..], &matrix].concat();
            let own = small(&thinned(&shape, rng), rng.u64(..));
            (Scattered::new(gpu, &own.map(to), filler, rng), own.broadcast(&shape))
        });
        if let Some(found) = run_if_it_fits(gpu, a.view(&x.shape).matmul(b.view(&y.shape))) {
            assert!(found == exact(&x, &y).map(to), "seed {seed}");
        }
    }
    let gpu = strict_gpu();
    let with_matrices = gpu_for_f16(Some(|it| it.binding_bytes = 32 << 10), true);
    for seed in 0..short_or_long(3, 60) {
        one(&gpu, 3 * seed, to_f32, f32::NAN);
        one(&gpu, 3 * seed + 1, |it| Complex::from(it as f32), f32::NAN.into());
        with_matrices.iter().for_each(|gpu| one(gpu, 3 * seed + 2, to_f16, f16::NAN));
    }
}

#[test]
fn a_depth_of_more_steps_than_lavapipe_allows_a_loop_all_counts() {
    // With so little shared memory, a step is one element deep.
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|it| (it.group_invocations, it.shared_bytes) = (4, 256));
        builder
    });
    check_tiling(&gpu, [128, 2, 66_000, 2], to_f32, "step: 1 ");
}
