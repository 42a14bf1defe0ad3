//! The floor: hand-written ash, with no tracking, no robustness and no safety.
//!
//! Every handle here is made from the one device and outlives the work that uses it, since each
//! owner waits for the device before it destroys anything. The `SAFETY` comments lean on that.

mod bandwidth;
mod commands;
mod device;
mod objects;
mod queues;
mod steps;
mod stream;

use crate::job::{Job, Sampler};
use crate::row::{Lifetime, Row, Steps, Unit, Work};
use anyhow::{Result, ensure};
use objects::{Buffer, Memory};
pub use stream::Raw;

/// How a shader finds its buffers.
#[derive(Clone, Copy, PartialEq)]
pub enum Binding {
    /// Push descriptors.
    Descriptors,
    /// One ordinary descriptor set, written once.
    Sets,
    Addresses,
}

pub fn sampler(raw: &Raw, row: &Row, binding: Binding) -> Result<Option<Sampler>> {
    Ok(Some(match row.work {
        _ if row.unit == Unit::Reserved => return Ok(None),
        Work::Steps(steps @ (Steps::Chain | Steps::Changing | Steps::Replay(_))) => {
            steps::sampler(raw, row, steps, binding)?
        }
        _ if binding != Binding::Descriptors => return Ok(None),
        Work::Steps(steps) => steps::sampler(raw, row, steps, binding)?,
        Work::Allocate(Lifetime::Buffer { live_buffers: 0 }) => allocate(raw, row)?,
        Work::Transfer { direction, pinned: false } => bandwidth::ordinary(raw, row, direction)?,
        Work::Transfer { direction, pinned: true } => bandwidth::pinned(raw, row, direction)?,
        Work::Copy => bandwidth::copy(raw, row)?,
        Work::Axpy => bandwidth::axpy(raw, row)?,
        Work::Streams => return queues::sampler(raw, row),
        _ => return Ok(None),
    }))
}

/// A `VkBuffer` made, bound and destroyed, on memory that an allocator found in no time.
fn allocate(raw: &Raw, row: &Row) -> Result<Sampler> {
    let home = Buffer::new(raw.gpu(), row.len * 4, Memory::Device)?;
    let expected = row.repeat;
    Ok(Job::new(raw, row, (home, 0), |_, (home, made), repeat| {
        *made = (0..repeat).filter(|_| home.alias_briefly().is_ok()).count();
        Ok(())
    })
    .check(move |_, (_, made)| {
        ensure!(*made == expected, "the driver made {made} buffers of {expected}");
        Ok(())
    }))
}
