//! Work that is recorded once and replayed.

mod liveness;
mod scratch;

use std::fmt;

use crate::api::context::Context;
use crate::api::frame::Frame;
use crate::engine::{OwnedBlockRef, Recording, Replay};
use crate::types::error::Result;
use crate::types::stats::Site;

/// Recorded work, from [`Context::record`]. Its barriers and command buffers were made once, so
/// a replay costs the host almost nothing.
///
/// It binds allocations, not variables, and keeps them alive until it is dropped. Values that
/// change between replays go in a buffer. It keeps its context open.
pub struct Graph {
    replay: Replay,
    scratch_bytes: u64,
    /// The graph's scratch blocks (at least one), then the user's blocks that it keeps alive.
    blocks: Vec<OwnedBlockRef>,
}

impl Graph {
    pub(crate) fn record(
        context: &Context,
        work: impl FnOnce(&Frame<'_>) -> Result<()>,
        site: Site,
    ) -> Result<Self> {
        let engine = &*context.engine;
        let recording = Recording::begin(engine)?;
        work(&Frame::recording(context, &recording))?;
        let (mut recorded, used) = recording.finish();
        let (own, scratch_bytes) = scratch::place(engine, &mut recorded, site)?;
        // SAFETY: the commands were valid when they were recorded. Each operand now lies in one of
        // the blocks, which the graph keeps for longer than its replay.
        let replay = unsafe { Replay::new(engine, recorded.commands, recorded.realigned) }?;
        Ok(Self {
            replay,
            scratch_bytes,
            blocks: own.into_iter().chain(used).map(OwnedBlockRef::new).collect(),
        })
    }

    /// Issues the recorded work `times` times, one after the other. Like all work it is ordered
    /// on a stream, the one that recorded it, and blocks only while too much is in flight.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if memory that it uses is mapped, or
    /// this thread is recording. If the driver fails midway, some of the work has been issued.
    pub fn replay(&self, times: usize) -> Result<()> {
        // SAFETY: the replay was made for the engine of its blocks.
        unsafe { self.blocks[0].engine().replay(&self.replay, times) }
    }

    /// Bytes of temporaries, known before the first replay. They are packed by liveness: two
    /// share room unless one is used between two uses of the other.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch_bytes
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("scratch_bytes", &self.scratch_bytes).finish_non_exhaustive()
    }
}
