//! vkarena's side of the table, written as its manual would have a user write it.

pub mod bandwidth;
mod host;
mod steps;

use crate::job::{Device, Sampler};
use crate::row::{Row, Work};
use anyhow::Result;
use vkarena::Context;

mod kernels {
    vkarena::include_kernels!();
}

pub const NAME: &str = "vkarena";

impl Device for Context {
    fn flush(&self) -> Result<()> {
        Ok(Context::flush(self)?)
    }
    fn wait(&self) -> Result<()> {
        Ok(Context::wait(self)?)
    }
    fn peak_reserved(&self) -> u64 {
        self.memory().peak_reserved
    }
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    // What earlier rows left idle is no part of this one.
    gpu.trim()?;
    Ok(Some(match row.work {
        Work::Steps(steps) => steps::sampler(gpu, row, steps)?,
        Work::Allocate(lifetime) => host::allocate(gpu, row, lifetime)?,
        Work::Dispatch { temporaries, live_buffers } => {
            host::dispatch(gpu, row, temporaries, live_buffers)?
        }
        Work::Transfer { direction, pinned: false } => bandwidth::ordinary(gpu, row, direction)?,
        Work::Transfer { direction, pinned: true } => bandwidth::pinned(gpu, row, direction)?,
        Work::Streams => crate::streams::sampler(gpu, row)?,
        Work::Axpy => bandwidth::axpy(gpu, row)?,
        Work::Array => return crate::arrays::sampler(gpu, row),
        Work::Op => return crate::ops::sampler(gpu, row),
    }))
}
