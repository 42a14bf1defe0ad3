//! Work on several queues, with semaphores placed by hand.

use super::Raw;
use super::bandwidth::AXPY;
use super::commands::{Commands, Side};
use super::device::{COMPUTE, DOWN, SECOND, UP};
use super::objects::{Buffer, Memory, Pipeline, Pool};
use crate::job::{Job, Sampler};
use crate::problem::{BLOCK, GROUP, SCALE, check_axpy};
use crate::row::Row;
use crate::streams::{IN_FLIGHT, REQUESTS, SMALL, passes};
use anyhow::{Result, ensure};
use ash::vk;
use std::time::{Duration, Instant};

pub fn sampler(raw: &Raw, row: &Row) -> Result<Option<Sampler>> {
    match row.id {
        "overlap-host" if raw.gpu().has_queue(DOWN) => overlap(raw, row).map(Some),
        "stream-urgent" if raw.gpu().has_queue(SECOND) => urgent(raw, row).map(Some),
        _ => Ok(None),
    }
}

fn axpy(commands: &Commands<'_>, pipeline: &Pipeline, [x, y]: [&Buffer; 2], passes: usize) {
    let quads = y.bytes / 16;
    commands.bind(pipeline, &[x, y], &[SCALE.to_bits(), quads as u32]);
    for _ in 0..passes {
        commands.barrier(Side::Shader, Side::Shader);
        commands.dispatch(quads.div_ceil(GROUP));
    }
}

fn overlap(raw: &Raw, row: &Row) -> Result<Sampler> {
    let (gpu, bytes, reused) =
        (raw.gpu(), row.len * 4, vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
    let mut input = Buffer::shared(gpu, bytes, Memory::Host)?;
    input.floats().chunks_mut(BLOCK.len()).for_each(|block| block.copy_from_slice(&BLOCK));
    let (x, pipeline) = (raw.upload(input.floats())?, Pipeline::new(gpu, AXPY, 2)?);
    let (mut copies, mut kernels) = (Pool::for_queue(gpu, UP, reused)?, Pool::new(gpu, reused)?);
    let mut slots = Vec::new();
    for _ in 0..IN_FLIGHT {
        let (y, output) = (
            Buffer::shared(gpu, bytes, Memory::Device)?,
            Buffer::shared(gpu, bytes, Memory::Host)?,
        );
        let up = copies.record(|commands| commands.copy((&input, 0), (&y, 0), bytes))?;
        let compute = kernels.record(|commands| axpy(commands, &pipeline, [&x, &y], passes()))?;
        let down = copies.record(|commands| {
            // Short pieces leave gaps on the bus for the uploads.
            for at in (0..bytes).step_by(640 << 10) {
                commands.copy((&y, at), (&output, at), (bytes - at).min(640 << 10));
            }
            commands.barrier(Side::Copy, Side::Host);
        })?;
        slots.push(([up, compute, down], output, y));
    }
    let state = (slots, (input, x, pipeline, copies, kernels));
    Ok(Job::new(raw, row, state, |raw, (slots, _), turns| {
        let (gpu, mut downloaded) = (raw.gpu(), [None; IN_FLIGHT]);
        for slot in (0..turns).map(|turn| turn % IN_FLIGHT) {
            let [up, compute, down] = slots[slot].0;
            let uploaded = gpu.submit_to(UP, downloaded[slot], &[up])?;
            let computed = gpu.submit_to(COMPUTE, Some((UP, uploaded)), &[compute])?;
            downloaded[slot] =
                Some((DOWN, gpu.submit_to(DOWN, Some((COMPUTE, computed)), &[down])?));
        }
        gpu.wait_idle()
    })
    .reset(|_, (slots, _)| {
        slots.iter_mut().for_each(|(_, output, _)| output.floats().fill(0.0));
        Ok(())
    })
    .check(|_, (slots, _)| {
        let mut blocks =
            slots.iter_mut().flat_map(|(_, output, _)| output.floats().chunks(BLOCK.len()));
        blocks.try_for_each(|block| check_axpy(block, passes()))
    }))
}

/// The request works in place on host memory, which is the least that it could do.
fn urgent(raw: &Raw, row: &Row) -> Result<Sampler> {
    let gpu = raw.gpu().clone();
    let (pipeline, mut pool) =
        (Pipeline::new(&gpu, AXPY, 2)?, Pool::new(&gpu, Default::default())?);
    let large = || Buffer::new(&gpu, row.len * 4, Memory::Device);
    let small = || Buffer::new(&gpu, SMALL * 4, Memory::Host);
    let (arrays, mut x, mut y) = ([large()?, large()?], small()?, small()?);
    let long = pool.record(|commands| axpy(commands, &pipeline, arrays.each_ref(), row.repeat))?;
    let request = pool.record(|commands| {
        axpy(commands, &pipeline, [&x, &y], 1);
        commands.barrier(Side::Shader, Side::Host);
    })?;
    Ok(Sampler::new(move |_| {
        let _alive = (&pipeline, &pool, &arrays);
        gpu.submit(&[long])?;
        let mut slowest = Duration::ZERO;
        for value in (0..REQUESTS).map(|value| value as f32) {
            std::thread::sleep(Duration::from_millis(10));
            let start = Instant::now();
            x.floats().fill(value);
            y.floats().fill(1.0);
            gpu.wait_on(SECOND, gpu.submit_to(SECOND, None, &[request])?)?;
            slowest = slowest.max(start.elapsed());
            ensure!(*y.floats() == [1.0 + SCALE * value; SMALL], "the result is wrong");
        }
        gpu.wait_idle().map(|()| slowest.as_secs_f64())
    }))
}
