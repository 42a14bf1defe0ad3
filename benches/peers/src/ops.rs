//! The rows for `vkarena::ops`, and vkarena's side of them. `cuda_peers.py` has the other side.

use crate::job::{Job, Sampler};
use crate::ours::bandwidth::tiled;
use crate::problem::{BLOCK, SCALE, check_axpy};
use crate::row::Target::{Figure, Peer};
use crate::row::{Row, Unit, Work};
use crate::table::Sizes;
use anyhow::{Result, ensure};
use vkarena::{Context, Frame, Slice, ViewMut, ops};

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, unit, targets| {
        let (len, repeat) = (sizes.large, sizes.passes);
        Row { id, title, work: Work::Op, len, repeat, unit, targets }
    };
    let near_torch = || vec![Peer("PyTorch", 0.97)];
    vec![
        row("ops-axpy", "axpy of f32", Unit::Bandwidth(12), near_torch()),
        row("ops-sum", "Sum of f32", Unit::Bandwidth(4), near_torch()),
        row("ops-dot", "Dot product of f32", Unit::Bandwidth(8), near_torch()),
        row(
            "ops-scan",
            "Inclusive scan of f32",
            Unit::Bandwidth(8),
            vec![Peer("PyTorch", 1.0), Peer("CuPy", 2.0)],
        ),
        // One sort a sample, in place: the keys are put back in `reset`, which is not timed.
        Row {
            len: sizes.large / 4,
            repeat: 1,
            ..row("ops-sort", "Sort of random u32", Unit::Gigakeys, vec![Peer("CuPy", 0.7)])
        },
        Row {
            len: 1000,
            repeat: sizes.trips,
            ..row("ops-item", "Sum of 1,000 f32, then item", Unit::Micros, vec![Figure(35.0)])
        },
    ]
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    Ok(Some(match row.id {
        "ops-axpy" => axpy(gpu, row)?,
        "ops-sum" => reduction(gpu, row, |frame, x, _| ops::sum(frame, x), |x| x)?,
        "ops-dot" => reduction(gpu, row, ops::dot, |x| x * x)?,
        "ops-scan" => scan(gpu, row)?,
        "ops-sort" => sort(gpu, row)?,
        "ops-item" => item(gpu, row)?,
        _ => return Ok(None),
    }))
}

fn axpy(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (len, passes) = (row.len, row.repeat);
    Ok(Job::new(gpu, row, (tiled(gpu, len)?, gpu.alloc(len)?), |gpu, (x, y), passes| {
        Ok((0..passes).try_for_each(|_| ops::axpy(&gpu.frame(), SCALE, x, y))?)
    })
    .reset(|gpu, (x, y)| Ok(gpu.frame().copy(x, y)?))
    .check(move |_, (_, y)| check_axpy(&y.view(len - BLOCK.len()..)?.to_vec()?, passes)))
}

type Reduce =
    for<'f> fn(&'f Frame<'_>, &Slice<f32>, &Slice<f32>) -> vkarena::Result<ViewMut<'f, f32>>;

/// `term` is what an element adds to the result.
fn reduction(gpu: &Context, row: &Row, reduce: Reduce, term: fn(f64) -> f64) -> Result<Sampler> {
    let expected = total(row.len, term);
    let state = (tiled(gpu, row.len)?, tiled(gpu, row.len)?);
    Ok(Job::new(gpu, row, state, move |gpu, (x, y), passes| {
        Ok((0..passes).try_for_each(|_| reduce(&gpu.frame(), x, y).map(drop))?)
    })
    .check(move |gpu, (x, y)| check_close(reduce(&gpu.frame(), x, y)?.item()?, expected)))
}

fn scan(gpu: &Context, row: &Row) -> Result<Sampler> {
    let start = row.len - BLOCK.len();
    Ok(Job::new(gpu, row, (tiled(gpu, row.len)?, gpu.zeros(row.len)?), |gpu, (x, y), passes| {
        Ok((0..passes).try_for_each(|_| ops::inclusive_scan(&gpu.frame(), x, y))?)
    })
    .check(move |_, (_, y)| {
        let mut expected = total(start, |x| x);
        y.view(start..)?.to_vec()?.into_iter().zip(&*BLOCK).try_for_each(|(found, &x)| {
            expected += f64::from(x);
            check_close(found, expected)
        })
    }))
}

fn sort(gpu: &Context, row: &Row) -> Result<Sampler> {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut keys: Vec<u32> = (0..row.len).map(|_| rng.u32(..)).collect();
    let state = (gpu.upload(&keys)?, gpu.alloc(row.len)?);
    keys.sort_unstable();
    Ok(Job::new(gpu, row, state, |gpu, (_, sorted), _| Ok(ops::sort(&gpu.frame(), sorted)?))
        .reset(|gpu, (unsorted, sorted)| Ok(gpu.frame().copy(unsorted, sorted)?))
        .check(move |_, (_, sorted)| {
            ensure!(sorted.to_vec()? == keys, "the keys are not in the CPU's order");
            Ok(())
        }))
}

fn item(gpu: &Context, row: &Row) -> Result<Sampler> {
    let expected = total(row.len, |x| x);
    Ok(Job::new(gpu, row, (tiled(gpu, row.len)?, 0.0), |gpu, (x, sum), trips| {
        for _ in 0..trips {
            *sum = ops::sum(&gpu.frame(), x)?.item()?;
        }
        Ok(())
    })
    .check(move |_, (_, sum)| check_close(*sum, expected)))
}

/// The sum of `term` over the first `len` elements of a tiled array.
fn total(len: usize, term: fn(f64) -> f64) -> f64 {
    let sum = |count: usize| BLOCK[..count].iter().map(|&x| term(x.into())).sum::<f64>();
    (len / BLOCK.len()) as f64 * sum(BLOCK.len()) + sum(len % BLOCK.len())
}

fn check_close(found: f32, expected: f64) -> Result<()> {
    ensure!((f64::from(found) - expected).abs() <= 1e-5 * expected, "{found} is not {expected}");
    Ok(())
}
