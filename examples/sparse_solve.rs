//! Solves a sparse system by conjugate gradients, and checks the residual on the CPU.

#[allow(dead_code, reason = "it uses only the command line")]
mod common;

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use common::cli;
use indicatif::ProgressBar;
use matrix_market_rs::{MtxData, MtxError, SymInfo};
use vkarena::Context;
use vkarena_array::Float;
use vkarena_array::prelude::*;

const USAGE: &str = "\
usage: sparse_solve [IN] [--tolerance T] [--steps N]

Solves A x = b by conjugate gradients, where b is such that x is all ones. A is the symmetric
positive definite matrix in the Matrix Market file IN, which may be stored as general or symmetric.
With no IN, it is a Poisson matrix. It computes in float64 if the device has that.

  --tolerance  of the residual, relative to b; by default 1e-8, or 1e-4 in float32
  --steps      the most to take; by default 10000";

/// The steps between two looks at the residual, each of which waits for the device.
const BURST: usize = 25;

fn main() -> std::process::ExitCode {
    cli::main(USAGE, |mut arguments| {
        let is_small = |it: &f64| *it > 0.0 && *it < 1.0;
        let tolerance = cli::option(&mut arguments, "--tolerance", "a fraction of 1", is_small)?;
        let steps = cli::option(&mut arguments, "--steps", "a number above 0", |&it| it > 0)?;
        let matrix = match &arguments.finish()[..] {
            [] => Matrix::poisson(64)?,
            [path] if !path.to_string_lossy().starts_with('-') => {
                Matrix::read(path.as_ref()).map_err(|it| anyhow!("{}: {it}", path.display()))?
            }
            _ => bail!("unknown arguments; see --help"),
        };
        let n = matrix.row_starts.len() - 1;
        let b = matrix.times(&vec![1.0; n]);
        ensure!(b.iter().any(|&it| it != 0.0), "each row adds up to zero, so A is singular");

        let gpu = Context::new()?;
        let has_f64 = gpu.device().features.f64;
        let tolerance = tolerance.unwrap_or(if has_f64 { 1e-8 } else { 1e-4 });
        let solve = if has_f64 { solve::<f64> } else { solve::<f32> };
        let (x, steps) = solve(&gpu, &matrix, &b, tolerance, steps.unwrap_or(10_000))?;

        let errors: Vec<_> = matrix.times(&x).iter().zip(&b).map(|(ax, b)| ax - b).collect();
        let residual = norm(&errors) / norm(&b);
        // Rounding takes the true residual a little away from the one that the steps carry along.
        ensure!(
            residual <= 2.0 * tolerance,
            "after {steps} steps the residual is {residual:.1e}: A is not symmetric positive \
             definite, or it needs more --steps or a wider --tolerance"
        );
        let error = x.iter().map(|it| (it - 1.0).abs()).fold(0.0, f64::max);
        println!("{n} unknowns and {} entries, solved in {steps} steps", matrix.values.len());
        println!("on the CPU the residual is {residual:.1e}, and the largest error {error:.1e}");
        Ok(())
    })
}

/// The solution, and the number of steps that it took.
fn solve<T: Float>(
    gpu: &Context,
    matrix: &Matrix,
    b: &[f64],
    tolerance: f64,
    steps: usize,
) -> Result<(Vec<f64>, usize)> {
    let rounded = |all: &[f64]| all.iter().map(|&it| T::from_f64(it)).collect::<Vec<_>>();
    let (frame, n, goal) = (gpu.frame(), b.len(), (tolerance * norm(b)).powi(2));
    let a =
        Csr::upload(gpu, [n, n], &matrix.row_starts, &matrix.columns, &rounded(&matrix.values))?;
    let mut x = Array::<T>::zeros(gpu, [n])?;
    let mut r = Array::upload(gpu, [n], &rounded(b))?;
    let mut p = r.to_array(&frame)?;
    let mut rr = (&r * &r).sum().to_array(&frame)?;

    let step = gpu.record(|frame| {
        update(frame, (&mut x, &mut r, &mut p, &mut rr), |(x, r, p, rr)| {
            // The rest of a burst leaves a solved system alone, where it could divide by zero.
            let (is_open, zero) = (rr.greater(T::from_f64(goal)), T::from_f64(0.0));
            let q = a.matmul(&p);
            let alpha = is_open.select(&rr / (&p * &q).sum(), zero);
            let r = r - &alpha * q;
            let next = (&r * &r).sum();
            let beta = is_open.select(&next / rr, zero);
            (x + alpha * &p, r.clone(), r + beta * p, next)
        })
    })?;

    let (bar, mut taken) = (ProgressBar::new(steps as u64), 0);
    while taken < steps && rr.item()? > T::from_f64(goal) {
        let burst = BURST.min(steps - taken);
        step.replay(burst)?;
        taken += burst;
        bar.inc(burst as u64);
    }
    bar.finish_and_clear();
    Ok((x.to_vec()?.into_iter().map(T::to_f64).collect(), taken))
}

fn norm(x: &[f64]) -> f64 {
    x.iter().map(|it| it * it).sum::<f64>().sqrt()
}

/// A square matrix in compressed rows.
struct Matrix {
    row_starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Matrix {
    fn read(path: &Path) -> Result<Self> {
        let mut banner = String::new();
        BufReader::new(std::fs::File::open(path)?).read_line(&mut banner)?;
        let words: Vec<_> = banner.split_whitespace().collect();
        let ["%%MatrixMarket", "matrix", "coordinate", "real" | "integer", _] = words[..] else {
            bail!("it must start with `%%MatrixMarket matrix coordinate`, then real or integer");
        };
        let data = MtxData::<f64>::from_file(path).map_err(|error| match error {
            MtxError::EarlyEOF => anyhow!("it ends before its last entry"),
            MtxError::UnsupportedSym(kind) => anyhow!("it is {kind}, not general or symmetric"),
            other => other.into(),
        })?;
        let MtxData::Sparse([rows, columns], places, values, symmetry) = data else {
            bail!("it holds a dense matrix");
        };
        ensure!(rows == columns, "a matrix of {rows} by {columns} is not square");
        Self::new(rows, places.into_iter().zip(values).collect(), symmetry)
    }

    /// The five-point Laplacian on a square grid.
    fn poisson(side: usize) -> Result<Self> {
        let mut entries = Vec::new();
        for i in 0..side * side {
            entries.push(([i, i], 4.0));
            entries.extend((i % side > 0).then(|| ([i, i - 1], -1.0)));
            entries.extend((i >= side).then(|| ([i, i - side], -1.0)));
        }
        Self::new(side * side, entries, SymInfo::Symmetric)
    }

    /// A symmetric matrix gives only one entry of each mirrored pair.
    fn new(n: usize, mut entries: Vec<([usize; 2], f64)>, symmetry: SymInfo) -> Result<Self> {
        if let Some(i) = entries.iter().position(|(at, _)| at[0] >= n || at[1] >= n) {
            bail!("entry {} lies outside the matrix", i + 1);
        }
        ensure!(n <= entries.len(), "it has fewer entries than rows, so its diagonal has a zero");
        if symmetry == SymInfo::Symmetric {
            let mirrored = entries.iter().filter(|([i, j], _)| i != j);
            let mirrored: Vec<_> = mirrored.map(|&([i, j], value)| ([j, i], value)).collect();
            entries.extend(mirrored);
        }
        ensure!(u32::try_from(entries.len()).is_ok(), "it has too many entries");
        entries.sort_by_key(|&(at, _)| at);
        let start = |row| entries.partition_point(|(at, _)| at[0] < row) as u32;
        let (columns, values) = entries.iter().map(|&(at, value)| (at[1] as u32, value)).unzip();
        Ok(Self { row_starts: (0..=n).map(start).collect(), columns, values })
    }

    fn times(&self, x: &[f64]) -> Vec<f64> {
        let term = |i: u32| self.values[i as usize] * x[self.columns[i as usize] as usize];
        self.row_starts.windows(2).map(|row| (row[0]..row[1]).map(term).sum()).collect()
    }
}
