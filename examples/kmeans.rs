//! Clusters the rows of a `.npy` file by Lloyd's k-means, and checks the result on the CPU.

#[allow(dead_code, reason = "it uses only the command line")]
mod common;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use common::cli;
use indicatif::ProgressBar;
use npyz::{NpyFile, Order};
use vkarena::Context;
use vkarena_array::prelude::*;

const USAGE: &str = "\
usage: kmeans [IN [OUT]] [--clusters K] [--steps N]

Clusters the rows of IN, a .npy matrix of float32 or float64 in C or Fortran order, and writes each
row's cluster to the new .npy file OUT. With no IN, it makes its own points. It computes in float32,
and starts from K evenly spaced rows.

  --clusters  by default 16
  --steps     the most to take; by default 300";

fn main() -> std::process::ExitCode {
    cli::main(USAGE, |mut arguments| {
        let mut count = |name| cli::option(&mut arguments, name, "a number above 0", |&it| it > 0);
        let (k, steps) = (count("--clusters")?.unwrap_or(16), count("--steps")?.unwrap_or(300));
        let paths: Vec<_> = arguments.finish().into_iter().map(PathBuf::from).collect();
        let is_option = |it: &PathBuf| it.to_string_lossy().starts_with('-');
        ensure!(paths.len() <= 2 && !paths.iter().any(is_option), "unknown arguments; see --help");
        if let Some(output) = paths.get(1) {
            ensure!(!output.exists(), "{} exists already", output.display());
        }
        let points = match paths.first() {
            Some(path) => Points::read(path).map_err(|it| anyhow!("{}: {it}", path.display()))?,
            None => Points::blobs(),
        };
        ensure!(k <= points.shape[0], "{} points cannot make {k} clusters", points.shape[0]);
        let (centres, labels) = cluster(&Context::new()?, &points, k, steps)?;
        let inertia = check(&points, &centres, &labels)?;
        println!("the inertia is {inertia:.6e}, and the CPU agrees with each point's cluster");
        if let Some(output) = paths.get(1) {
            npyz::to_file_1d(output, labels).map_err(|it| anyhow!("{}: {it}", output.display()))?;
        }
        Ok(())
    })
}

/// The index of each point's nearest centre. `|x|²` is the same for every centre, so it is left out.
fn nearest<'a>(x: &'a Array<f32>, centres: &Expr<'a, f32>) -> Expr<'a, u32> {
    ((centres * centres).sum_axis(1) - 2.0 * x.matmul(centres.t())).argmin_axis(1)
}

/// The centres in row-major order, and each point's label.
fn cluster(gpu: &Context, points: &Points, k: usize, steps: usize) -> Result<(Vec<f32>, Vec<u32>)> {
    let (frame, [n, d]) = (gpu.frame(), points.shape);
    let mut x = match points.order {
        Order::C => Array::upload(gpu, [n, d], &points.values)?,
        Order::Fortran => Array::upload(gpu, [d, n], &points.values)?.t().to_array(&frame)?,
    };
    // Far from the origin, `nearest` would lose its digits.
    let mean = x.mean_axis(0).to_array(&frame)?;
    x.update(&frame, |x| x - &mean)?;

    let mut centres = x.step_axis(0, (n / k) as isize).slice_axis(0, ..k).to_array(&frame)?;
    let mut labels = Expr::full([n], u32::MAX).to_array(&frame)?;
    let mut changes = Array::<u32>::zeros(gpu, [1])?;
    let step = gpu.record(|frame| {
        update(frame, (&mut centres, &mut labels, &mut changes), |(centres, old, _)| {
            let labels = nearest(&x, &centres);
            let sizes = Expr::full([n, 1], 1u32).sum_by(&labels, k);
            let means = x.sum_by(&labels, k) / sizes.convert();
            let changes = labels.not_equal(old).convert::<u32>().sum();
            // A cluster that has no points keeps its centre.
            (sizes.select(means, centres), labels, changes)
        })
    })?;

    let (bar, mut taken) = (ProgressBar::new(steps as u64), 0);
    while taken < steps && (taken == 0 || changes.item()? > 0) {
        step.replay(1)?;
        taken += 1;
        bar.inc(1);
    }
    bar.finish_and_clear();
    println!("{n} points in {k} clusters; step {taken} moved {} of them", changes.item()?);

    labels.assign(&frame, nearest(&x, &centres.expr()))?;
    centres.update(&frame, |centres| centres + &mean)?;
    println!("{centres:.3}");
    Ok((centres.to_vec()?, labels.to_vec()?))
}

/// Checks that each point has its nearest centre, up to rounding, and sums the squared distances.
fn check(points: &Points, centres: &[f32], labels: &[u32]) -> Result<f64> {
    let mut inertia = 0.0;
    for (i, &label) in labels.iter().enumerate() {
        let point: Vec<_> = (0..points.shape[1]).map(|j| f64::from(points.at(i, j))).collect();
        let distance = |centre: &[f32]| -> f64 {
            point.iter().zip(centre).map(|(x, &c)| (x - f64::from(c)).powi(2)).sum()
        };
        let distances: Vec<_> = centres.chunks(point.len()).map(distance).collect();
        let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
        let (own, most) =
            (distances[label as usize], distances.iter().copied().fold(0.0, f64::max));
        ensure!(
            own - least <= 1e-3 * most,
            "point {i} is not in the cluster of its nearest centre"
        );
        inertia += own;
    }
    Ok(inertia)
}

struct Points {
    shape: [usize; 2],
    order: Order,
    values: Vec<f32>,
}

impl Points {
    fn read(path: &Path) -> Result<Self> {
        let file = NpyFile::new(std::io::BufReader::new(std::fs::File::open(path)?))?;
        let (&[n @ (1..), d @ (1..)], order) = (file.shape(), file.order()) else {
            bail!("its shape is {:?}, and it must be a matrix with elements", file.shape());
        };
        let values: Result<Vec<f32>, _> = match file.try_data::<f32>() {
            Ok(singles) => singles.collect(),
            Err(file) => match file.try_data::<f64>() {
                Ok(doubles) => doubles.map(|it| it.map(|it| it as f32)).collect(),
                Err(file) => bail!("it holds {}, not float32 or float64", file.dtype().descr()),
            },
        };
        let values = values?;
        ensure!(values.iter().all(|it| it.is_finite()), "a value is not a finite float32");
        Ok(Self { shape: [n as usize, d as usize], order, values })
    }

    /// Sixteen clouds of points, one after the other.
    fn blobs() -> Self {
        let (mut rng, each, d) = (fastrand::Rng::with_seed(1), 1000, 12);
        let mut values = Vec::new();
        for _ in 0..16 {
            let centre: Vec<_> = (0..d).map(|_| 10.0 * rng.f32()).collect();
            values.extend((0..each * d).map(|i| centre[i % d] + 8.0 * (rng.f32() - rng.f32())));
        }
        Self { shape: [16 * each, d], order: Order::C, values }
    }

    fn at(&self, i: usize, j: usize) -> f32 {
        match self.order {
            Order::C => self.values[i * self.shape[1] + j],
            Order::Fortran => self.values[j * self.shape[0] + i],
        }
    }
}
