//! Solves a 2-D Poisson problem by conjugate gradients, from one recorded iteration.
//!
//! usage: conjugate_gradient [SIDE]
//!
//! Every scalar stays on the device, so an iteration needs nothing from the host. The host reads
//! the residual every 50 steps, one burst late, so the device never waits for it.

use anyhow::{Context as _, Result, ensure};
use kernels::poisson::{Descend, Laplacian, Turn};
use std::{f32::consts::PI, time::Instant};
use vkarena::{Buffer, Context, Frame, ops};

mod kernels {
    vkarena::include_kernels!();
}

const BURST: usize = 50;
/// The solver stops when the residual's norm has fallen to this fraction of its first value.
const TOLERANCE: f32 = 1e-5;

/// The state of the search for `x` in A·x = b.
struct Solver {
    side: u32,
    x: Buffer<f32>,
    /// The residual, b − A·x.
    r: Buffer<f32>,
    /// The direction of the next move.
    p: Buffer<f32>,
    /// r·r
    rr: Buffer<f32>,
}

impl Solver {
    /// Starts from zero, with the `b` whose solution is `known`.
    fn new(gpu: &Context, side: u32, known: &[f32]) -> vkarena::Result<Self> {
        let (frame, len) = (gpu.frame(), known.len());
        let (mut r, mut p, mut rr) = (gpu.alloc(len)?, gpu.alloc(len)?, gpu.alloc(1)?);
        let known = frame.upload(known)?;
        frame.run([side, side], Laplacian { x: &known, y: &mut r, side })?;
        frame.copy(&r, &mut p)?;
        let squared = ops::dot(&frame, &r, &r)?;
        frame.copy(&squared, &mut rr)?;
        Ok(Self { side, x: gpu.zeros(len)?, r, p, rr })
    }

    fn step(&mut self, frame: &Frame<'_>) -> vkarena::Result<()> {
        let (side, n) = (self.side, self.side * self.side);
        let Self { x, r, p, rr, .. } = self;
        let mut ap = frame.alloc(p.len())?;
        frame.run([side, side], Laplacian { x: p, y: &mut ap, side })?;
        let pap = ops::dot(frame, p, &ap)?;
        frame.run(n, Descend { x, r, p, ap: &ap, rr, pap: &pap, n })?;
        let next_rr = ops::dot(frame, r, r)?;
        frame.run(n, Turn { p, r, rr, next_rr: &next_rr, n })?;
        frame.copy(&next_rr, rr)
    }
}

fn main() -> Result<()> {
    let side = std::env::args().nth(1).map_or(Ok(256), |it| it.parse());
    let side = side.ok().filter(|it| (2..=2048).contains(it));
    let side: u32 = side.context("usage: conjugate_gradient [SIDE], from 2 to 2048")?;
    let known = known_solution(side);

    let gpu = Context::new()?;
    let mut solver = Solver::new(&gpu, side, &known)?;
    let graph = gpu.record(|frame| solver.step(frame))?;
    let (device, scratch) = (&gpu.device().name, graph.scratch_bytes());
    println!("{side}×{side} unknowns on {device}, with {scratch} bytes of temporaries");

    let (first, start) = (solver.rr.item()?, Instant::now());
    let (mut steps, mut pending) = (0, solver.rr.download()?);
    loop {
        graph.replay(BURST)?;
        // A download holds the value as of now. Waiting for it does not wait for later work.
        let previous = std::mem::replace(&mut pending, solver.rr.download()?);
        gpu.flush()?;
        let residual = (previous.wait()?[0] / first).sqrt();
        println!("step {steps:>5}: residual {residual:.1e}");
        steps += BURST;
        if residual < TOLERANCE {
            break;
        }
        ensure!(steps < 100 * side as usize, "it does not converge");
    }

    let (x, time) = (solver.x.to_vec()?, start.elapsed());
    let error = x.iter().zip(&known).map(|(x, known)| (x - known).abs()).max_by(f32::total_cmp);
    let error = error.context("there are no unknowns")?;
    println!("{steps} steps in {time:.2?}; the largest error is {error:.1e}");
    ensure!(error < 1e-3, "that is not the known solution");
    Ok(())
}

/// A solution that is zero on the edges. It is not an eigenvector of A, since the solver would find
/// one of those in a single step.
fn known_solution(side: u32) -> Vec<f32> {
    let place = |i: u32| (i + 1) as f32 / (side + 1) as f32;
    let value = |x: f32, y: f32| 4.0 * x * (1.0 - x) * (PI * y).sin() * (7.0 * x * y + x).cos();
    (0..side * side).map(|i| value(place(i % side), place(i / side))).collect()
}
