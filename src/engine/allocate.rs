//! The one allocation path: reuse, reap, allocate; then wait, give up idle memory and retry; only
//! then fail. And the one way back.

use std::time::Duration;

use super::{BlockRef, Engine, Guard, State};
use crate::memory::{BlockId, Fit, LedgerEntry, Request};
use crate::stream::command::{Command, CommandKind, Operand, Place};
use crate::types::CommandNumber;
use crate::types::error::{Error, Result};
use crate::types::stats::{Bytes, Holder, HolderKind, Line, Site, Table};
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::{Placement, process};

/// Other threads can make memory idle as fast as it is given up, so the retries are bounded.
const RETRIES: usize = 32;

impl Engine {
    /// The bytes of `len` elements, if one buffer can hold them.
    #[inline]
    pub fn bytes_of(&self, element_bytes: usize, len: usize) -> Result<u64> {
        let bytes = element_bytes as u128 * len as u128;
        if element_bytes > 0 && bytes <= self.device.limits().buffer_bytes.into() {
            return Ok(bytes as u64);
        }
        Err(self.bad_size(element_bytes, len))
    }

    #[cold]
    fn bad_size(&self, element_bytes: usize, len: usize) -> Error {
        if element_bytes == 0 {
            return Error::invalid_argument("a buffer's element type cannot be of size zero");
        }
        let most = self.device.limits().buffer_bytes;
        Error::too_large(format!(
            "{len} elements of {element_bytes} bytes are more than the {} ({most} bytes) that one \
             buffer can entry on {}: split the data over several",
            Bytes(most),
            self.device.abilities.info.name
        ))
    }

    /// A block of a size that `bytes_of` passed. `site` is named if memory runs out.
    #[inline]
    pub fn allocate_buffer(
        &self,
        placement: Placement,
        bytes: u64,
        entry: Option<LedgerEntry>,
        site: Site,
    ) -> Result<BlockRef<'_>> {
        self.allocate(
            if bytes == 0 { Request::Nothing } else { Request::Buffer(placement, bytes) },
            entry,
            site,
        )
    }

    /// An image that commands can use, for a texture that `check_texture` passed.
    pub fn allocate_image(&self, desc: &TextureDesc, entry: LedgerEntry) -> Result<BlockRef<'_>> {
        let block_ref = self.allocate(Request::Image(desc.layout), Some(entry), entry.site)?;
        if self.lock_checked()?.pool.blocks[block_ref.block].unprepared {
            let levels =
                [Operand::new(Place::Block(block_ref.block), 0..desc.levels() as u64).written()];
            // SAFETY: the levels are those of an image that nothing else can reach yet.
            unsafe { self.issue(&|emit| emit(Command::new(CommandKind::PrepareImage, &levels))) }?;
            super::lock(&self.state).pool.blocks[block_ref.block].unprepared = false;
        }
        Ok(block_ref)
    }

    #[inline]
    pub fn allocate(
        &self,
        request: Request,
        entry: Option<LedgerEntry>,
        site: Site,
    ) -> Result<BlockRef<'_>> {
        let mut state = self.lock_checked()?;
        let reused = state.pool.reuse(request);
        self.reap(&mut state);
        let (mut state, block) = match reused {
            Some(block) => (state, block),
            None => {
                let requested = match request {
                    Request::Buffer(_, bytes) | Request::Staging(bytes) => bytes,
                    _ => entry.map_or(0, |entry| entry.bytes),
                };
                self.retry_after_reclaim(state, (requested, site), |state, fit| {
                    match state.pool.reuse(request) {
                        Some(block) => Ok(block),
                        None => state.pool.create(request, fit),
                    }
                })?
            }
        };
        state.pool.set_ledger_entry(block, entry);
        Ok(BlockRef { engine: self, block })
    }

    /// Tries `create` until it works or no idle memory is left to give up.
    #[cold]
    pub fn retry_after_reclaim<'a, T>(
        &'a self,
        mut state: Guard<'a>,
        (requested, site): (u64, Site),
        mut create: impl FnMut(&mut State, Fit) -> Result<T>,
    ) -> Result<(Guard<'a>, T)> {
        let (mut attempt, mut retries) = (create(&mut state, Fit::Padded), 0);
        while attempt.as_ref().is_err_and(Error::is_out_of_memory) && retries < RETRIES {
            let ring_to_keep = state.pool.pages.headroom();
            drop(state);
            log::debug!(target: "vkarena", "giving up idle memory for {} at {site}", Bytes(requested));
            let more_is_idle;
            (state, more_is_idle) = self.give_up_idle(ring_to_keep)?;
            attempt =
                create(&mut state, Fit::Padded).or_else(|error| match error.is_out_of_memory() {
                    true => create(&mut state, Fit::Exact),
                    false => Err(error),
                });
            retries = if more_is_idle { retries + 1 } else { RETRIES };
        }
        match attempt {
            Ok(made) => Ok((state, made)),
            Err(Error::OutOfMemory { message, .. }) => {
                Err(state.out_of_memory("device", requested, site, &message))
            }
            Err(error) => Err(error),
        }
    }

    /// Makes something that takes the driver's own memory, which idle blocks may be sitting on.
    pub fn with_reclaim<T>(&self, make: impl Fn() -> Result<T>) -> Result<T> {
        let attempt = make();
        if !attempt.as_ref().is_err_and(Error::is_out_of_memory) {
            return attempt;
        }
        let ring_to_keep = self.lock_checked()?.pool.pages.headroom();
        drop(self.give_up_idle(ring_to_keep)?);
        make().or_else(|error| Err(self.lock_checked()?.with_holders(error)))
    }

    /// Waits, and frees all that is idle but a staging ring of at most `ring_to_keep` bytes.
    /// Returns whether other threads have made more idle meanwhile.
    pub(super) fn give_up_idle(&self, ring_to_keep: u64) -> Result<(Guard<'_>, bool)> {
        self.wait_for(self.flush()?)?;
        let mut state = self.lock_checked()?;
        let more_is_idle = state.give_up_idle(ring_to_keep, self.timeline.seen());
        Ok((state, more_is_idle))
    }

    /// Frees what lies past the idle limit, if the device is done with it.
    #[inline]
    pub(super) fn reap(&self, state: &mut State) {
        let due = state.pool.next_reap();
        if self.device.is_lost() {
            state.stream.abandon();
            state.give_up_idle(0, CommandNumber::NEVER);
        } else if due <= state.stream.submitted() && self.is_done(due).unwrap_or(false) {
            state.pool.reap(self.timeline.seen());
        }
    }

    /// Lets go of a block that the caller keeps.
    #[inline]
    pub fn release(&self, block: BlockId) {
        let Some(mut state) = self.lock() else {
            // A forked child leaks the engine, whose drop would run the frees of foreign memory.
            return std::mem::forget(self.share());
        };
        let is_foreign = state.pool.release(block);
        self.reap(&mut state);
        if is_foreign {
            self.free_foreign(state, block);
        }
    }

    /// Foreign memory is freed now and not at some later call, so its drop waits for the device.
    #[cold]
    fn free_foreign(&self, state: Guard<'_>, block: BlockId) {
        let due = state.pool.blocks[block].last_use;
        drop(state);
        let mut waited = self.wait_for(due);
        while waited.as_ref().is_err_and(Error::is_out_of_memory) {
            std::thread::sleep(Duration::from_millis(1));
            waited = self.wait_for(due);
        }
        let Some(mut state) = self.lock() else { return };
        if waited.is_err() {
            // Every call fails from here on, so the open batch is of no use to anyone.
            state.stream.abandon();
        }
        let body = state.pool.destroy(block);
        drop(state);
        // The owner's drop calls the driver, which an exit may have taken away.
        if process::gate(|| Ok(())).is_err() {
            std::mem::forget(body);
        }
    }
}

impl State {
    fn give_up_idle(&mut self, ring_to_keep: u64, done: CommandNumber) -> bool {
        while let Some(mut store) = self.stores.pop() {
            store.give_up(&mut self.pool);
        }
        if self.staging.capacity() > ring_to_keep {
            self.staging.give_up(&mut self.pool);
        }
        self.stream.trim();
        self.pool.give_up_idle(done)
    }

    /// A submit needs the driver's own memory too. Every other way to give up idle memory starts
    /// with a submit, so this one frees what it can without.
    #[cold]
    pub(super) fn submit_again(&mut self, error: Error) -> Result<()> {
        if !error.is_out_of_memory() {
            return Err(error);
        }
        let done = self.stream.progress()?;
        self.give_up_idle(self.pool.pages.headroom(), done);
        self.stream.submit(&mut self.pool.blocks).map_err(|error| self.with_holders(error))
    }

    /// Adds the holders to a report that memory has run out.
    fn with_holders(&self, mut error: Error) -> Error {
        if let Error::OutOfMemory { holders, message, .. } = &mut error {
            *holders = self.holders();
            *message += &Table(holders).to_string();
        }
        error
    }

    /// Who holds memory, largest first.
    pub fn holders(&self) -> Vec<Holder> {
        self.pool.holders(|entry| entry.kind != HolderKind::Context)
    }

    /// `why` goes on from "asked for so much here".
    #[cold]
    pub fn out_of_memory(&self, kind: &str, requested: u64, site: Site, why: &str) -> Error {
        let and = if why.starts_with("with ") { "" } else { "and " };
        let (bytes, line) = (Bytes(requested), Line(site));
        let message = format!("out of {kind} memory: asked for {bytes} at {line}, {and}{why}");
        self.with_holders(Error::exhausted(requested, message))
    }
}
