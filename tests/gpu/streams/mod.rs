//! Streams, transfer queues and futures. Most of these run on simulated queues, where a batch runs
//! only once something needs it. So they can tell what a call has waited for, with no clock.

mod futures;
mod order;
mod overlap;
mod rotation;

use vkarena::{Context, Slice};

use crate::shaders::core::Count;
use crate::support::{Gpu, on_several_queues};

/// Copies of this many `u32` go to the transfer queues.
const LARGE: usize = 1024;

fn card() -> Gpu {
    on_several_queues(|builder, quirks| {
        (quirks.large_copy_bytes = Some(4 * LARGE as u64), builder).1
    })
}

/// `x ← 3x + step`.
fn count(gpu: &Context, x: &mut Slice<u32>, step: u32) {
    gpu.frame().run(x.len(), Count { x, step }).unwrap();
}
