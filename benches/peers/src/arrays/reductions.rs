//! Work on the rows and columns of a large matrix. Each result goes to a temporary of the frame.

use super::{element, noise, noise_at, some_of};
use crate::job::{Job, Sampler};
use crate::row::Row;
use anyhow::{Result, ensure};
use vkarena::Context;
use vkarena_array::{Element, prelude::*};

/// Times `work` on a matrix of noise. `is_right` judges the element of the result at a position.
fn job<T: Element>(
    gpu: &Context,
    row: &Row,
    shape: [usize; 2],
    work: impl Fn(&Array<f32>) -> Expr<'_, T> + Copy + 'static,
    is_right: impl Fn(usize, T) -> bool + 'static,
) -> Result<Sampler> {
    let issue = move |gpu: &Context, x: &mut Array<f32>, passes| {
        Ok((0..passes).try_for_each(|_| work(x).eval(&gpu.frame()).map(drop))?)
    };
    // As for the peers, one pass off the clock wakes this process's context on the device.
    Ok(Job::new(gpu, row, noise(gpu, &shape, 0)?, issue)
        .reset(move |gpu, x| issue(gpu, x, 1))
        .check(move |gpu, x| {
            let frame = gpu.frame();
            let result = work(x).eval(&frame)?;
            some_of(result.len()).try_for_each(|i| {
                let found = element(&result, i)?;
                ensure!(is_right(i, found), "element {i} is not {found:?}");
                Ok(())
            })
        }))
}

fn is_close(found: f32, expected: f64) -> bool {
    (f64::from(found) / expected - 1.0).abs() < 1e-5
}

/// The row's name ends in its shape and its axis.
pub fn along_an_axis(gpu: &Context, row: &Row) -> Result<Sampler> {
    let [rows, columns] = match row.id {
        id if id.contains("tall") => [row.len / 3, 3],
        id if id.contains("wide") => [3, row.len / 3],
        _ => [row.len.isqrt(); 2],
    };
    let (shape, axis) = ([rows, columns], usize::from(row.id.ends_with('1')));
    let line = move |i: usize| {
        (0..shape[axis])
            .map(move |k| noise_at(if axis == 0 { k * columns + i } else { i * columns + k }, 0))
    };
    if row.id.contains("sum") {
        let is_right = move |i, found| is_close(found, line(i).map(f64::from).sum());
        return job(gpu, row, shape, move |x| x.sum_axis(axis), is_right);
    }
    let least = move |i| (0..).zip(line(i)).min_by(|a, b| a.1.total_cmp(&b.1)).map(|it| it.0);
    job(gpu, row, shape, move |x| x.argmin_axis(axis), move |i, found| Some(found) == least(i))
}

pub fn softmax(gpu: &Context, row: &Row) -> Result<Sampler> {
    const COLUMNS: usize = 1024;
    fn work(x: &Array<f32>) -> Expr<'_, f32> {
        let e = (x - x.max_axis(1).insert_axis(1)).exp();
        &e / e.sum_axis(1).insert_axis(1)
    }
    let exp = |i| f64::from(noise_at(i, 0)).exp();
    let total = move |i| (0..COLUMNS).map(|k| exp(i / COLUMNS * COLUMNS + k)).sum::<f64>();
    job(gpu, row, [row.len / COLUMNS, COLUMNS], work, move |i, found| {
        is_close(found, exp(i) / total(i))
    })
}

pub fn transpose(gpu: &Context, row: &Row) -> Result<Sampler> {
    let side = row.len.isqrt();
    job(
        gpu,
        row,
        [side; 2],
        |x| x.t(),
        move |i, found| found == noise_at(i % side * side + i / side, 0),
    )
}
