//! Assignments and updates: every new value comes from the old ones.

use vkarena::{Error, Frame};
use vkarena_array::prelude::*;

use crate::cpu::{Cpu, wrapping_sum};
use crate::{assert_fails, gpu};

#[test]
fn an_assignment_is_broadcast_to_its_box() {
    let gpu = gpu();
    let (mut a, frame) = (Array::zeros(&gpu, [3, 4]).unwrap(), gpu.frame());
    a.assign(&frame, Expr::arange(4).reshape([1, 1, 4])).unwrap();
    a.assign_slice(&frame, [1..3, 1..3], Expr::arange(2).insert_axis(1) + 7).unwrap();
    a.assign_slice(&frame, [0..1, 3..4], -1).unwrap();
    a.assign_slice(&frame, [2..2, 0..4], 99).unwrap();
    assert_eq!(a.to_vec().unwrap(), [0, 1, 2, -1, 0, 7, 7, 3, 0, 8, 8, 3]);
}

#[test]
fn an_update_reads_old_values_through_shifts_transposes_and_reductions() {
    let (gpu, mut x) = (gpu(), Cpu::random(&[100, 100], 1));
    let mut a = x.upload(&gpu);
    a.update(&gpu.frame(), |a| a.shift(0, 1, Edge::Wrap) - a.shift(1, -1, Edge::Zero)).unwrap();
    x = x.shift(0, 1, Edge::Wrap).zip(&x.shift(1, -1, Edge::Zero), |a, b| a - b);
    a.update(&gpu.frame(), |a| a.t() - a).unwrap();
    x = x.permute(&[1, 0]).zip(&x, |a, b| a - b);
    a.update(&gpu.frame(), |a| &a - a.sum_axis(0) + a.sum_axis(1).insert_axis(1)).unwrap();
    let rows = x.reduce(1, wrapping_sum).insert_axis(1);
    x = x.zip(&x.reduce(0, wrapping_sum), |a, b| a - b).zip(&rows, |a, b| a + b);
    a.update(&gpu.frame(), |a| a.cumsum_axis(1) + a.index_axis(0, 0)).unwrap();
    assert_eq!(Cpu::of(&a), x.cumsum(1, |a, b| a + b).zip(&x.pick(0, [0]), |a, b| a + b));
}

#[test]
fn targets_of_any_types_and_shapes_trade_values() {
    let gpu = gpu();
    let frame = gpu.frame();
    let mut a = Array::upload(&gpu, [4], &[1, 2, 3, 4]).unwrap();
    let mut b = Array::upload(&gpu, [2, 2], &[0.5f32, 1.5, 2.5, 3.5]).unwrap();
    let mut c = Expr::full([4], 9u32).eval(&frame).unwrap();
    let mut d = Expr::from(10).to_array(&frame).unwrap();
    let mut e = Array::<f32>::zeros(&gpu, [0]).unwrap();
    let mut f = Array::upload(&gpu, [1], &[Complex::new(1.0f32, 2.0)]).unwrap();
    update(&frame, (&mut a, &mut b, &mut c, &mut d, &mut e, &mut f), |(a, b, c, d, e, f)| {
        let from_b = (b * 2.0).reshape([4]).convert::<i32>() + c.convert();
        (from_b, (&a + d).reshape([2, 2]).convert(), a.convert(), a.sum(), e + 1.0, f)
    })
    .unwrap();
    assert_eq!(a.to_vec().unwrap(), [10, 12, 14, 16]);
    assert_eq!(b.to_vec().unwrap(), [11.0, 12.0, 13.0, 14.0]);
    assert_eq!(c.to_vec().unwrap(), [1, 2, 3, 4]);
    assert_eq!((d.item().unwrap(), f.item().unwrap()), (10, Complex::new(1.0, 2.0)));
}

#[test]
fn a_step_that_fails_changes_nothing() {
    let gpu = gpu();
    let mut a = Array::upload(&gpu, [2], &[1, 2]).unwrap();
    let result = try_update(&gpu.frame(), (&mut a,), |_| Err(Error::invalid_argument("no luck")));
    assert_fails!(result, InvalidArgument, "no luck");
    try_update(&gpu.frame(), (&mut a,), |(a,)| Ok((&a * a.shape()?[0] as i32,))).unwrap();
    assert_eq!(a.to_vec().unwrap(), [2, 4]);
}

#[test]
fn old_values_cannot_run_inside_the_step_or_after_it() {
    let gpu = gpu();
    let frame = gpu.frame();
    let [mut a, mut b] = [(); 2].map(|()| Array::upload(&gpu, [2], &[1, 2]).unwrap());
    let mut kept = None;
    a.update(&frame, |old| {
        assert_fails!((&old + 1).eval(&frame), InvalidArgument, "`eval` at", "another `update`");
        assert_fails!(b.update(&frame, |b| b + &old), InvalidArgument, "another `update`");
        assert!(old.explain(&gpu).is_ok());
        kept.insert(old).clone() * 3
    })
    .unwrap();
    assert_fails!(b.assign(&frame, kept.unwrap()), InvalidArgument, "another `update`");
    assert_eq!((a.to_vec().unwrap(), b.to_vec().unwrap()), (vec![3, 6], vec![1, 2]));
}

#[test]
fn everything_records_at_its_first_use() {
    let (gpu, mut x) = (gpu(), Cpu::random(&[50, 3], 2));
    let mut a = x.upload(&gpu);
    let step = |frame: &Frame<'_>| {
        let totals = a.sum_by(Expr::arange(50) % 2, 2).eval(frame)?;
        a.update(frame, |a| (a.shift(0, 1, Edge::Wrap) + totals.index_axis(0, 1)) % 1000)
    };
    let graph = gpu.record(step).unwrap();
    assert_eq!(Cpu::of(&a), x);
    graph.replay(3).unwrap();
    for _ in 0..3 {
        let odd_rows = x.pick(0, (1..50).step_by(2)).reduce(0, wrapping_sum);
        x = x.shift(0, 1, Edge::Wrap).zip(&odd_rows, |a, b| (a + b) % 1000);
    }
    assert_eq!(Cpu::of(&a), x);
}

#[test]
fn threads_share_an_expression() {
    let gpu = gpu();
    let (a, gpu) = (Array::upload(&gpu, [3], &[1, 2, 3]).unwrap(), &*gpu);
    let square = &(&a * &a);
    std::thread::scope(|scope| {
        for i in 0..4 {
            scope
                .spawn(move || assert_eq!(crate::run(gpu, square + i).data, [1 + i, 4 + i, 9 + i]));
        }
    });
}
