//! Work that is bound by the bus or by device memory.

use super::device::{READABLE, Wgpu};
use crate::job::{Job, Sampler};
use crate::problem::{BLOCK, GROUP, SCALE, check_axpy, check_same, random};
use crate::row::{Direction, Row};
use anyhow::Result;
use wgpu::BufferUsages as Usage;

fn copy(gpu: &Wgpu, from: &wgpu::Buffer, to: &wgpu::Buffer) -> Result<()> {
    gpu.submit(|encoder| encoder.copy_buffer_to_buffer(from, 0, to, 0, None));
    Ok(())
}

pub fn transfer(gpu: &Wgpu, row: &Row, direction: Direction, pinned: bool) -> Result<Sampler> {
    let (len, data) = (row.len, random(row.len, 5));
    Ok(match (direction, pinned) {
        (Direction::Up, false) => {
            Job::new(gpu, row, (gpu.storage(len), data), |gpu, (to, data), _| {
                gpu.write(to, data);
                Ok(())
            })
            .check(move |gpu, (to, data)| check_same(&gpu.read_end(to, len)?, data))
        }
        // wgpu puts a `MAP_WRITE` buffer in device memory if it can, and a copy from there would not
        // cross the bus. One that the host may read is in the host's memory.
        (Direction::Up, true) => {
            let host = gpu.buffer(len, READABLE | Usage::COPY_SRC);
            copy(gpu, &gpu.upload(&data), &host)?;
            Job::new(gpu, row, gpu.storage(len), move |gpu, to, _| copy(gpu, &host, to))
                .check(move |gpu, to| check_same(&gpu.read_end(to, len)?, &data))
        }
        (Direction::Down, false) => {
            let (from, staging) = (gpu.upload(&data), gpu.buffer(len, READABLE));
            Job::new(gpu, row, vec![0.0; len], move |gpu, into, _| {
                copy(gpu, &from, &staging)?;
                gpu.map(&staging, |floats| into.copy_from_slice(floats))
            })
            .check(move |_, into| check_same(into, &data))
        }
        (Direction::Down, true) => {
            let from = gpu.upload(&data);
            Job::new(gpu, row, gpu.buffer(len, READABLE), move |gpu, to, _| copy(gpu, &from, to))
                .check(move |gpu, to| gpu.map(to, |found| check_same(found, &data))?)
        }
    })
}

/// `len` floats that repeat [`BLOCK`].
fn tiled(gpu: &Wgpu, len: usize) -> wgpu::Buffer {
    let (block, buffer) = (gpu.upload(&BLOCK), gpu.storage(len));
    gpu.submit(|encoder| {
        for start in (0..buffer.size()).step_by(block.size() as usize) {
            encoder.copy_buffer_to_buffer(&block, 0, &buffer, start, None);
        }
    });
    buffer
}

pub fn copy_on_device(gpu: &Wgpu, row: &Row) -> Sampler {
    let from = tiled(gpu, row.len);
    Job::new(gpu, row, gpu.storage(row.len), move |gpu, to, passes| {
        (0..passes).try_for_each(|_| copy(gpu, &from, to))
    })
    .check(|gpu, to| check_same(&gpu.read_end(to, BLOCK.len())?, &BLOCK))
}

pub fn axpy(gpu: &Wgpu, row: &Row) -> Result<Sampler> {
    let (quads, passes) = (row.len / 4, row.repeat);
    let constants = [("a", SCALE.into()), ("n", quads as f64)];
    let kernel = gpu.kernel(include_str!("../../shaders/wgsl/axpy.wgsl"), "axpy", &constants);
    let (x, y) = (tiled(gpu, row.len), gpu.storage(row.len));
    let (group, groups) = (gpu.group(&kernel, [&x, &y]), quads.div_ceil(GROUP) as u32);
    let width = groups.min(1 << 15);
    Ok(Job::new(gpu, row, y, move |gpu, _, passes| {
        gpu.submit(|encoder| {
            let mut pass = kernel.pass(encoder);
            pass.set_bind_group(0, &group, &[]);
            (0..passes).for_each(|_| pass.dispatch_workgroups(width, groups.div_ceil(width), 1));
        });
        Ok(())
    })
    .reset(move |gpu, y| copy(gpu, &x, y))
    .check(move |gpu, y| check_axpy(&gpu.read_end(y, BLOCK.len())?, passes)))
}
