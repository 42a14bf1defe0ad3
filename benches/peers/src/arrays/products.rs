//! Dense and sparse products, and a step of k-means and of conjugate gradients.
//! `product_peers.py` has the peers' side of them.

use super::{MIXERS, element, noise, noise_at, some_of};
use crate::job::{Job, Sampler};
use crate::row::Target::Peer;
use crate::row::{Row, Sampling, Unit, Work};
use crate::table::Sizes;
use anyhow::{Result, ensure};
use vkarena::{Context, Frame, half::f16};
use vkarena_array::{Float, prelude::*};

const FEATURES: usize = 32;
const CENTRES: usize = 16;
/// The products or steps in a sample, unless they are slow.
const REPEAT: usize = 100;

/// A row's `len` is its side, or the length that its title calls n.
pub fn rows(sizes: &Sizes) -> Vec<Row> {
    // The full sizes where there is room, and else a 32nd of each length.
    let shrink = if sizes.large >= 1 << 28 { 0 } else { 5 };
    let row = |id, title, len: usize, ratio| Row {
        id,
        title,
        work: Work::Array,
        len: len >> shrink,
        repeat: if shrink == 0 { REPEAT } else { 2 },
        unit: Unit::Micros,
        sampling: Sampling::Plain,
        targets: vec![Peer("CuPy", ratio), Peer("PyTorch", ratio)],
    };
    let slow = |row, most| Row { repeat: sizes.passes.min(most), ..row };
    vec![
        slow(row("product-f32", "Product of large squares, f32", 8192, 0.85), 2),
        Row {
            sampling: Sampling::Rested,
            ..slow(row("product-f16", "Product of large squares, f16", 8192, 0.42), 15)
        },
        slow(row("product-f64", "Product of large squares, f64", 8192, 0.45), 2),
        row("product-small", "Product of small squares", 1000, 0.8),
        row("product-tall", "Product of n×32 by 32×16", 1_000_000, 0.8),
        row("product-deep", "Product of 32×n by n×32", 1_000_000, 0.8),
        row("product-batch", "n products of 64×64", 4096, 0.8),
        row("product-poisson", "CSR product, Poisson", 4096, 1.0),
        row("product-power-law", "CSR product, n power-law rows", 1 << 22, 0.8),
        row("product-kmeans", "k-means step, n×32 with 16 centres", 1_000_000, 1.5),
        row("product-cg", "Conjugate gradient step, Poisson", 1024, 5.0),
        Row {
            targets: Vec::new(),
            ..row("product-cg-replay", "Conjugate gradient step, replayed", 1024, 0.0)
        },
    ]
}

/// `None` if the device lacks the row's type.
pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    let (n, features) = (row.len, &gpu.device().features);
    Ok(Some(match row.id {
        "product-f16" if features.f16 => dense::<f16>(gpu, row, [1, n, n, n])?,
        "product-f64" if features.f64 => dense::<f64>(gpu, row, [1, n, n, n])?,
        "product-f32" | "product-small" => dense::<f32>(gpu, row, [1, n, n, n])?,
        "product-tall" => dense::<f32>(gpu, row, [1, n, 32, 16])?,
        "product-deep" => dense::<f32>(gpu, row, [1, 32, n, 32])?,
        "product-batch" => dense::<f32>(gpu, row, [n, 64, 64, 64])?,
        "product-poisson" => sparse(gpu, row, Matrix::poisson(n))?,
        "product-power-law" => sparse(gpu, row, Matrix::power_law(n))?,
        "product-kmeans" => kmeans(gpu, row)?,
        "product-cg" | "product-cg-replay" => conjugate_gradient(gpu, row)?,
        _ => return Ok(None),
    }))
}

fn dense<T: Float>(gpu: &Context, row: &Row, [batch, m, k, n]: [usize; 4]) -> Result<Sampler> {
    let operand = |shape: [usize; 3], seed| -> Result<Array<T>> {
        Ok(noise(gpu, &shape, seed)?.convert().to_array(&gpu.frame())?)
    };
    let state = [operand([batch, m, k], 0)?, operand([batch, k, n], 1)?];
    let issue = |gpu: &Context, [a, b]: &mut [Array<T>; 2], passes| {
        Ok((0..passes).try_for_each(|_| a.matmul(&*b).eval(&gpu.frame()).map(drop))?)
    };
    let job = Job::new(gpu, row, state, issue).reset(move |gpu, state| issue(gpu, state, 1));
    Ok(job.check(move |gpu, [a, b]| {
        let frame = gpu.frame();
        let result = a.matmul(&*b).eval(&frame)?;
        some_of(result.len()).try_for_each(|i| {
            let (left, right) = (i / n * k, i / (m * n) * k * n + i % n);
            let term = |p| f64::from(noise_at(left + p, 0) * noise_at(right + p * n, 1));
            let (found, expected) = (element(&result, i)?.to_f64(), (0..k).map(term).sum::<f64>());
            let bound = if size_of::<T>() == 2 { 2e-3 } else { 1e-4 };
            ensure!((found / expected - 1.0).abs() < bound, "{found} at {i} is not {expected}");
            Ok(())
        })
    }))
}

/// A square matrix in compressed rows.
struct Matrix {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f32>,
}

impl Matrix {
    /// `row(i, entries)` gives the entries of a row that has so many before it.
    fn new<R: Iterator<Item = (usize, f32)>>(n: usize, row: impl Fn(usize, usize) -> R) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for i in 0..n {
            for (column, value) in row(i, columns.len()) {
                columns.push(column as u32);
                values.push(value);
            }
            starts.push(columns.len() as u32);
        }
        Self { starts, columns, values }
    }

    fn poisson(side: usize) -> Self {
        Self::new(side * side, |i, _| {
            let (y, x) = (i / side, i % side);
            let entries = [
                (y > 0).then(|| (i - side, -1.0)),
                (x > 0).then(|| (i - 1, -1.0)),
                Some((i, 4.0)),
                (x + 1 < side).then_some((i + 1, -1.0)),
                (y + 1 < side).then_some((i + side, -1.0)),
            ];
            entries.into_iter().flatten()
        })
    }

    /// The row of rank r has about n / 8r entries. The ranks and the columns are scattered.
    fn power_law(n: usize) -> Self {
        let scatter = move |i: usize| (i as u32).wrapping_mul(MIXERS[0]) as usize % n;
        Self::new(n, |i, before| {
            (before..before + n / (8 * scatter(i) + 8) + 2).map(move |it| (scatter(it), 1.0))
        })
    }

    fn rows(&self) -> usize {
        self.starts.len() - 1
    }

    fn upload(&self, gpu: &Context) -> Result<Csr<f32>> {
        Ok(Csr::upload(gpu, [self.rows(); 2], &self.starts, &self.columns, &self.values)?)
    }
}

fn sparse(gpu: &Context, row: &Row, matrix: Matrix) -> Result<Sampler> {
    let state = (matrix.upload(gpu)?, noise(gpu, &[matrix.rows()], 0)?);
    let issue = |gpu: &Context, (a, x): &mut (Csr<f32>, Array<f32>), passes| {
        Ok((0..passes).try_for_each(|_| a.matmul(&*x).eval(&gpu.frame()).map(drop))?)
    };
    let job = Job::new(gpu, row, state, issue).reset(move |gpu, state| issue(gpu, state, 1));
    Ok(job.check(move |gpu, (a, x)| {
        let (frame, Matrix { starts, columns, values }) = (gpu.frame(), &matrix);
        let result = a.matmul(&*x).eval(&frame)?;
        some_of(result.len()).try_for_each(|i| {
            let term = |e: usize| f64::from(values[e] * noise_at(columns[e] as usize, 0));
            let expected: f64 = (starts[i] as usize..starts[i + 1] as usize).map(term).sum();
            let error = (f64::from(element(&result, i)?) - expected).abs();
            ensure!(error < 1e-4 * expected.abs().max(1.0), "element {i} is off by {error}");
            Ok(())
        })
    }))
}

fn kmeans(gpu: &Context, row: &Row) -> Result<Sampler> {
    let n = row.len;
    let state = [noise(gpu, &[n, FEATURES], 0)?, noise(gpu, &[CENTRES, FEATURES], 0)?];
    let issue = move |gpu: &Context, [x, centres]: &mut [Array<f32>; 2], steps| {
        Ok((0..steps).try_for_each(|_| {
            centres.update(&gpu.frame(), |c| {
                let labels = ((&c * &c).sum_axis(1) - 2.0 * x.matmul(c.t())).argmin_axis(1);
                x.sum_by(&labels, CENTRES) / Expr::full([n, 1], 1.0).sum_by(&labels, CENTRES)
            })
        })?)
    };
    let reset = move |gpu: &Context, state: &mut [Array<f32>; 2]| {
        issue(gpu, state, 1)?;
        let [x, centres] = state;
        Ok(centres.assign(&gpu.frame(), x.slice_axis(0, ..CENTRES))?)
    };
    // The check takes one step from the start, here and on the CPU.
    Ok(Job::new(gpu, row, state, issue).reset(reset).check(move |gpu, state| {
        reset(gpu, state)?;
        issue(gpu, state, 1)?;
        let x = state[0].to_vec()?;
        let (points, _) = x.as_chunks::<FEATURES>();
        let (mut sums, mut size) = ([0.0; FEATURES], 0.0);
        for point in points {
            let distance = |c: usize| -> f32 {
                point.iter().zip(&points[c]).map(|(x, c)| (x - c) * (x - c)).sum()
            };
            let first = distance(0);
            if (1..CENTRES).all(|c| first <= distance(c)) {
                sums.iter_mut().zip(point).for_each(|(sum, &x)| *sum += f64::from(x));
                size += 1.0;
            }
        }
        for (found, sum) in state[1].to_vec()?.into_iter().zip(sums) {
            ensure!((f64::from(found) - sum / size).abs() < 3e-3, "the first centre is wrong");
        }
        Ok(())
    }))
}

fn conjugate_gradient(gpu: &Context, row: &Row) -> Result<Sampler> {
    type State = (Csr<f32>, [Array<f32>; 4]);
    let n = row.len * row.len;
    let zeros = |len| Array::zeros(gpu, [len]);
    let mut state =
        (Matrix::poisson(row.len).upload(gpu)?, [zeros(n)?, zeros(n)?, zeros(n)?, zeros(1)?]);
    let step = |frame: &Frame<'_>, (a, [x, r, p, rr]): &mut State| {
        update(frame, (x, r, p, rr), |(x, r, p, rr)| {
            let q = a.matmul(&p);
            let alpha = &rr / (&p * &q).sum();
            let r = r - &alpha * q;
            let next = (&r * &r).sum();
            (x + alpha * &p, r.clone(), r + &next / rr * p, next)
        })
    };
    let record = || gpu.record(|frame| (0..row.repeat).try_for_each(|_| step(frame, &mut state)));
    let graph = row.id.ends_with("replay").then(record).transpose()?;
    let issue = move |gpu: &Context, state: &mut State, steps| match &graph {
        Some(graph) => Ok(graph.replay(1)?),
        None => Ok((0..steps).try_for_each(|_| step(&gpu.frame(), state))?),
    };
    let job = Job::new(gpu, row, state, issue).reset(move |gpu, (_, [x, r, p, rr])| {
        let start = [0.0, 1.0, 1.0, n as f32].map(Expr::from);
        Ok(update(&gpu.frame(), (x, r, p, rr), |_| start.into())?)
    });
    // The right-hand side is all ones, and `r` must be what `x` leaves of it.
    Ok(job.check(|gpu, (a, [x, r, ..])| {
        let error = (a.matmul(&*x) + &*r - 1.0).abs().max().eval(&gpu.frame())?.item()?;
        ensure!(error < 0.1 && element(x, 0)? > 0.0, "the residual is off by {error}");
        Ok(())
    }))
}
