//! Minimises ½‖u − f‖² + weight·TV(u) for one channel, by Chambolle and Pock's primal-dual method.

use super::kernels::denoise::{Dual, Primal};
use vkarena::{Buffer, Context, Download, Frame, Result};

/// The primal and dual step sizes. The method converges when τ·σ·8 ≤ 1.
pub const TAU: f32 = 0.02;
pub const SIGMA: f32 = 1.0 / (8.0 * TAU);

/// The device memory for each pixel: `f`, `u`, `p` and one temporary.
pub const PIXEL_BYTES: u64 = 20;

/// What the solver with GLSL kernels and the one with arrays have in common.
pub trait Solver {
    /// Starts again, from a new channel, in the same memory.
    fn load(&mut self, frame: &Frame<'_>, noisy: &[f32]) -> Result<()>;
    /// One iteration. It runs at once or is recorded, as `frame` decides.
    fn step(&mut self, frame: &Frame<'_>) -> Result<()>;
    /// A read that is ready once the iterations issued so far are done.
    fn marker(&self) -> Result<Download<f32>>;
    fn read(&self, result: &mut [f32]) -> Result<()>;
}

pub struct KernelSolver {
    /// A picture is cut into strips where it is too large to bind at once.
    strips: Vec<Strip>,
    width: u32,
    weight: f32,
}

/// Some whole rows of the noisy picture `f`, of the estimate `u`, and of the dual variable `p`.
struct Strip {
    f: Buffer<f32>,
    u: Buffer<f32>,
    p: Buffer<[f32; 2]>,
}

impl KernelSolver {
    pub fn new(
        gpu: &Context,
        [width, height]: [usize; 2],
        weight: f32,
        strip_rows: Option<usize>,
    ) -> Result<Self> {
        let limits = &gpu.device().limits;
        let most_bytes = limits.binding_bytes.min(limits.buffer_bytes).min(1 << 30) as usize;
        let most_rows = (most_bytes / size_of::<[f32; 2]>() / width).max(1);
        let rows = strip_rows.unwrap_or(height).min(most_rows);
        let strip = |top: usize| {
            let len = rows.min(height - top) * width;
            Ok(Strip { f: gpu.zeros(len)?, u: gpu.zeros(len)?, p: gpu.zeros(len)? })
        };
        let strips = (0..height).step_by(rows).map(strip).collect::<Result<_>>()?;
        Ok(Self { strips, width: width as u32, weight })
    }
}

impl Solver for KernelSolver {
    fn load(&mut self, frame: &Frame<'_>, noisy: &[f32]) -> Result<()> {
        let parts = noisy.chunks(self.strips[0].f.len());
        for (Strip { f, u, p }, part) in self.strips.iter_mut().zip(parts) {
            f.write(part)?;
            frame.copy(f, u)?;
            frame.fill(p, [0.0; 2])?;
        }
        Ok(())
    }

    fn step(&mut self, frame: &Frame<'_>) -> Result<()> {
        let (width, weight) = (self.width, self.weight);
        // The temporaries. They go back when the frame is dropped, or are packed into the graph.
        let mut ahead = Vec::with_capacity(self.strips.len());
        let mut above: Option<&Buffer<[f32; 2]>> = None;
        for Strip { f, u, p } in &mut self.strips {
            let mut temporary = frame.alloc(u.len())?;
            let (len, above_len) = (u.len() as u32, above.map_or(0, |it| it.len() as u32));
            let (p, above) = (&*p, above.replace(p).unwrap_or(p));
            let tau = TAU;
            frame.run(
                len,
                Primal { u, ahead: &mut temporary, f, p, above, tau, width, len, above_len },
            )?;
            ahead.push(temporary);
        }
        for (i, Strip { p, .. }) in self.strips.iter_mut().enumerate() {
            let (ahead, below) = (&ahead[i], ahead.get(i + 1));
            let (has_below, below) = (below.is_some(), below.unwrap_or(ahead));
            let len = p.len() as u32;
            frame
                .run(len, Dual { p, ahead, below, sigma: SIGMA, weight, width, len, has_below })?;
        }
        Ok(())
    }

    fn marker(&self) -> Result<Download<f32>> {
        self.strips[0].u.view(..1)?.download()
    }

    fn read(&self, result: &mut [f32]) -> Result<()> {
        let parts = result.chunks_mut(self.strips[0].u.len());
        self.strips.iter().zip(parts).try_for_each(|(strip, part)| strip.u.read(part))
    }
}
