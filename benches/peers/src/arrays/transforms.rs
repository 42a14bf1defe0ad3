//! Fourier transforms, a Gaussian filter and a step of deconvolution. `transform_peers.py` has the
//! peers' side of them.

use super::{element, noise, noise_at, some_of};
use crate::job::{Job, Sampler};
use crate::row::Target::Peer;
use crate::row::{Row, Sampling, Unit, Work};
use crate::table::Sizes;
use anyhow::{Result, ensure};
use std::f64::consts::TAU;
use vkarena::{Context, Frame};
use vkarena_array::prelude::*;

/// The Gaussian has σ = 2, and ends at 4σ, as SciPy's does.
const RADIUS: usize = 8;

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    // The full sizes where there is room, and else a 64th of them.
    let shrink = if sizes.large >= 1 << 28 { 0 } else { 6 };
    let row = |id, title, len: usize, unit, targets| Row {
        id,
        title,
        work: Work::Array,
        len,
        repeat: sizes.passes,
        unit,
        sampling: Sampling::Plain,
        targets,
    };
    let both = |ratio| vec![Peer("CuPy", ratio), Peer("PyTorch", ratio)];
    let batch = |id, title, len: usize, ratio| {
        row(id, title, (1 << 26 >> shrink) / len * len, Unit::Bandwidth(16), both(ratio))
    };
    let timed =
        |id, title, len: usize, targets| row(id, title, len >> shrink, Unit::Micros, targets);
    vec![
        batch("transform-row256", "FFT of rows of 256", 256, 0.9),
        batch("transform-row1000", "FFT of rows of 1,000", 1000, 0.9),
        batch("transform-row4096", "FFT of rows of 4,096", 4096, 0.9),
        batch("transform-row1009", "FFT of rows of 1,009", 1009, 0.75),
        batch("transform-row1048576", "FFT of rows of 2²⁰", 1 << 20, 0.75),
        timed("transform-square", "FFT of a square", 1 << 24, both(0.75)),
        timed("transform-cube", "FFT of a cube", 1 << 24, both(0.75)),
        // One transform is so short that the start and the end of a usual sample would count.
        Row {
            repeat: 10 * sizes.passes,
            ..timed("transform-real", "Real FFT of a square", 1 << 22, both(0.75))
        },
        timed("transform-gaussian", "Gaussian filter, σ = 2", 1 << 26, vec![Peer("CuPy", 5.0)]),
        timed("transform-fused", "Gaussian filter, against one kernel", 1 << 26, vec![]),
        timed("transform-deconvolve", "Richardson–Lucy step", 1 << 22, both(1.1)),
        timed("transform-replay", "Richardson–Lucy step, replayed", 1 << 22, vec![]),
    ]
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Sampler> {
    let side = row.len.isqrt();
    match row.id {
        "transform-gaussian" | "transform-fused" => filter(gpu, row, side),
        "transform-deconvolve" | "transform-replay" => deconvolve(gpu, row, side),
        "transform-real" => {
            let x = (&noise(gpu, &[1, side, side], 0)? - 0.5).to_array(&gpu.frame())?;
            fourier(gpu, row, x, |x| x.rfft([1, 2]), |i| Complex::new(centred(i, 0), 0.0))
        }
        id => {
            let shape = match id.strip_prefix("transform-row") {
                Some(len) => vec![row.len / len.parse::<usize>()?, len.parse()?],
                None if id == "transform-square" => vec![1, side, side],
                None => [&[1][..], &[1 << (row.len.ilog2() / 3); 3]].concat(),
            };
            let (re, im) = (noise(gpu, &shape, 0)?, noise(gpu, &shape, 1)?);
            let z = (&re - 0.5).complex(&im - 0.5).to_array(&gpu.frame())?;
            let value = |i| Complex::new(centred(i, 0), centred(i, 1));
            fourier(gpu, row, z, |z| z.fft(&[1, 2, 3][..z.shape().len() - 1]), value)
        }
    }
}

fn centred(i: usize, seed: u32) -> f64 {
    f64::from(noise_at(i, seed)) - 0.5
}

/// Times a transform over all axes but the first. `value` gives an element of `x` on the host.
fn fourier<T: vkarena_array::Element>(
    gpu: &Context,
    row: &Row,
    x: Array<T>,
    work: fn(&Array<T>) -> Expr<'_, Complex<f32>>,
    value: fn(usize) -> Complex<f64>,
) -> Result<Sampler> {
    let issue = move |gpu: &Context, x: &mut Array<T>, passes| {
        Ok((0..passes).try_for_each(|_| work(x).eval(&gpu.frame()).map(drop))?)
    };
    // The check sums the last signal's frequency (3, 3, …) by the definition.
    Ok(Job::new(gpu, row, x, issue).reset(move |gpu, x| issue(gpu, x, 1)).check(move |gpu, x| {
        let (frame, (batch, lengths)) = (gpu.frame(), (x.shape()[0], &x.shape()[1..]));
        let (result, count) = (work(x).eval(&frame)?, x.len() / batch);
        let at = result.shape()[1..].iter().fold(batch - 1, |at, len| at * len + 3);
        let term = |i: usize| {
            let (_, turns) = lengths.iter().rfold((i, 0.0), |(rest, turns), &len| {
                (rest / len, turns + (3 * (rest % len)) as f64 / len as f64)
            });
            value((batch - 1) * count + i) * Complex::cis(-TAU * turns)
        };
        let (found, expected) = (element(&result, at)?, (0..count).map(term).sum::<Complex<f64>>());
        let error = (Complex::<f64>::new(found.re.into(), found.im.into()) - expected).norm();
        ensure!(error < 1e-5 * (count as f64).sqrt(), "found {found}, and expected {expected}");
        Ok(())
    }))
}

fn gaussian() -> Vec<f32> {
    let bell = (0..=2 * RADIUS).map(|i| (-(i.abs_diff(RADIUS).pow(2) as f32) / 8.0).exp());
    let total: f32 = bell.clone().sum();
    bell.map(|it| it / total).collect()
}

fn filter(gpu: &Context, row: &Row, side: usize) -> Result<Sampler> {
    fn work([x, w]: &[Array<f32>; 2]) -> Expr<'_, f32> {
        x.correlate(w, Edge::Mirror).correlate(w.t(), Edge::Mirror)
    }
    let state = [noise(gpu, &[side; 2], 0)?, Array::upload(gpu, [1, 2 * RADIUS + 1], &gaussian())?];
    let issue = |gpu: &Context, state: &mut [Array<f32>; 2], passes| {
        Ok((0..passes).try_for_each(|_| work(state).eval(&gpu.frame()).map(drop))?)
    };
    let taps = move |centre: usize| {
        gaussian().into_iter().enumerate().map(move |(k, weight)| {
            let i = (centre + k + 2 * side - RADIUS) % (2 * side);
            (i.min(2 * side - 1 - i), weight)
        })
    };
    let job = Job::new(gpu, row, state, issue).reset(move |gpu, state| issue(gpu, state, 1));
    Ok(job.check(move |gpu, state| {
        let frame = gpu.frame();
        let result = work(state).eval(&frame)?;
        some_of(result.len()).try_for_each(|i| {
            let line = |y| taps(i % side).map(|(x, w)| w * noise_at(y * side + x, 0)).sum::<f32>();
            let expected: f32 = taps(i / side).map(|(y, w)| w * line(y)).sum();
            let found = element(&result, i)?;
            ensure!((found - expected).abs() < 1e-5, "element {i} is {found}, not {expected}");
            Ok(())
        })
    }))
}

struct Deconvolution {
    seen: Array<f32>,
    otf: Array<Complex<f32>>,
    estimate: Array<f32>,
}

impl Deconvolution {
    fn step(&mut self, frame: &Frame<'_>) -> vkarena::Result<()> {
        let Self { seen, otf, estimate } = self;
        let side = seen.shape()[1];
        estimate.update(frame, |u| {
            let ratio = &*seen / (u.rfft([0, 1]) * &*otf).irfft([0, 1], side);
            u * (ratio.rfft([0, 1]) * otf.conj()).irfft([0, 1], side)
        })
    }
}

fn deconvolve(gpu: &Context, row: &Row, side: usize) -> Result<Sampler> {
    let (frame, weights) = (gpu.frame(), Array::upload(gpu, [2 * RADIUS + 1], &gaussian())?);
    let line = weights.pad([[0, side - weights.len()]], Edge::Zero);
    let line = line.shift(0, -(RADIUS as isize), Edge::Wrap);
    let mut state = Deconvolution {
        seen: noise(gpu, &[side; 2], 0)?,
        otf: (line.insert_axis(1) * &line).rfft([0, 1]).to_array(&frame)?,
        estimate: Expr::full([side; 2], 1.0).to_array(&frame)?,
    };
    let graph = match row.id {
        "transform-deconvolve" => None,
        _ => Some(gpu.record(|frame| state.step(frame))?),
    };
    let issue = move |gpu: &Context, state: &mut Deconvolution, steps| match &graph {
        Some(graph) => Ok(graph.replay(steps)?),
        None => Ok((0..steps).try_for_each(|_| state.step(&gpu.frame()))?),
    };
    let job = Job::new(gpu, row, state, issue).reset(|gpu, state| {
        state.step(&gpu.frame())?;
        Ok(state.estimate.assign(&gpu.frame(), 1.0)?)
    });
    // Every step gives the estimate the brightness of what was seen, which is half that of the start.
    Ok(job.check(|gpu, state| {
        let error = (&state.estimate - &state.seen).mean().eval(&gpu.frame())?.item()?;
        ensure!(error.abs() < 1e-4, "the mean is off by {error}");
        Ok(())
    }))
}
