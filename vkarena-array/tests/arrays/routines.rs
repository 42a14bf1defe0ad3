//! How the planner treats a node that a shipped kernel computes.

use vkarena::Frame;
use vkarena_array::prelude::*;
use vkarena_array::testing::trial;

use crate::cpu::Cpu;
use crate::{cost, gpu, run};

fn on_the_cpu(x: &Cpu<i32>) -> Cpu<i32> {
    Cpu::from_fn(&x.shape, |index| x.at(index) + (index[1] * index[1]) as i32)
}

#[test]
fn a_routine_reads_strided_views_in_place_and_writes_its_target() {
    let (gpu, x) = (gpu(), Cpu::random(&[6, 10], 1));
    let a = x.upload(&gpu);
    for (view, expected) in [
        (a.expr(), x.clone()),
        (a.t().step_axis(0, -3), x.permute(&[1, 0]).step(0, -3)),
        (a.slice([1..5, 2..9]), x.pick(0, 1..5).pick(1, 2..9)),
        (a.index_axis(1, 3).broadcast([4, 6]), x.pick(1, [3]).flat().broadcast(&[4, 6])),
        (a.step_axis(1, 2).reshape([10, 3]), x.step(1, 2).reshape(&[10, 3])),
    ] {
        assert_eq!(run(&gpu, trial(view.clone())), on_the_cpu(&expected));
        assert_eq!(cost(&gpu, trial(view).reshape([expected.data.len()])), (1, 0));
    }
}

#[test]
fn any_other_input_of_a_routine_is_stored_first() {
    let (gpu, x) = (gpu(), Cpu::random(&[6, 10], 2));
    let a = x.upload(&gpu);
    for (input, expected, bytes) in [
        ((&a * 2).t(), x.map(|it| 2 * it).permute(&[1, 0]), 240),
        (a.t().reshape([6, 10]), x.permute(&[1, 0]).reshape(&[6, 10]), 240),
        (a.step_axis(1, -1), x.step(1, -1), 240),
        (Expr::full([6, 10], 7), x.map(|_| 7), 16),
    ] {
        assert_eq!(run(&gpu, trial(input.clone())), on_the_cpu(&expected));
        assert_eq!(cost(&gpu, trial(input)), (2, bytes));
    }
}

#[test]
fn a_routine_runs_once_and_its_results_share_room() {
    let gpu = gpu();
    let a = Cpu::random(&[6, 10], 3).upload(&gpu);
    assert_eq!(cost(&gpu, trial(a.expr()) * trial(a.expr())), (2, 240));
    assert_eq!(cost(&gpu, (0..9).fold(a.expr(), |it, _| trial(it))), (9, 2 * 240));
}

#[test]
fn a_routine_reads_the_old_value_of_its_target_and_records() {
    let (gpu, x) = (gpu(), Cpu::random(&[9, 9], 4));
    let (mut a, mut b) = (x.upload(&gpu), x.upload(&gpu));
    let step = |frame: &Frame<'_>| {
        a.update(frame, |a| trial(a.t()))?;
        b.assign_slice(frame, [0..9, 0..4], trial(a.slice_axis(1, 5..)))
    };
    gpu.record(step).unwrap().replay(2).unwrap();
    let expected = (0..2).fold(x.clone(), |it, _| on_the_cpu(&it.permute(&[1, 0])));
    assert_eq!(Cpu::of(&a), expected);
    assert_eq!(Cpu::of(&b), on_the_cpu(&expected.pick(1, 5..9)).concatenate(1, &x.pick(1, 4..9)));
}
