//! The step of `examples/denoise`, with that example's own code in both of its forms.

#[path = "../../../../examples/denoise/arrays.rs"]
mod arrays;
#[path = "../../../../examples/denoise/solver.rs"]
#[expect(dead_code, reason = "the example uses more of it")]
mod solver;
mod kernels {
    pub mod denoise {
        vkarena::include_kernels!("denoise");
    }
}

use crate::job::{Job, Sampler};
use crate::problem::random;
use crate::row::Row;
use anyhow::{Result, ensure};
use arrays::ArraySolver;
use solver::{KernelSolver, SIGMA, Solver, TAU};
use vkarena::Context;

const WEIGHT: f32 = 0.1;

pub fn with_arrays(gpu: &Context, row: &Row) -> Result<Sampler> {
    Ok(job(gpu, row, ArraySolver::new(gpu, [row.len.isqrt(); 2], WEIGHT)?))
}

pub fn with_kernels(gpu: &Context, row: &Row) -> Result<Sampler> {
    Ok(job(gpu, row, KernelSolver::new(gpu, [row.len.isqrt(); 2], WEIGHT, None)?))
}

fn job(gpu: &Context, row: &Row, solver: impl Solver + 'static) -> Sampler {
    let (side, steps) = (row.len.isqrt(), row.repeat);
    Job::new(gpu, row, (solver, random(row.len, 7)), |gpu, (solver, _), steps| {
        Ok((0..steps).try_for_each(|_| solver.step(&gpu.frame()))?)
    })
    .reset(|gpu, (solver, noisy)| Ok(solver.load(&gpu.frame(), noisy)?))
    .check(move |_, (solver, noisy)| {
        let mut found = vec![0.0; noisy.len()];
        solver.read(&mut found)?;
        check(&found, noisy, side, steps)
    })
}

/// A step reaches one row further, so the CPU needs only the top of the picture for the first rows.
fn check(found: &[f32], noisy: &[f32], width: usize, steps: usize) -> Result<()> {
    let f = &noisy[..(steps + 4) * width];
    let (mut u, mut ahead, mut p) = (f.to_vec(), f.to_vec(), vec![[0.0f32; 2]; f.len()]);
    for _ in 0..steps {
        for i in 0..f.len() {
            let before =
                |distance, k: usize| i.checked_sub(distance).map_or(0.0, |i: usize| p[i][k]);
            let divergence = p[i][0] - before(1, 0) + p[i][1] - before(width, 1);
            let change = (f[i] + divergence - u[i]) * (TAU / (1.0 + TAU));
            (u[i], ahead[i]) = (u[i] + change, u[i] + 2.0 * change);
        }
        for i in 0..f.len() {
            let next = [
                i + usize::from((i + 1) % width > 0),
                if i + width < f.len() { i + width } else { i },
            ];
            let moved = [0, 1].map(|k| p[i][k] + SIGMA * (ahead[next[k]] - ahead[i]));
            p[i] = moved.map(|it| it / (moved[0].hypot(moved[1]) / WEIGHT).max(1.0));
        }
    }
    for (i, (found, expected)) in found.iter().zip(&u).take(4 * width).enumerate() {
        ensure!((found - expected).abs() < 1e-4, "pixel {i} is {found}, not {expected}");
    }
    Ok(())
}
