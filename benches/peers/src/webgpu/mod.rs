//! wgpu at its best: no validation layers, no checks in its shaders, constants folded in, one
//! pass and one bind group a submit where the work allows it, and the best batch of several.

mod bandwidth;
mod device;
mod steps;

use crate::job::{Job, Sampler};
use crate::row::{Lifetime, Row, Steps, Work};
use anyhow::{Result, ensure};
pub use device::Wgpu;
use std::hint::black_box;

pub fn sampler(gpu: &Wgpu, row: &Row) -> Result<Option<Sampler>> {
    Ok(Some(match row.work {
        Work::Steps(steps @ (Steps::Wait | Steps::Item)) => steps::sampler(gpu, row, steps)?,
        _ if gpu.spins => return Ok(None),
        // It has no way to submit a compute pass twice.
        Work::Steps(Steps::Replay(_)) => return Ok(None),
        Work::Steps(steps) => steps::sampler(gpu, row, steps)?,
        // With many live it would take minutes, since each of its drops visits them all.
        Work::Allocate(Lifetime::Buffer { live_buffers: 0 }) => allocate(gpu, row),
        Work::Transfer { direction, pinned } => bandwidth::transfer(gpu, row, direction, pinned)?,
        Work::Copy => bandwidth::copy_on_device(gpu, row),
        Work::Axpy => bandwidth::axpy(gpu, row)?,
        _ => return Ok(None),
    }))
}

fn allocate(gpu: &Wgpu, row: &Row) -> Sampler {
    let (len, before) = (row.len, gpu.allocated());
    Job::new(gpu, row, (), move |gpu, _, repeat| {
        (0..repeat).for_each(|_| drop(black_box(gpu.storage(len))));
        Ok(())
    })
    .check(move |gpu, _| {
        let after = gpu.allocated();
        ensure!(after <= before, "{before} bytes were in use before, and {after} after");
        Ok(())
    })
}
