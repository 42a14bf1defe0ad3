//! The resolvent step as an expression.

use super::{element, noise, noise_at, some_of};
use crate::job::{Job, Sampler};
use crate::problem::{LAMBDA, PIXELS};
use crate::row::{Row, Steps, Work};
use anyhow::{Result, ensure};
use vkarena::{Context, Frame};
use vkarena_array::prelude::*;

const RECORDED_STEPS: usize = 100;

struct State {
    start: Array<f32>,
    p: Array<f32>,
    n: Array<f32>,
    f: Array<f32>,
}

fn resolvent<'a>(p: Expr<'a, f32>, n: &'a Array<f32>, f: &'a Array<f32>) -> Expr<'a, f32> {
    let s = 2.0 * LAMBDA.sqrt() * n;
    let v = p + &s;
    let length = (&v * &v).sum_axis(2).sqrt();
    v / (length / (2.0 * (f + LAMBDA).sqrt())).maximum(1.0).insert_axis(2) - s
}

impl State {
    fn new(gpu: &Context, pixels: usize) -> Result<Self> {
        let [rows, columns] = if pixels == PIXELS { [200, 300] } else { [pixels.isqrt(); 2] };
        let pairs = |seed| noise(gpu, &[rows, columns, 2], seed);
        Ok(Self {
            start: pairs(1)?,
            p: pairs(1)?,
            n: pairs(2)?,
            f: noise(gpu, &[rows, columns], 3)?,
        })
    }

    fn reset(gpu: &Context, state: &mut Self) -> Result<()> {
        Ok(gpu.frame().copy(&state.start, &mut state.p)?)
    }

    fn step(&mut self, frame: &Frame<'_>) -> vkarena::Result<()> {
        self.p.update(frame, |p| resolvent(p, &self.n, &self.f))
    }

    fn issue(gpu: &Context, state: &mut Self, steps: usize) -> Result<()> {
        Ok((0..steps).try_for_each(|_| state.step(&gpu.frame()))?)
    }

    /// The step is a projection, so any number of them end where one does.
    fn check(gpu: &Context, state: &mut Self) -> Result<()> {
        for i in some_of(state.f.len()) {
            let s = [0, 1].map(|k| 2.0 * LAMBDA.sqrt() * noise_at(2 * i + k, 2));
            let v = [0, 1].map(|k| noise_at(2 * i + k, 1) + s[k]);
            let shrink = (v[0].hypot(v[1]) / (2.0 * (noise_at(i, 3) + LAMBDA).sqrt())).max(1.0);
            let (found, expected) = (element(&state.p, 2 * i)?, v[0] / shrink - s[0]);
            ensure!((found - expected).abs() < 1e-3, "pixel {i} is {found}, not {expected}");
        }
        let before = gpu.activity();
        state.step(&gpu.frame())?;
        gpu.wait()?;
        let after = gpu.activity();
        let commands = (after.dispatches - before.dispatches, after.copies - before.copies);
        ensure!(commands == (1, 0), "a step took {commands:?} dispatches and copies");
        Ok(())
    }
}

pub fn anew(gpu: &Context, row: &Row) -> Result<Sampler> {
    Ok(Job::new(gpu, row, State::new(gpu, row.len)?, State::issue)
        .reset(State::reset)
        .check(State::check))
}

pub fn replayed(gpu: &Context, row: &Row) -> Result<Sampler> {
    let mut state = State::new(gpu, row.len)?;
    let graph = gpu.record(|frame| (0..RECORDED_STEPS).try_for_each(|_| state.step(frame)))?;
    Ok(Job::new(gpu, row, state, move |_, _, steps| Ok(graph.replay(steps / RECORDED_STEPS)?))
        .reset(State::reset)
        .check(State::check))
}

/// The row that replays the same step as a hand-written kernel.
pub fn as_kernel_row(row: &Row) -> Row {
    Row { work: Work::Steps(Steps::Replay(RECORDED_STEPS)), targets: Vec::new(), ..*row }
}

/// The step, and then 16 operations chosen at random that change no value. No cache has seen such
/// a kernel, be it the library's or the driver's on disk.
pub fn first_run(gpu: &Context, row: &Row) -> Result<Sampler> {
    let issue = |gpu: &Context, State { p, n, f, .. }: &mut State, _| {
        Ok(p.update(&gpu.frame(), |p| {
            (0..16).fold(resolvent(p, n, f), |it, _| match fastrand::u8(..4) {
                0 => it + 0.0,
                1 => it - 0.0,
                2 => it * 1.0,
                _ => 0.0 - -it,
            })
        })?)
    };
    Ok(Job::new(gpu, row, State::new(gpu, row.len)?, issue).reset(State::reset).check(State::check))
}

/// The bytes that a long loop adds to the device's reserved memory and to the process's own.
pub fn growth(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (gpu, mut state, turns) = (gpu.clone(), State::new(gpu, row.len)?, row.repeat);
    let sample = move |is_last| {
        let before = gpu.memory().reserved + resident_bytes();
        State::issue(&gpu, &mut state, if is_last { turns } else { turns / 10 })?;
        gpu.wait()?;
        let after = gpu.memory().reserved + resident_bytes();
        State::check(&gpu, &mut state)?;
        Ok(after.saturating_sub(before) as f64)
    };
    Ok(Sampler { note: format!("{turns} turns"), ..Sampler::new(sample) })
}

/// Zero where there is no `/proc`.
fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    line.and_then(|it| it.split_whitespace().next()?.parse().ok()).map_or(0, |kib: u64| kib << 10)
}
