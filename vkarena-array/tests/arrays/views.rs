//! Each view against the reference. None of them takes a temporary.

use vkarena::Context;
use vkarena::half::f16;
use vkarena_array::Element;
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::{cost, gpu, has, run};

#[track_caller]
fn check<T: Element>(gpu: &Context, expr: Expr<'_, T>, expected: Cpu<T>) {
    assert_eq!(expr.shape().unwrap(), expected.shape);
    assert_eq!(run(gpu, &expr), expected);
    assert_eq!(cost(gpu, expr), (usize::from(!expected.data.is_empty()), 0));
}

#[test]
fn shapes_change_as_in_numpy() {
    let (gpu, x) = (gpu(), Cpu::random(&[3, 5, 8], 1));
    let a = x.upload(&gpu);
    check(&gpu, a.t().reshape([10, 12]), x.permute(&[0, 2, 1]).reshape(&[10, 12]));
    check(&gpu, a.permute([2, 0, 1]), x.permute(&[2, 0, 1]));
    check(
        &gpu,
        a.insert_axis(-2).broadcast([2, 3, 5, 4, 8]),
        x.insert_axis(2).broadcast(&[2, 3, 5, 4, 8]),
    );
    check(&gpu, a.index_axis(-2, 4).index_axis(0usize, 1).t(), x.pick(1, [4]).pick(0, [1]).flat());
    check(
        &gpu,
        a.slice([1..3, 2..5]).slice_axis(2isize, 1..=6),
        x.pick(0, 1..3).pick(1, 2..5).pick(2, 1..7),
    );
    check(
        &gpu,
        a.step_axis(2, -3).step_axis(1, 2).step_axis(0, isize::MIN),
        x.step(2, -3).step(1, 2).pick(0, [2]),
    );
    check(
        &gpu,
        Expr::full([2, 3], 7) + Expr::arange(3),
        Cpu::from_fn(&[2, 3], |it| 7 + it[1] as i32),
    );
    check(&gpu, Expr::from_slice([], &a.view(7..8).unwrap()), x.flat().pick(0, [7]).reshape(&[]));
}

#[test]
fn eight_axes_work() {
    let (gpu, x) = (gpu(), Cpu::random(&[2, 3, 2, 1, 2, 5, 2, 3], 2));
    let axes = [7, 5, 0, 3, 6, 1, 4, 2];
    check(&gpu, x.upload(&gpu).permute(axes), x.permute(&axes));
}

#[test]
fn every_edge_shifts_and_pads() {
    let (gpu, x) = (gpu(), Cpu::random(&[5, 12], 3));
    let a = x.upload(&gpu);
    for edge in [Edge::Zero, Edge::Clamp, Edge::Wrap, Edge::Mirror] {
        let shifts = [(0, 1), (1, -1), (1, 4), (1, 29), (0, isize::MIN), (0, isize::MAX)];
        let sum = shifts
            .iter()
            .map(|&(axis, by)| a.shift(axis, by, edge))
            .fold(a.expr(), |sum, it| sum * 7 + it);
        let add = |sum: Cpu<i32>, &(axis, by): &_| {
            sum.zip(&x.shift(axis, by, edge), |sum, it| sum * 7 + it)
        };
        check(&gpu, sum, shifts.iter().fold(x.clone(), add));
        check(&gpu, a.pad([[13, 2], [4, 27]], edge), x.pad(&[[13, 2], [4, 27]], edge));
    }
}

#[test]
fn edges_are_as_their_documentation_draws_them() {
    let gpu = gpu();
    let padded = [Edge::Zero, Edge::Clamp, Edge::Wrap, Edge::Mirror]
        .map(|it| (Expr::arange(4) + 1).pad([[2, 2]], it));
    let expected = [
        [0, 0, 1, 2, 3, 4, 0, 0],
        [1, 1, 1, 2, 3, 4, 4, 4],
        [3, 4, 1, 2, 3, 4, 1, 2],
        [2, 1, 1, 2, 3, 4, 4, 3],
    ];
    assert_eq!(run::<i32>(&gpu, Expr::stack(0, padded)).data, expected.concat());
}

#[test]
fn arrays_join_along_any_axis() {
    let (gpu, x, y) = (gpu(), Cpu::random(&[3, 8], 4), Cpu::random(&[3, 8], 5));
    let (a, b) = (x.upload(&gpu), y.upload(&gpu));
    let parts = [a.expr(), b.slice_axis(1, ..0), b.slice_axis(1, ..3), b.expr()];
    check(
        &gpu,
        Expr::concatenate(-1, parts),
        x.concatenate(1, &y.pick(1, 0..3)).concatenate(1, &y),
    );
    check(&gpu, Expr::concatenate(0, [a.expr(), b.expr()]), x.concatenate(0, &y));
    check(
        &gpu,
        Expr::stack(-1, [a.expr(), b.expr()]),
        x.insert_axis(2).concatenate(2, &y.insert_axis(2)),
    );
}

#[test]
fn an_index_out_of_range_takes_zero() {
    let (gpu, x) = (gpu(), Cpu::random(&[3, 5, 4], 6));
    let chosen = Cpu { shape: vec![2, 3], data: vec![4, 0, 5, u32::MAX, 2, 2] };
    let (a, indices) = (x.upload(&gpu), chosen.upload(&gpu));
    check(&gpu, a.take_axis(1, &indices), x.take(1, &chosen));
    check(&gpu, a.take_axis(0, 2), x.pick(0, [2]).reshape(&[5, 4]));
    check(
        &gpu,
        a.take_along_axis(1, indices.reshape([3, 2, 1])),
        x.take_along(1, &chosen.reshape(&[3, 2, 1])),
    );
}

#[test]
fn empty_arrays_go_through_every_view() {
    let (gpu, x) = (gpu(), Cpu::random(&[3, 0], 7));
    let a = x.upload(&gpu);
    check(
        &gpu,
        (a.t().shift(0, 1, Edge::Wrap).step_axis(0, -1) + 1).reshape([0, 9]),
        x.reshape(&[0, 9]),
    );
    check(&gpu, a.pad([[1, 0], [1, 1]], Edge::Zero), Cpu::from_fn(&[4, 2], |_| 0));
    check(&gpu, a.take_axis(1, Expr::arange(2)), Cpu::from_fn(&[3, 2], |_| 0));
    check(&gpu, Expr::concatenate(1, [a.expr(), a.expr()]), x);
}

fn transposes<T: Element>(gpu: &Context, shapes: &[[usize; 2]], from: fn(i32) -> T) {
    for shape in shapes.iter().filter(|_| has::<T>(gpu)) {
        let x = Cpu::random(shape, 8).map(from);
        check(gpu, x.upload(gpu).t(), x.permute(&[1, 0]));
    }
}

#[test]
fn tiles_transpose_every_size_of_element() {
    let gpu = gpu();
    transposes(&gpu, &[[68, 132], [67, 20], [33, 35]], |it| it);
    transposes(&gpu, &[[68, 20], [19, 21]], |it| it as i8);
    transposes(&gpu, &[[68, 20]], |it| f16::from_f32(it as f32));
    transposes(&gpu, &[[34, 20]], |it| Complex::new(it as f32, 0.5));
    transposes(&gpu, &[[17, 20]], |it| Complex::new(0.5, f64::from(it)));
}

#[test]
fn arrays_may_lie_anywhere_in_a_buffer() {
    let gpu = gpu();
    let mut buffer = gpu.upload(&Vec::from_iter(0..20)).unwrap();
    let (from, to) = buffer.split_at_mut(9).unwrap();
    let (from, to) = (from.view(1..).unwrap(), to.into_view(..8).unwrap());
    let (from, mut to) = (Array::new([2, 4], &*from).unwrap(), Array::new([2, 4], to).unwrap());
    to.update(&gpu.frame(), |to| to + &from * 100).unwrap();
    let expected = (0..20).map(|i| if (9..17).contains(&i) { i + (i - 8) * 100 } else { i });
    assert_eq!(buffer.to_vec().unwrap(), Vec::from_iter(expected));
}
