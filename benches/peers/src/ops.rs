//! The rows for `vkarena::ops`, and vkarena's side of them. `cuda_peers.py` has the other side.

use crate::job::{Job, Sampler};
use crate::ours::bandwidth::tiled;
use crate::problem::{BLOCK, SCALE, check_axpy};
use crate::row::Target::Peer;
use crate::row::{Row, Sampling, Unit, Work};
use crate::table::Sizes;
use anyhow::{Result, ensure};
use vkarena::{Buffer, Context, Frame, Slice, ViewMut, ops};

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, unit, targets| {
        let (len, repeat) = (sizes.large, sizes.passes);
        Row { id, title, work: Work::Op, len, repeat, unit, sampling: Sampling::Plain, targets }
    };
    let near_torch = || vec![Peer("PyTorch", 0.97)];
    let near_both = |ratio| vec![Peer("CuPy", ratio), Peer("PyTorch", ratio)];
    // One sort a sample, in place: the keys are put back in `reset`, which is not timed.
    let sort = |id, title| Row {
        len: sizes.large / 4,
        repeat: 1,
        ..row(id, title, Unit::Gigakeys, near_both(0.9))
    };
    vec![
        row("ops-axpy", "axpy of f32", Unit::Bandwidth(12), near_torch()),
        row("ops-sum", "Sum of f32", Unit::Bandwidth(4), vec![Peer("PyTorch", 0.99)]),
        row("ops-dot", "Dot product of f32", Unit::Bandwidth(8), near_torch()),
        row(
            "ops-scan",
            "Inclusive scan of f32",
            Unit::Bandwidth(8),
            vec![Peer("PyTorch", 1.0), Peer("CuPy", 2.0)],
        ),
        row("ops-argmax", "Argmax of f32", Unit::Bandwidth(4), near_both(0.95)),
        row("ops-norm", "Norm of f32", Unit::Bandwidth(4), near_both(0.95)),
        // It reads a value and a flag, and writes every other value.
        row("ops-select", "Select of a random half of f32", Unit::Bandwidth(10), near_both(0.95)),
        row("ops-histogram", "Histogram of f32 in 256 bins", Unit::Bandwidth(4), near_both(0.95)),
        row("ops-normal", "Normal random f32", Unit::Bandwidth(4), near_both(0.95)),
        sort("ops-sort", "Sort of random u32"),
        sort("ops-pairs", "Stable sort of random u32 with u32 values"),
        Row {
            len: 1000,
            repeat: sizes.trips,
            sampling: Sampling::CoreByCore,
            ..row(
                "ops-item",
                "Sum of 1,000 f32, then item",
                Unit::Micros,
                vec![Peer("PyTorch", 1.0)],
            )
        },
    ]
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    Ok(Some(match row.id {
        "ops-axpy" => axpy(gpu, row)?,
        "ops-sum" => reduction(gpu, row, |frame, x, _| ops::sum(frame, x), |x| x)?,
        "ops-dot" => reduction(gpu, row, ops::dot, |x| x * x)?,
        "ops-scan" => scan(gpu, row)?,
        "ops-argmax" => argmax(gpu, row)?,
        "ops-norm" => norm(gpu, row)?,
        "ops-select" => select(gpu, row)?,
        "ops-histogram" => histogram(gpu, row)?,
        "ops-normal" => normal(gpu, row)?,
        "ops-sort" => sort(gpu, row)?,
        "ops-pairs" => sort_pairs(gpu, row)?,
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

fn argmax(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (mut x, peak) = (tiled(gpu, row.len)?, row.len / 3);
    x.view_mut(peak..=peak)?.write(&[2.0])?;
    Ok(Job::new(gpu, row, x, |gpu, x, passes| {
        Ok((0..passes).try_for_each(|_| ops::argmax(&gpu.frame(), x).map(drop))?)
    })
    .check(move |gpu, x| {
        let found = ops::argmax(&gpu.frame(), x)?.item()?;
        ensure!(found as usize == peak, "{found} is not {peak}");
        Ok(())
    }))
}

fn norm(gpu: &Context, row: &Row) -> Result<Sampler> {
    let expected = total(row.len, |x| x * x).sqrt();
    Ok(Job::new(gpu, row, tiled(gpu, row.len)?, |gpu, x, passes| {
        Ok((0..passes).try_for_each(|_| ops::norm(&gpu.frame(), x).map(drop))?)
    })
    .check(move |gpu, x| check_close(ops::norm(&gpu.frame(), x)?.item()?, expected)))
}

fn select(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (x, mut doubled, mut flags) =
        (tiled(gpu, row.len)?, gpu.alloc(row.len)?, gpu.alloc(row.len)?);
    ops::scale(&gpu.frame(), 2.0, &x, &mut doubled)?;
    ops::convert(&gpu.frame(), &doubled, &mut flags)?;
    let kept: Vec<f32> = BLOCK.iter().copied().filter(|&x| x >= 0.5).collect();
    let count = row.len / BLOCK.len() * kept.len();
    Ok(Job::new(gpu, row, (x, flags, doubled), |gpu, (x, flags, out), passes| {
        Ok((0..passes).try_for_each(|_| ops::select(&gpu.frame(), x, flags, out).map(drop))?)
    })
    .check(move |gpu, (x, flags, out)| {
        let found = ops::select(&gpu.frame(), x, flags, out)?.item()?;
        ensure!(found as usize == count, "it kept {found}, not {count}");
        ensure!(out.view(count - kept.len()..count)?.to_vec()? == kept, "it kept other values");
        Ok(())
    }))
}

fn histogram(gpu: &Context, row: &Row) -> Result<Sampler> {
    let mut expected = [0; 256];
    BLOCK.iter().for_each(|x| expected[(x * 256.0) as usize] += (row.len / BLOCK.len()) as u32);
    Ok(Job::new(gpu, row, (tiled(gpu, row.len)?, gpu.alloc(256)?), |gpu, (x, counts), passes| {
        Ok((0..passes).try_for_each(|_| ops::histogram_even(&gpu.frame(), x, 0.0..=1.0, counts))?)
    })
    .check(move |_, (_, counts)| {
        ensure!(counts.to_vec()? == expected, "the counts are not the CPU's");
        Ok(())
    }))
}

fn normal(gpu: &Context, row: &Row) -> Result<Sampler> {
    let state = (ops::Random::new(gpu, 7)?, gpu.zeros::<f32>(row.len)?);
    Ok(Job::new(gpu, row, state, |gpu, (random, out), passes| {
        Ok((0..passes).try_for_each(|_| random.normal(&gpu.frame(), out))?)
    })
    .check(|_, (_, out)| {
        let last = out.view(out.len() - BLOCK.len()..)?.to_vec()?;
        let moment =
            |n| last.iter().map(|&x| f64::from(x).powi(n)).sum::<f64>() / last.len() as f64;
        let found = [1, 2, 4].map(moment);
        let near = found.iter().zip([0.0, 1.0, 3.0]).all(|(found, it)| (found - it).abs() < 0.06);
        ensure!(near, "the moments {found:?} are not a normal distribution's");
        Ok(())
    }))
}

fn random_keys(gpu: &Context, len: usize) -> Result<Buffer<u32>> {
    let mut keys = gpu.alloc(len)?;
    ops::Random::new(gpu, 6)?.bits(&gpu.frame(), &mut keys)?;
    Ok(keys)
}

/// A digest of the numbers that does not depend on their order. It spares the CPU a sort.
fn digest(numbers: impl Iterator<Item = u64>) -> u64 {
    numbers.fold(0, |sum, number| sum.wrapping_add(fastrand::Rng::with_seed(number).u64(..)))
}

fn sort(gpu: &Context, row: &Row) -> Result<Sampler> {
    let state = (random_keys(gpu, row.len)?, gpu.alloc(row.len)?);
    Ok(Job::new(gpu, row, state, |gpu, (_, keys), _| Ok(ops::sort(&gpu.frame(), keys)?))
        .reset(|gpu, (unsorted, keys)| Ok(gpu.frame().copy(unsorted, keys)?))
        .check(|_, (unsorted, keys)| {
            let of = |keys: &[u32]| digest(keys.iter().map(|&key| key.into()));
            let keys = keys.to_vec()?;
            ensure!(keys.is_sorted(), "the keys are not in order");
            ensure!(of(&keys) == of(&unsorted.to_vec()?), "the keys have changed");
            Ok(())
        }))
}

/// Each value is its key's first index, so a stable sort leaves the pairs in ascending order.
fn sort_pairs(gpu: &Context, row: &Row) -> Result<Sampler> {
    let state = (random_keys(gpu, row.len)?, gpu.alloc(row.len)?, gpu.alloc::<u32>(row.len)?);
    Ok(Job::new(gpu, row, state, |gpu, (_, keys, values), _| {
        Ok(ops::sort_pairs(&gpu.frame(), keys, values)?)
    })
    .reset(|gpu, (unsorted, keys, values)| {
        gpu.frame().copy(unsorted, keys)?;
        Ok(ops::iota(&gpu.frame(), 0, 1, values)?)
    })
    .check(|_, (unsorted, keys, values)| {
        let pair = |(key, value): (&u32, u32)| u64::from(*key) << 32 | u64::from(value);
        let (keys, values) = (keys.to_vec()?, values.to_vec()?);
        let found = keys.iter().zip(values.iter().copied()).map(pair);
        ensure!(found.clone().is_sorted(), "the pairs are not in order");
        let expected = digest(unsorted.to_vec()?.iter().zip(0..).map(pair));
        ensure!(digest(found) == expected, "the pairs have changed");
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
