//! Where a frame's work goes: to its stream, or into a recording. The code that turns a call
//! into commands is written once, against this.

use std::fmt::Display;

use super::arena::{ArenaScratch, FrameArena};
use super::host::StagingGuard;
use super::issue::Work;
use super::{BlockPtr, BlockRef, Bulk, Engine, Owner, Recording, Temporary};
use crate::memory::Storage;
use crate::stream::command::{self, Emit, Operand, Place};
use crate::stream::{HostCopy, Purpose};
use crate::types::error::{Error, Result};
use crate::types::stats::Site;
use crate::vulkan::Placement;

const THROUGH_ANOTHER_FRAME: &str = "issue work through another frame";

#[derive(Clone, Copy)]
pub struct Sink<'a> {
    pub engine: &'a Engine,
    recording: Option<&'a Recording<'a>>,
    /// The arena of the frame, if it has a fixed one. Scratch comes from there while it has room.
    fixed_arena: Option<&'a FrameArena>,
    /// The work fills a new buffer or texture, which happens at once even during a recording.
    initial: bool,
}

/// Memory for the commands of one call. It can go back as soon as they are issued.
pub struct Scratch<'a> {
    pub operand: Operand,
    _source: Source<'a>,
}

/// What keeps scratch memory from other uses.
#[allow(dead_code, reason = "the fields are only dropped")]
enum Source<'a> {
    Recording,
    Arena(ArenaScratch<'a>),
    Pool(BlockRef<'a>),
    Staging(StagingGuard<'a>),
}

impl<'a> Sink<'a> {
    #[inline]
    pub fn for_frame(engine: &'a Engine, arena: &'a FrameArena) -> Self {
        let fixed_arena = arena.is_fixed().then_some(arena);
        Self { engine, recording: None, fixed_arena, initial: false }
    }

    #[inline]
    pub fn for_recording(engine: &'a Engine, recording: &'a Recording<'a>) -> Self {
        Self { engine, recording: Some(recording), fixed_arena: None, initial: false }
    }

    pub fn for_new_object(engine: &'a Engine) -> Self {
        Self { engine, recording: None, fixed_arena: None, initial: true }
    }

    /// Where an argument lies, if work here may use it.
    #[inline(always)]
    pub fn admit(&self, ptr: &BlockPtr, what: impl Display) -> Result<Place> {
        let flaw = match (ptr.owner, self.recording) {
            _ if !ptr.engine().shares_device_with(self.engine) => {
                "belongs to another Context: copy it over through the host"
            }
            (Owner::Object | Owner::Wrapper, _) | (Owner::Frame, None) => return Ok(ptr.place()),
            (Owner::Recording(id), Some(recording)) if id == recording.id => {
                return Ok(ptr.place());
            }
            (Owner::Frame, Some(_)) => {
                "is a temporary of a frame outside this recording, and would be gone before a \
                 replay: make it a Buffer or a Texture, or take it from the recording's frame"
            }
            (Owner::Recording(_), _) => {
                "is a temporary of a recording that this frame is no part of: use that \
                 recording's frame"
            }
        };
        Err(Error::invalid_argument(format!("{what} {flaw}")))
    }

    /// Device memory of unspecified contents, of between 1 and `Limits::buffer_bytes` bytes.
    pub fn scratch(&self, bytes: u64, site: Site) -> Result<Scratch<'a>> {
        let (place, start, source) = if let Some(recording) = self.recording {
            (Place::Temporary(recording.temporary(Temporary::Bytes(bytes))?), 0, Source::Recording)
        } else if let Some(scratch) =
            self.fixed_arena.and_then(|arena| arena.scratch(self.engine, bytes))
        {
            (Place::Block(scratch.block), scratch.offset, Source::Arena(scratch))
        } else {
            let block = self.engine.allocate_buffer(Placement::Device, bytes, None, site)?;
            (Place::Block(block.id()), 0, Source::Pool(block))
        };
        Ok(Scratch { operand: Operand::new(place, start..start + bytes), _source: source })
    }

    /// Host data for the device to read, which `write` fills in; at least one byte. It is the
    /// last memory that a call takes, and a call takes it once: see [`StagingGuard`].
    pub fn data(
        &self,
        bytes: usize,
        site: Site,
        write: impl FnOnce(&mut [u8]),
    ) -> Result<Scratch<'a>> {
        if let Some(recording) = self.recording {
            return Ok(Scratch {
                operand: recording.constant(bytes, write)?,
                _source: Source::Recording,
            });
        }
        let mut staged = self.engine.stage(bytes as u64..bytes as u64, None, site)?;
        // SAFETY: the reservation is new.
        unsafe { staged.write(write) }?;
        Ok(Scratch { operand: staged.operand(), _source: Source::Staging(staged) })
    }

    /// Fails where `issue` would for the order of calls, so that a call can fail before it acts.
    pub fn check_open(&self) -> Result<()> {
        // SAFETY: there are no commands.
        unsafe { self.issue(&|_| (), 0) }
    }

    /// Issues or records all of the work, or none. `realigned` counts its aligned copies.
    ///
    /// # Safety
    /// As [`Engine::issue`], and every operand must have passed [`admit`](Self::admit) or come from
    /// this sink.
    #[inline]
    pub unsafe fn issue(&self, work: Work<'_>, realigned: u64) -> Result<()> {
        if let Some(recording) = self.recording {
            // SAFETY: the caller's promise.
            return unsafe { recording.record(work, realigned) };
        }
        let state = self.engine.enter()?;
        if !self.initial {
            state.check_not_recording(THROUGH_ANOTHER_FRAME)?;
        }
        // SAFETY: the caller's promise.
        unsafe { self.engine.issue_locked(state, work, realigned) }
    }

    /// Issues or records a copy between two buffers, on a transfer queue if it crosses the bus, and
    /// by a kernel if that is faster.
    ///
    /// # Safety
    /// As [`issue`](Self::issue). The operands must be equally long, not empty, and apart.
    pub unsafe fn copy(&self, from: Operand, to: Operand) -> Result<()> {
        let (device, bytes) = (&self.engine.device, from.len());
        let suits_transfer_queue = self.recording.is_none() && HostCopy::is_large(device, bytes);
        let suits_kernel = bytes >= device.abilities.workarounds.kernel_copy_bytes;
        let mut bulk = None;
        if suits_transfer_queue || suits_kernel {
            let state = self.engine.enter()?;
            let storages = [from, to].map(|it| it.block().map(|id| &state.pool.blocks[id].storage));
            let on_host = storages.map(|it| it.is_some_and(Storage::is_on_host));
            if suits_transfer_queue && on_host[0] != on_host[1] {
                state.check_not_recording(THROUGH_ANOTHER_FRAME)?;
                let purpose = if on_host[1] { Purpose::CopyToHost } else { Purpose::Upload };
                let work = |emit: Emit<'_>| command::copy(emit, from, to);
                let copy = HostCopy { purpose, is_large: true, ends_on_arrival: false };
                // SAFETY: the caller's promise.
                return unsafe { self.engine.issue_copy(state, copy, &work) }.map(drop);
            }
            // Foreign memory may be the host's.
            let is_on_device =
                on_host == [false; 2] && !storages.into_iter().flatten().any(Storage::is_foreign);
            drop(state);
            if suits_kernel && is_on_device {
                bulk = Bulk::copy(self.engine, from, to)?;
            }
        }
        let work = |emit: Emit<'_>| {
            for part in Bulk::rest(bulk.as_ref(), 0..bytes) {
                command::copy(emit, from.part(part.clone()), to.part(part));
            }
            if let Some(bulk) = &bulk {
                bulk.emit(emit, &[to, from], &[]);
            }
        };
        // SAFETY: the caller's promise, and the kernel's ranges are aligned and within its limits.
        unsafe { self.issue(&work, 0) }
    }
}
