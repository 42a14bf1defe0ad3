//! Commands that are being recorded for a graph, and the rules for what else may happen meanwhile.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use super::claims::Access;
use super::issue::Work;
use super::{BlockRef, Engine, State};
use crate::memory::BlockId;
use crate::stream::List;
use crate::stream::command::{Operand, Place};
use crate::types::ALIGNMENT;
use crate::types::barrier::Barrier;
use crate::types::error::{Error, Result, refuse};
use crate::types::lock;
use crate::types::stats::Bytes;
use crate::types::texture_desc::TextureDesc;

/// What the engine knows of a recording whose closure is running.
pub struct Open {
    id: u32,
    thread: ThreadId,
    /// The blocks that it has a reference to, and whether it writes each.
    used: BTreeMap<BlockId, bool>,
}

#[derive(Clone, Copy, Debug)]
pub enum Temporary {
    Bytes(u64),
    Image(TextureDesc),
}

#[derive(Default)]
pub struct RecordedWork {
    pub commands: List,
    pub temporaries: Vec<Temporary>,
    /// The host data that its commands read.
    pub constants: Vec<u8>,
    pub realigned: u64,
}

/// Its drop releases the blocks that it has used, unless `finish` has handed them on.
pub struct Recording<'a> {
    engine: &'a Engine,
    pub id: u32,
    recorded: Mutex<RecordedWork>,
}

impl<'a> Recording<'a> {
    pub fn begin(engine: &'a Engine) -> Result<Self> {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let id = NEXT.fetch_add(1, Relaxed);
        let open = Open { id, thread: thread::current().id(), used: BTreeMap::new() };
        engine.enter()?.recordings.push(open);
        Ok(Self { engine, id, recorded: Mutex::default() })
    }

    /// The number of a new temporary.
    pub fn temporary(&self, temporary: Temporary) -> Result<u32> {
        let temporaries = &mut lock(&self.recorded).temporaries;
        let index = u32::try_from(temporaries.len());
        let index = index.map_err(|_| Error::too_large("a recording has too many temporaries"))?;
        temporaries.push(temporary);
        Ok(index)
    }

    /// Keeps `bytes` bytes of host data for every replay.
    pub(super) fn constant(&self, bytes: usize, write: impl FnOnce(&mut [u8])) -> Result<Operand> {
        let constants = &mut lock(&self.recorded).constants;
        let start = constants.len().next_multiple_of(ALIGNMENT as usize);
        self.engine.bytes_of(1, start.saturating_add(bytes))?;
        constants.try_reserve(start + bytes - constants.len()).map_err(|_| {
            Error::exhausted(
                bytes as u64,
                format!("out of host memory: a recording needs a copy of {}", Bytes(bytes as u64)),
            )
        })?;
        constants.resize(start + bytes, 0);
        write(&mut constants[start..]);
        Ok(Operand::new(Place::Constants, start as u64..constants.len() as u64))
    }

    /// # Safety
    /// As [`Sink::issue`](super::Sink::issue).
    pub(super) unsafe fn record(&self, work: Work<'_>, realigned: u64) -> Result<()> {
        let mut guard = self.engine.enter()?;
        let State { recordings, pool, .. } = &mut *guard;
        let open = recordings.iter_mut().find(|open| open.id == self.id);
        let used = &mut open.expect("a recording is open until it is finished").used;
        let mut recorded = lock(&self.recorded);
        recorded.realigned += realigned;
        work(&mut |command| {
            for operand in command.operands {
                let Some(block) = operand.block() else { continue };
                *used.entry(block).or_insert_with(|| {
                    pool.retain(block);
                    false
                }) |= operand.writes;
            }
            recorded.commands.push(Barrier::default(), command);
        });
        Ok(())
    }

    /// What was recorded, and the blocks that it uses.
    pub fn finish(self) -> (RecordedWork, Vec<BlockRef<'a>>) {
        (std::mem::take(&mut lock(&self.recorded)), self.close())
    }

    fn close(&self) -> Vec<BlockRef<'a>> {
        let Some(mut state) = self.engine.lock() else { return Vec::new() };
        let mine = state.recordings.extract_if(.., |open| open.id == self.id);
        let blocks = mine.flat_map(|open| open.used.into_keys());
        // SAFETY: `record` took a reference to each.
        blocks.map(|block| unsafe { BlockRef::new(self.engine, block) }).collect()
    }
}

impl Drop for Recording<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

impl State {
    /// Work that bypasses a recording would be missing from its replays, with no sign of it.
    #[inline]
    pub(super) fn check_not_recording(&self, action: &str) -> Result<()> {
        if self.recordings.iter().any(|open| open.thread == thread::current().id()) {
            refuse!(
                "this thread cannot {action} while it is recording a graph, since replays would \
                 lack that work: use the frame that `record` passes in, or do it before or after"
            );
        }
        Ok(())
    }

    /// The recorded work has not run, so the host would read or write the memory too early.
    pub(super) fn check_host_access(&self, access: &Access) -> Result<()> {
        let conflicts = |open: &Open| {
            let written = open.used.get(&access.block);
            written.is_some_and(|&written| {
                written || access.writes || open.thread == thread::current().id()
            })
        };
        if self.recordings.iter().any(conflicts) {
            refuse!(
                "the host cannot read or write a buffer or texture that an open recording has \
                 used, since the recorded work has not run: do it before `record`, or after a replay"
            );
        }
        Ok(())
    }
}
