//! vkarena's side of the table, written as its manual would have a user write it.

pub mod bandwidth;
mod host;
mod steps;
pub mod tools;

use crate::job::{Device, Sampler};
use crate::row::{Row, Steps, Work};
use anyhow::Result;
use steps::Numbers;
use vkarena::Context;

mod kernels {
    vkarena::include_kernels!();
}

pub const NAME: &str = "vkarena";
pub const SPECIALIZED: &str = "vkarena specialized";
pub const WITH_FEW: &str = "vkarena with ten";

impl Device for Context {
    fn flush(&self) -> Result<()> {
        Ok(Context::flush(self)?)
    }
    fn wait(&self) -> Result<()> {
        Ok(Context::wait(self)?)
    }
    fn wake(&self) -> Result<()> {
        let frame = self.frame();
        Ok(vkarena::ops::iota(&frame, 0u32, 1, &mut frame.alloc(1)?)?)
    }
    fn peak_reserved(&self) -> u64 {
        self.memory().peak_reserved
    }
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    // What earlier rows left idle is no part of this one.
    gpu.trim()?;
    Ok(Some(match row.work {
        Work::Steps(steps) => steps::sampler(gpu, row, steps, Numbers::Pushed)?,
        Work::Allocate(lifetime) => host::allocate(gpu, row, lifetime)?,
        Work::Dispatch { temporaries, live_buffers } => {
            host::dispatch(gpu, row, temporaries, live_buffers)?
        }
        Work::Transfer { direction, pinned: false } => bandwidth::ordinary(gpu, row, direction)?,
        Work::Transfer { direction, pinned: true } => bandwidth::pinned(gpu, row, direction)?,
        Work::Tools => tools::sampler(row)?,
        Work::Streams => crate::streams::sampler(gpu, row)?,
        Work::Copy => bandwidth::copy(gpu, row)?,
        Work::Axpy => bandwidth::axpy(gpu, row)?,
        Work::Array => return crate::arrays::sampler(gpu, row),
        Work::Op => return crate::ops::sampler(gpu, row),
    }))
}

/// A dispatch among ten temporaries and nothing else, which one among many is compared with.
pub fn with_few(_: &Context, row: &Row) -> Result<Option<Sampler>> {
    let Work::Dispatch { .. } = row.work else { return Ok(None) };
    host::dispatch(&Context::new()?, row, 10, 0).map(Some)
}

/// The step with specialization constants in place of push constants.
pub fn specialized(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    let Work::Steps(steps @ (Steps::Chain | Steps::Replay(2..))) = row.work else {
        return Ok(None);
    };
    steps::sampler(gpu, row, steps, Numbers::Specialized).map(Some)
}
