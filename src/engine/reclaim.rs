//! What happens when a new block does not fit. Each step costs more than the one before:
//!
//! 1. Arenas give their empty chunks to the pool, where the request may reuse one.
//! 2. The engine waits for the device, and frees all idle memory.
//! 3. Live blocks move closer together (see `defragment`).
//!
//! Only then is it an error, which accounts for every reserved byte.

use super::{Engine, Guard, State};
use crate::memory::{Blocks, Fit};
use crate::stream::Scheduler;
use crate::types::error::{Error, Result};
use crate::types::log::{Level, log};
use crate::types::stats::{Bytes, Holder, HolderKind, Line, Site, Table};
use crate::vulkan::process;

/// Pages are emptied if they waste more than an eighth of their size. The live bytes are then at
/// least seven eighths of all pages, and one staging ring of at most a sixteenth of the memory
/// limit is kept. So anything fits that keeps the live bytes within 80% of that limit.
const WASTEFUL: u64 = 8;
/// If that is not enough, and this would be, pages are emptied that waste more than a 64th.
const SLIGHTLY_WASTEFUL: u64 = 64;
/// Other threads can start host copies as fast as earlier ones end, so the waits are bounded.
const MOST_WAITS_FOR_COPIES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// The caller has a smaller request to fall back on, so nothing moves for this one.
    Guess,
    Full,
}

#[derive(Clone, Copy)]
pub(super) struct Need {
    pub bytes: u64,
    pub site: Site,
    pub effort: Effort,
}

fn is_refused<T>(attempt: &Result<T>) -> bool {
    attempt.as_ref().is_err_and(Error::is_out_of_memory)
}

impl Engine {
    /// Calls `create` until it works, or nothing more can be done to make room for it.
    #[cold]
    pub(super) fn make_room_for<'a, T>(
        &'a self,
        mut state: Guard<'a>,
        need: Need,
        mut create: impl FnMut(&mut State, Fit) -> Result<T>,
    ) -> Result<(Guard<'a>, T)> {
        while let Some(due) = state.pool.wait_before_growing(need.bytes) {
            drop(state);
            self.wait_for(due)?;
            state = self.lock_checked()?;
            state.pool.collect();
        }
        let mut create = |state: &mut State, fit| state.restore().and_then(|()| create(state, fit));
        let mut attempt = create(&mut state, Fit::Padded);
        if is_refused(&attempt) && state.release_arenas() {
            attempt = create(&mut state, Fit::Padded);
        }
        if is_refused(&attempt) && state.pool.has_idle() {
            let (bytes, line) = (Bytes(need.bytes), Line(need.site));
            log(
                Level::Debug,
                "vkarena",
                format_args!("giving up idle memory for {bytes} at {line}"),
            );
            drop(state);
            state = self.free_idle_memory()?;
            attempt = create(&mut state, Fit::Padded);
        }
        if is_refused(&attempt) {
            attempt = create(&mut state, Fit::Exact);
        }
        if is_refused(&attempt) {
            (state, attempt) =
                self.last_resort(state, need.effort, |state| create(state, Fit::Exact))?;
        }
        match attempt {
            Ok(made) => Ok((state, made)),
            Err(Error::OutOfMemory { message, .. }) if need.effort == Effort::Full => {
                let and = if message.starts_with("with ") { "" } else { "and " };
                Err(state.out_of_device_memory(need, &format!("{and}{message}")))
            }
            Err(error) => Err(error),
        }
    }

    /// Frees and moves all that it can. The lock is kept, so no other thread can take the room.
    fn last_resort<'a, T>(
        &'a self,
        state: Guard<'a>,
        effort: Effort,
        mut create: impl FnMut(&mut State) -> Result<T>,
    ) -> Result<(Guard<'a>, Result<T>)> {
        // Most of the wait happens here, where it does not hold up other threads.
        drop(state);
        let (mut state, mut waits) = (self.free_idle_memory()?, 0);
        loop {
            let headroom = state.pool.pages.headroom();
            let mut attempt =
                state.finish_and_free_idle(headroom).and_then(|()| create(&mut state));
            for fraction in [WASTEFUL, SLIGHTLY_WASTEFUL] {
                let Err(Error::OutOfMemory { requested, .. }) = attempt else { break };
                // It is 0 if the driver refused, which does not say how much is missing.
                let missing = state.pool.pages.over_limit_by(requested);
                let may_help = match missing {
                    0 => fraction == WASTEFUL,
                    _ => state.waste(SLIGHTLY_WASTEFUL) >= missing,
                };
                if effort == Effort::Full && may_help {
                    attempt = state.defragment(fraction, true).and_then(|()| create(&mut state));
                }
            }
            let may_wait = effort == Effort::Full && waits < MOST_WAITS_FOR_COPIES;
            if !(is_refused(&attempt) && state.host_copies > 0 && may_wait) {
                return Ok((state, attempt));
            }
            (state, waits) = (self.sleep(state), waits + 1);
            self.device.check()?;
        }
    }

    /// Makes something that takes the driver's own memory, which idle blocks may be sitting on.
    pub fn with_reclaim<T>(&self, make: impl Fn() -> Result<T>) -> Result<T> {
        let attempt = make();
        if !is_refused(&attempt) {
            return attempt;
        }
        drop(self.free_idle_memory()?);
        make().or_else(|error| Err(self.lock_checked()?.with_holders(error)))
    }

    /// Waits for all issued work, and frees all idle memory but the smallest staging ring.
    fn free_idle_memory(&self) -> Result<Guard<'_>> {
        self.wait_for_device()?;
        let mut state = self.lock_checked()?;
        state.free_idle();
        Ok(state)
    }

    /// Waits, hands every idle byte back, defragments, and empties the caches.
    pub fn trim(&self) -> Result<()> {
        process::check()?;
        let trimmed = self.free_idle_memory().and_then(|mut state| {
            state.restore()?;
            state.release_idle(0);
            state.pool.free_idle();
            if state.is_fragmented(WASTEFUL) {
                state.finish_and_free_idle(0)?;
                state.defragment(WASTEFUL, false)?;
                state.scheduler.trim();
            }
            Ok(())
        });
        self.pipelines.clear();
        // On a lost device, this is what frees the memory.
        self.report(|_| ());
        trimmed
    }
}

impl State {
    /// Hands the pool all that nobody uses, but for one staging ring of at most `ring_to_keep` bytes.
    pub(super) fn release_idle(&mut self, ring_to_keep: u64) {
        self.release_arenas();
        self.cache.clear(&mut self.pool);
        self.staging.release_all(ring_to_keep, &mut self.pool);
        self.scheduler.trim();
    }

    /// Frees all idle memory that the device is done with, but the smallest staging ring.
    fn free_idle(&mut self) {
        self.release_idle(self.pool.pages.headroom());
        self.pool.free_idle();
    }

    /// Waits with the lock held, so that afterwards nothing is idle and the device uses nothing.
    fn finish_and_free_idle(&mut self, ring_to_keep: u64) -> Result<()> {
        self.scheduler.finish(&mut self.pool.blocks)?;
        self.release_idle(ring_to_keep);
        self.pool.free_idle();
        Ok(())
    }

    /// A submit needs the driver's own memory too. Every other way to free idle memory starts with
    /// a submit, so this one frees what it can without.
    #[cold]
    pub(super) fn submit_again(
        &mut self,
        error: Error,
        submit: &dyn Fn(&mut Scheduler, &mut Blocks) -> Result<()>,
    ) -> Result<()> {
        if !error.is_out_of_memory() {
            return Err(error);
        }
        self.scheduler.poll()?;
        self.free_idle();
        // What is left may lack only the signal of a small read's batch.
        if self.pool.has_idle() {
            self.scheduler.catch_up(|queue| queue.submitted());
            self.pool.free_idle();
        }
        submit(&mut self.scheduler, &mut self.pool.blocks).map_err(|error| self.with_holders(error))
    }

    /// Who holds memory, largest first.
    pub(super) fn holders(&self) -> Vec<Holder> {
        self.pool.holders(|entry| entry.kind != HolderKind::Context)
    }

    /// Adds the holders, and the rest of what is reserved, to a report that memory has run out.
    pub(super) fn with_holders(&self, mut error: Error) -> Error {
        if let Error::OutOfMemory { holders, message, .. } = &mut error {
            *holders = self.holders();
            *message += &format!("{}{}", Table(holders), self.pool.overhead());
        }
        error
    }

    fn out_of_device_memory(&self, need: Need, why: &str) -> Error {
        let (bytes, line) = (Bytes(need.bytes), Line(need.site));
        let message = format!("out of device memory: asked for {bytes} at {line}, {why}");
        self.with_holders(Error::exhausted(need.bytes, message))
    }
}
