//! How the planner treats a node that a shipped kernel computes, with a sparse product as that node.

use vkarena::{Context, Frame};
use vkarena_array::prelude::*;

use crate::cpu::Cpu;
use crate::{cost, gpu, run};

const ROWS: usize = 6;

/// The matrix that adds twice the next row to each row, and twice the first to the last.
fn mixer(gpu: &Context) -> Csr<i32> {
    let rows = ROWS as u32;
    let starts: Vec<_> = (0..=rows).map(|row| 2 * row).collect();
    let columns: Vec<_> = (0..rows).flat_map(|row| [row, (row + 1) % rows]).collect();
    Csr::upload(gpu, [ROWS; 2], &starts, &columns, &[1, 2].repeat(ROWS)).unwrap()
}

fn on_the_cpu(x: &Cpu<i32>) -> Cpu<i32> {
    Cpu::from_fn(&x.shape, |index| x.at(index) + 2 * x.at(&[(index[0] + 1) % ROWS, index[1]]))
}

#[test]
fn a_routine_reads_strided_views_in_place_and_writes_its_target() {
    let (gpu, x) = (gpu(), Cpu::random(&[6, 10], 1));
    let (a, mixer) = (x.upload(&gpu), mixer(&gpu));
    for (view, expected) in [
        (a.expr(), x.clone()),
        (a.step_axis(0, -1).step_axis(1, -3), x.step(0, -1).step(1, -3)),
        (a.slice([1..5, 2..8]).t(), x.pick(0, 1..5).pick(1, 2..8).permute(&[1, 0])),
        (a.index_axis(1, 3).broadcast([6, 6]), x.pick(1, [3]).flat().broadcast(&[6, 6])),
        (a.step_axis(1, 2).reshape([5, 6]).t(), x.step(1, 2).reshape(&[5, 6]).permute(&[1, 0])),
    ] {
        assert_eq!(run(&gpu, mixer.matmul(view.clone())), on_the_cpu(&expected));
        assert_eq!(cost(&gpu, mixer.matmul(view).reshape([expected.data.len()])), (1, 0));
    }
}

#[test]
fn any_other_input_of_a_routine_is_stored_first() {
    let (gpu, x) = (gpu(), Cpu::random(&[6, 10], 2));
    let (a, mixer) = (x.upload(&gpu), mixer(&gpu));
    for (input, expected, bytes) in [
        ((&a * 2).step_axis(1, -1), x.map(|it| 2 * it).step(1, -1), 240),
        (a.t().reshape([6, 10]), x.permute(&[1, 0]).reshape(&[6, 10]), 240),
        (Expr::full([6, 10], 7), x.map(|_| 7), 16),
    ] {
        assert_eq!(run(&gpu, mixer.matmul(input.clone())), on_the_cpu(&expected));
        assert_eq!(cost(&gpu, mixer.matmul(input)), (2, bytes));
    }
}

#[test]
fn a_routine_runs_once_and_its_results_share_room() {
    let gpu = gpu();
    let (a, mixer) = (Cpu::random(&[6, 10], 3).upload(&gpu), mixer(&gpu));
    assert_eq!(cost(&gpu, mixer.matmul(&a) * mixer.matmul(&a)), (2, 240));
    assert_eq!(cost(&gpu, (0..9).fold(a.expr(), |it, _| mixer.matmul(it))), (9, 2 * 240));
}

#[test]
fn a_routine_reads_the_old_value_of_its_target_and_records() {
    let (gpu, x) = (gpu(), Cpu::random(&[6, 6], 4));
    let (mut a, mut b, mixer) = (x.upload(&gpu), x.upload(&gpu), mixer(&gpu));
    let step = |frame: &Frame<'_>| {
        a.update(frame, |a| mixer.matmul(a.t()))?;
        b.assign_slice(frame, [0..6, 0..4], mixer.matmul(a.slice_axis(1, 2..)))
    };
    gpu.record(step).unwrap().replay(2).unwrap();
    let expected = (0..2).fold(x.clone(), |it, _| on_the_cpu(&it.permute(&[1, 0])));
    assert_eq!(Cpu::of(&a), expected);
    assert_eq!(Cpu::of(&b), on_the_cpu(&expected.pick(1, 2..6)).concatenate(1, &x.pick(1, 4..6)));
}
