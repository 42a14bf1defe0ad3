//! Seeded random updates against the reference: with fusion on and off, at once and recorded, and
//! with low limits. The arithmetic is exact, so the results must be equal.

use fastrand::Rng;
use vkarena::half::f16;
use vkarena::{Context, Error, Frame, Result};
use vkarena_array::Element;
use vkarena_array::prelude::*;
use vkarena_array::testing::set_fusion;

use crate::cpu::{Cpu, locate, wrapping_sum};
use crate::support::short_or_long;
use crate::{gpu, gpu_with, lower_limits, poor_gpu, poor_gpu_with};

const EDGES: [Edge; 4] = [Edge::Zero, Edge::Clamp, Edge::Wrap, Edge::Mirror];
const MOST_ELEMENTS: usize = 6000;

/// One value, as an expression and as the reference has it.
type Pair<'a> = (Expr<'a, i32>, Cpu<i32>);

fn random_shape(rng: &mut Rng) -> Vec<usize> {
    let lengths = [1, 2, 2, 3, 4, 4, 5, 8, 9, 12, 16, 20, 33, 64, 300, 1000];
    loop {
        let shape: Vec<_> = (0..rng.usize(1..=4)).map(|_| rng.choice(lengths).unwrap()).collect();
        if shape.iter().product::<usize>() <= MOST_ELEMENTS / 2 {
            return shape;
        }
    }
}

/// Gives any value a shape, by repeating it or cutting it short.
fn force<'a>((expr, cpu): &Pair<'a>, shape: &[usize]) -> Pair<'a> {
    if cpu.shape.len() <= shape.len() && crate::cpu::broadcast(shape, &cpu.shape) == shape {
        let fits = cpu.shape.iter().rev().zip(shape.iter().rev()).all(|(a, b)| a == b || *a == 1);
        if fits {
            return (expr.broadcast(shape), cpu.broadcast(shape));
        }
    }
    let (old, new) = (cpu.data.len(), shape.iter().product::<usize>());
    let (widths, edge) =
        ([[0, new.saturating_sub(old)]], if old == 0 { Edge::Zero } else { Edge::Wrap });
    let expr = expr.reshape([old]).pad(widths, edge).slice_axis(0, ..new).reshape(shape);
    (expr, cpu.flat().pad(&widths, edge).pick(0, 0..new).reshape(shape))
}

/// Indices up to a little past `len`.
fn indices<'a>(from: &Pair<'a>, shape: &[usize], len: usize) -> (Expr<'a, u32>, Cpu<u32>) {
    let ((expr, cpu), end) = (force(from, shape), len as u32 + 1);
    (expr.convert::<u32>() % end, cpu.map(|it| it as u32 % end))
}

fn elementwise<'a>(rng: &mut Rng, (a, x): &Pair<'a>, other: &Pair<'a>) -> Pair<'a> {
    let mut shape = x.shape.clone();
    shape.iter_mut().filter(|_| rng.u8(..5) == 0).for_each(|len| *len = 1);
    let ((b, y), number) = (force(other, &shape), rng.i32(-9..=9));
    match rng.u8(..8) {
        0 => (a + b, x.zip(&y, i32::wrapping_add)),
        1 => (a - b, x.zip(&y, i32::wrapping_sub)),
        2 => (a * b, x.zip(&y, i32::wrapping_mul)),
        3 => (a ^ b, x.zip(&y, |x, y| x ^ y)),
        4 => (a.maximum(b), x.zip(&y, i32::max)),
        5 => (
            a.less(&b).select(a * number, -b),
            x.zip(&y, |x, y| if x < y { x.wrapping_mul(number) } else { y.wrapping_neg() }),
        ),
        6 => {
            let z = (a % 100).convert::<f32>().complex((b % 100).convert());
            ((&z * &z).im().convert(), x.zip(&y, |x, y| 2 * (x % 100) * (y % 100)))
        }
        _ => (number * a + 1, x.map(|x| x.wrapping_mul(number).wrapping_add(1))),
    }
}

fn view<'a>(rng: &mut Rng, (a, x): &Pair<'a>, other: &Pair<'a>) -> Pair<'a> {
    let (axis, edge) = (rng.usize(..x.shape.len()), rng.choice(EDGES).unwrap());
    let len = x.shape[axis];
    match rng.u8(..10) {
        0 | 1 => {
            let mut axes: Vec<_> = (0..x.shape.len()).collect();
            rng.shuffle(&mut axes);
            (a.permute(&axes), x.permute(&axes))
        }
        2 => {
            let count = x.data.len();
            let side = rng
                .choice((1..=count.max(1)).filter(|it| count % it == 0).collect::<Vec<_>>())
                .unwrap();
            (a.reshape([count / side, side]), x.reshape(&[count / side, side]))
        }
        3 => {
            let start = rng.usize(..=len / 2);
            let range = start..rng.usize(start..=len).max(rng.usize(start..=len));
            (a.slice_axis(axis, range.clone()), x.pick(axis, range))
        }
        4 => {
            let step = rng.choice([-3, -1, -1, 2]).unwrap();
            (a.step_axis(axis, step), x.step(axis, step))
        }
        5 => {
            let by = rng.choice([-41, -4, -1, -1, 1, 1, 2, 8]).unwrap();
            (a.shift(axis, by, edge), x.shift(axis, by, edge))
        }
        6 => {
            let widths: Vec<_> =
                (0..=axis).map(|_| [(); 2].map(|()| rng.choice([0, 0, 1, 4]).unwrap())).collect();
            let edge = if x.data.is_empty() { Edge::Zero } else { edge };
            (a.pad(&widths, edge), x.pad(&widths, edge))
        }
        7 => {
            let (b, y) = force(other, &x.shape);
            match rng.bool() || x.shape.len() > 5 {
                true => (Expr::concatenate(axis, [a.clone(), b]), x.concatenate(axis, &y)),
                false => (
                    Expr::stack(axis + 1, [a.clone(), b]),
                    x.insert_axis(axis + 1).concatenate(axis + 1, &y.insert_axis(axis + 1)),
                ),
            }
        }
        8 => {
            let (i, chosen) = indices(other, &[rng.usize(1..=len + 1)], len);
            (a.take_axis(axis, i), x.take(axis, &chosen))
        }
        _ => {
            let (i, chosen) = indices(other, &x.shape, len);
            (a.take_along_axis(axis, i), x.take_along(axis, &chosen))
        }
    }
}

fn reduction<'a>(rng: &mut Rng, (a, x): &Pair<'a>, other: &Pair<'a>) -> Pair<'a> {
    let axis = if rng.bool() { x.shape.len() - 1 } else { rng.usize(..x.shape.len()) };
    let (b, y) = match rng.u8(..7) {
        0 => return (a.cumsum_axis(axis), x.cumsum(axis, i32::wrapping_add)),
        1 => {
            let groups = rng.usize(1..12);
            let (labels, chosen) = indices(other, &x.shape[..1], groups);
            return (a.sum_by(labels, groups), x.sum_by(&chosen.data, groups, i32::wrapping_add));
        }
        2 => return (a.sum().reshape([1]), x.flat().reduce(0, wrapping_sum).flat()),
        3 if x.shape[axis] > 0 => {
            (a.argmax_axis(axis).convert(), x.reduce(axis, |it| locate(&it, true) as i32))
        }
        4 => (a.min_axis(axis), x.reduce(axis, |it| it.into_iter().min().unwrap_or(i32::MAX))),
        _ => (a.sum_axis(axis), x.reduce(axis, wrapping_sum)),
    };
    match rng.bool() || y.shape.is_empty() {
        true => (a - b.insert_axis(axis), x.zip(&y.insert_axis(axis), i32::wrapping_sub)),
        false => (b, y),
    }
}

/// Grows a graph from `pool`, and returns new values for its first two entries.
fn grow<'a>(rng: &mut Rng, mut pool: Vec<Pair<'a>>) -> [Pair<'a>; 2] {
    for _ in 0..rng.usize(2..12) {
        let recent = pool.len() - 1 - rng.usize(..pool.len()).min(rng.usize(..3));
        let (a, b) = (&pool[recent], &pool[rng.usize(..pool.len())]);
        let new = [elementwise, elementwise, view, view, view, reduction, reduction]
            [rng.usize(..7)](rng, a, b);
        if new.1.data.len() <= MOST_ELEMENTS {
            pool.push(new);
        }
    }
    [0, 1].map(|target| {
        let (old, before) = &pool[target];
        let (new, after) = force(&pool[pool.len() - 1 - target * rng.usize(..3)], &before.shape);
        if rng.bool() { (new, after) } else { (old + new, before.zip(&after, i32::wrapping_add)) }
    })
}

/// Runs one random update. The second target and the input take turns with the sizes of element,
/// which decide how a kernel lays out its vectors.
fn check(gpu: &Context, seed: u64, recorded: bool) -> Result<()> {
    let features = &gpu.device().features;
    match seed % 7 {
        1 if features.i8 => check_with(gpu, seed, recorded, |it| it as i8, |it| it.convert()),
        2 if features.f16 => {
            check_with(gpu, seed, recorded, |it| f16::from_f32(it as f32), |it| it.convert())
        }
        5 if features.i16 => check_with(gpu, seed, recorded, |it| it as i16, |it| it.convert()),
        3 if features.f64 => check_with(gpu, seed, recorded, f64::from, |it| it.convert()),
        4 => check_with(
            gpu,
            seed,
            recorded,
            |it| Complex::from(it as f32),
            |it| (it.re() + it.im()).convert(),
        ),
        _ => check_with(gpu, seed, recorded, |it| it, |it| it),
    }
}

/// `store` and `load` convert a small number to `T` and back. If the update fails, this checks that
/// the targets are as they were.
fn check_with<T: Element>(
    gpu: &Context,
    seed: u64,
    recorded: bool,
    store: fn(i32) -> T,
    load: fn(Expr<'_, T>) -> Expr<'_, i32>,
) -> Result<()> {
    let mut rng = Rng::with_seed(seed);
    let first = random_shape(&mut rng);
    let shapes = [0, 1, 2]
        .map(|i| if i == 0 || rng.bool() { first.clone() } else { random_shape(&mut rng) });
    let mut expected = shapes.map(|shape| Cpu::random(&shape, rng.u64(..)));
    let mut a = expected[0].upload(gpu);
    let [mut b, c] = [1, 2].map(|i| expected[i].map(store).upload(gpu));

    let mut new = None;
    let mut step = |frame: &Frame<'_>| {
        update(frame, (&mut a, &mut b), |(a, b)| {
            let pool = [a, load(b), load(c.expr())].into_iter().zip(expected.clone()).collect();
            let [(a, x), (b, y)] = grow(&mut rng, pool);
            new = Some([x, y.map(|it| it % 127)]);
            (a, (b % 127).convert())
        })
    };
    let result =
        if recorded { gpu.record(step).and_then(|it| it.replay(1)) } else { step(&gpu.frame()) };
    if result.is_ok() {
        expected[..2].clone_from_slice(&new.unwrap());
    }
    let is_right = Cpu::of(&a) == expected[0]
        && [&b, &c].map(Cpu::of) == [1, 2].map(|i| expected[i].map(store));
    assert!(is_right, "seed {seed} gave other values, after {result:?}");
    result
}

/// Each test has seeds of its own, since new kernels are what finds faults.
fn seeds(test: u64, short: u64) -> std::ops::Range<u64> {
    1000 * test..1000 * test + short_or_long(short, 500)
}

#[test]
fn fused_expressions_match_the_reference() {
    let gpu = gpu();
    seeds(0, 30).for_each(|seed| check(&gpu, seed, seed % 3 == 0).unwrap());
}

#[test]
fn unfused_expressions_match_the_reference() {
    let gpu = gpu();
    set_fusion(false);
    seeds(0, 8).for_each(|seed| check(&gpu, seed, seed % 2 == 0).unwrap());
    set_fusion(true);
}

#[test]
fn no_kernel_leaves_its_arrays_in_the_checked_mode() {
    let gpu = gpu_with(|builder, _| builder.check_access(true));
    seeds(3, 6).for_each(|seed| check(&gpu, seed, false).unwrap());
}

#[test]
fn expressions_match_the_reference_with_low_limits() {
    let gpu = poor_gpu();
    seeds(1, 20).for_each(|seed| check(&gpu, seed, seed % 3 == 0).unwrap());
}

#[test]
fn expressions_past_the_largest_binding_match_the_reference_or_change_nothing() {
    let gpu = poor_gpu_with(|limits| {
        lower_limits(limits);
        (limits.binding_bytes, limits.kernel_buffers) = (4096, 8);
    });
    let is_done = |&seed: &u64| match check(&gpu, seed, seed % 3 == 0) {
        Ok(()) => true,
        Err(Error::TooLarge { .. }) => false,
        Err(error) => panic!("seed {seed}: {error}"),
    };
    let all = seeds(2, 12);
    assert!(2 * all.clone().filter(is_done).count() >= all.count());
}
