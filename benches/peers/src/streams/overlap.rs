//! A loop that uploads, computes and downloads, written with no thought of queues.

use super::IN_FLIGHT;
use crate::job::{Job, Sampler, time};
use crate::ours::bandwidth::{axpy_once, tiled};
use crate::problem::{BLOCK, check_axpy};
use crate::row::Row;
use crate::table::Sizes;
use anyhow::Result;
use std::collections::VecDeque;
use std::sync::OnceLock;
use vkarena::{Buffer, Context, DeviceKind, Download};

const KERNEL_SECONDS: f64 = 1.4e-3;
static PASSES: OnceLock<usize> = OnceLock::new();

/// The floats that a turn moves each way.
pub fn len(sizes: &Sizes) -> usize {
    (sizes.large / 16).max(1 << 20)
}

/// Finds how many passes of axpy take [`KERNEL_SECONDS`] on this device.
pub fn find_passes(gpu: &Context) -> Result<()> {
    const TRIED: usize = 100;
    let (len, mut passes) = (len(&Sizes::of(gpu.device())), 2);
    let (x, mut y) = (tiled(gpu, len)?, tiled(gpu, len)?);
    for _ in 0..if gpu.device().kind == DeviceKind::Software { 0 } else { 10 } {
        let issue = || (0..TRIED).try_for_each(|_| axpy_once(&gpu.frame(), &x, &mut y));
        let each = time(gpu, issue)?.wall / TRIED as f64;
        passes = passes.max((KERNEL_SECONDS / each).round() as usize);
    }
    PASSES.get_or_init(|| passes);
    Ok(())
}

/// The passes of axpy in one turn, for every contender.
pub fn passes() -> usize {
    *PASSES.get().expect("`main` finds them first")
}

fn check_turn(result: &[f32]) -> Result<()> {
    result.chunks(BLOCK.len()).try_for_each(|block| check_axpy(block, passes()))
}

pub fn through_host_buffers(gpu: &Context, row: &Row) -> Result<Sampler> {
    let (x, mut input) = (tiled(gpu, row.len)?, gpu.host_buffer(row.len)?);
    gpu.frame().copy(&x, &mut input)?;
    let outputs = (0..IN_FLIGHT).map(|_| gpu.host_buffer(row.len));
    let outputs: Vec<Buffer<f32>> = outputs.collect::<Result<_, _>>()?;
    Ok(Job::new(gpu, row, outputs, move |gpu, outputs, turns| {
        for turn in 0..turns {
            let frame = gpu.frame();
            let mut y = frame.alloc(x.len())?;
            frame.copy(&input, &mut y)?;
            (0..passes()).try_for_each(|_| axpy_once(&frame, &x, &mut y))?;
            frame.copy(&y, &mut outputs[turn % IN_FLIGHT])?;
        }
        Ok(())
    })
    .reset(|gpu, outputs| Ok(outputs.iter_mut().try_for_each(|it| gpu.frame().fill(it, 0.0))?))
    .check(|_, outputs| outputs.iter().try_for_each(|it| it.map(check_turn)?)))
}

pub fn through_vecs(gpu: &Context, row: &Row, in_flight: usize) -> Result<Sampler> {
    let x = tiled(gpu, row.len)?;
    let input = x.to_vec()?;
    Ok(Job::new(gpu, row, vec![0.0; row.len], move |gpu, output, turns| {
        let mut pending = VecDeque::<Download<f32>>::new();
        for turn in 1..=turns {
            let frame = gpu.frame();
            let mut y = frame.upload(&input)?;
            (0..passes()).try_for_each(|_| axpy_once(&frame, &x, &mut y))?;
            pending.push_back(y.download()?);
            let due = if turn == turns { pending.len() } else { pending.len() / in_flight };
            pending.drain(..due).try_for_each(|download| download.wait_into(output))?;
        }
        Ok(())
    })
    .reset(|_, output| {
        output.fill(0.0);
        Ok(())
    })
    .check(|_, output| check_turn(output)))
}
