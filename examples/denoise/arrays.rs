//! The same method as in `solver.rs`, written with arrays. Each `update` becomes one kernel.

use super::solver::{SIGMA, Solver, TAU};
use vkarena::{Context, Download, Frame, Result};
use vkarena_array::prelude::*;

/// The noisy picture `f`, the estimate `u`, and the two components of the dual variable.
pub struct ArraySolver {
    f: Array<f32>,
    u: Array<f32>,
    px: Array<f32>,
    py: Array<f32>,
    weight: f32,
}

impl ArraySolver {
    pub fn new(gpu: &Context, [width, height]: [usize; 2], weight: f32) -> Result<Self> {
        let zeros = || Array::zeros(gpu, [height, width]);
        Ok(Self { f: zeros()?, u: zeros()?, px: zeros()?, py: zeros()?, weight })
    }
}

impl Solver for ArraySolver {
    fn load(&mut self, frame: &Frame<'_>, noisy: &[f32]) -> Result<()> {
        self.f.write(noisy)?;
        self.u.assign(frame, &self.f)?;
        self.px.assign(frame, 0.0)?;
        self.py.assign(frame, 0.0)
    }

    fn step(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (f, px, py, weight) = (&self.f, &self.px, &self.py, self.weight);
        let mut ahead = Array::new(f.shape(), frame.alloc(f.len())?)?;

        // Move `u` towards `f + div p`, and note where a second such move would take it.
        update(frame, (&mut self.u, &mut ahead), |(u, _)| {
            let divergence = px - px.shift(1, 1, Edge::Zero) + py - py.shift(0, 1, Edge::Zero);
            let change = (f + divergence - &u) * (TAU / (1.0 + TAU));
            (&u + &change, u + 2.0 * change)
        })?;

        // Move `p` along the gradient of `ahead`, and back into the disc of radius `weight`.
        update(frame, (&mut self.px, &mut self.py), |(px, py)| {
            let x = px + SIGMA * (ahead.shift(1, -1, Edge::Clamp) - &ahead);
            let y = py + SIGMA * (ahead.shift(0, -1, Edge::Clamp) - &ahead);
            let radius = (&x * &x + &y * &y).sqrt();
            let scale = radius.greater(weight).select(weight / &radius, 1.0);
            (x * &scale, y * scale)
        })
    }

    fn marker(&self) -> Result<Download<f32>> {
        self.u.view(..1)?.download()
    }

    fn read(&self, result: &mut [f32]) -> Result<()> {
        self.u.read(result)
    }
}
