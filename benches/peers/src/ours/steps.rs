//! The resolvent step: in frames, through new memory, replayed, and with a wait after each.

use super::kernels::{Step, StepInto, StepSpecialized, step_specialized};
use crate::job::{Job, Sampler};
use crate::problem::{LAMBDA, PIXELS, RESOLVENT, changing_lambda, check_count, check_steps};
use crate::row::{Row, Steps, Unit};
use anyhow::{Context as _, Result};
use vkarena::{Buffer, Context, Frame, Graph, Slice};

struct State {
    p: Buffer<[f32; 2]>,
    f: Buffer<f32>,
    normal: Buffer<[f32; 2]>,
    /// The last is replayed.
    graphs: Vec<Graph>,
    numbers: Numbers,
}

/// How the step gets `lambda` and its length.
#[derive(Clone, Copy)]
pub enum Numbers {
    Pushed,
    Specialized,
}

pub fn sampler(gpu: &Context, row: &Row, steps: Steps, numbers: Numbers) -> Result<Sampler> {
    // A peak is for the life of a context.
    let gpu = &if row.unit == Unit::Reserved { Context::new()? } else { gpu.clone() };
    let state = State {
        p: gpu.upload(&RESOLVENT.p)?,
        f: gpu.upload(&RESOLVENT.f)?,
        normal: gpu.upload(&RESOLVENT.normal)?,
        graphs: Vec::new(),
        numbers,
    };
    let repeat = row.repeat;
    Ok(Job::new(gpu, row, state, move |gpu, state, repeat| state.issue(gpu, steps, repeat))
        .reset(move |gpu, state| {
            if let Some(len) = steps.to_record(state.graphs.len()) {
                let graph =
                    gpu.record(|frame| (0..len).try_for_each(|_| state.step(frame, LAMBDA)))?;
                state.graphs.push(graph);
            }
            Ok(state.p.write(&RESOLVENT.p)?)
        })
        .check(move |gpu, state| {
            if !matches!(steps, Steps::Temporary | Steps::Buffer) {
                return check_steps(&state.p.to_vec()?, repeat);
            }
            // The timed steps' results are gone, but they left their count for one more step.
            let frame = gpu.frame();
            let mut result = frame.alloc(PIXELS)?;
            state.step_into(&frame, &mut result)?;
            check_steps(&result.to_vec()?, repeat + 1)
        }))
}

impl State {
    fn issue(&mut self, gpu: &Context, steps: Steps, repeat: usize) -> Result<()> {
        if let Steps::Replay(len) = steps {
            return Ok(self.graphs.last().context("no graph")?.replay(repeat / len)?);
        }
        for done in 1..=repeat {
            let frame = gpu.frame();
            match steps {
                Steps::Temporary => self.step_into(&frame, &mut frame.alloc(PIXELS)?)?,
                Steps::Buffer => self.step_into(&frame, &mut gpu.alloc(PIXELS)?)?,
                Steps::Changing => self.step(&frame, changing_lambda(done))?,
                _ => self.step(&frame, LAMBDA)?,
            }
            match steps {
                Steps::Wait => gpu.wait()?,
                Steps::Item => check_count(self.p.view(..1)?.item()?, done)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn step(&mut self, frame: &Frame<'_>, lambda: f32) -> vkarena::Result<()> {
        let Self { p, f, normal, .. } = self;
        let n = PIXELS as u32;
        match self.numbers {
            Numbers::Pushed => frame.run(PIXELS, Step { p, f, normal, lambda, n }),
            Numbers::Specialized => {
                let constants = step_specialized::Constants { lambda, n };
                frame.run(PIXELS, StepSpecialized { p, f, normal }.specialize(constants))
            }
        }
    }

    fn step_into(&mut self, frame: &Frame<'_>, result: &mut Slice<[f32; 2]>) -> Result<()> {
        let Self { p, f, normal, .. } = self;
        let kernel = StepInto { p, f, normal, result, lambda: LAMBDA, n: PIXELS as u32 };
        Ok(frame.run(PIXELS, kernel)?)
    }
}
