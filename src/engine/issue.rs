//! Lets commands into the stream: after back-pressure, and after any replay that uses their memory.

use std::time::Instant;

use super::claims::{Access, Claim, Ticket};
use super::{Engine, Guard, State};
use crate::profiler::HostCall;
use crate::stream::Progress;
use crate::stream::command::Emit;
use crate::types::CommandNumber;
use crate::types::error::{Result, refuse};

/// Makes the commands of one call. It may be called twice.
pub type Work<'a> = &'a dyn Fn(Emit<'_>);

/// A claim that has been granted. Its drop ends the claim.
pub(super) struct ClaimGuard<'a> {
    engine: &'a Engine,
    ticket: Ticket,
}

impl Drop for ClaimGuard<'_> {
    fn drop(&mut self) {
        if let Some(mut state) = self.engine.lock() {
            state.claims.leave(self.ticket);
            self.engine.wake(&state);
        }
    }
}

impl Engine {
    /// Issues all of the work or none, and returns the number of its last command.
    ///
    /// # Safety
    /// Every command must be valid on this device: its operands lie in live blocks, are aligned as
    /// Vulkan requires, and are borrowed by the caller, mutably if the command writes them.
    #[inline]
    pub unsafe fn issue(&self, work: Work<'_>) -> Result<CommandNumber> {
        // SAFETY: the caller's promise.
        unsafe { self.issue_locked(self.enter()?, work, 0) }
    }

    /// # Safety
    /// As [`issue`](Self::issue).
    #[inline]
    pub(super) unsafe fn issue_locked<'a>(
        &'a self,
        state: Guard<'a>,
        work: Work<'_>,
        realigned: u64,
    ) -> Result<CommandNumber> {
        let mut state = self.apply_back_pressure(state)?;
        if state.claims.is_replaying() {
            state = self.wait_for_replays(state, work)?;
        }
        state.restore()?;
        // SAFETY: the caller's promise, and every block has memory now.
        unsafe { state.push(work) };
        state.stream.activity.realigned += realigned;
        state.submit_if_full();
        Ok(state.stream.issued())
    }

    /// Blocks while too much is in flight. The device has plenty to do then, so this never spins.
    #[inline]
    pub(super) fn apply_back_pressure<'a>(&'a self, mut state: Guard<'a>) -> Result<Guard<'a>> {
        if state.stream.pace.is_full() {
            state.submit()?;
        }
        while let Some(due) = state.stream.congestion() {
            drop(state);
            let start = Instant::now();
            let progress =
                Progress::after_wait(self.timeline.wait(due, false, None)?, start.elapsed());
            self.profiler.end(self.profiler.is_on().then_some(start), HostCall::BackPressure);
            state = self.enter()?;
            state.stream.time_batches(due, progress);
            state.stream.retire();
        }
        Ok(state)
    }

    #[cold]
    fn wait_for_replays<'a>(&'a self, state: Guard<'a>, work: Work<'_>) -> Result<Guard<'a>> {
        let mut accesses = Vec::new();
        work(&mut |command| accesses.extend(command.operands.iter().filter_map(Access::of)));
        let (mut state, ticket) = self.wait_turn(state, Claim::Commands(accesses))?;
        // The claim can end now, because the lock is kept until the commands are in the stream.
        state.claims.leave(ticket);
        self.wake(&state);
        self.device.check().map(|()| state)
    }

    fn wait_turn<'a>(&'a self, mut state: Guard<'a>, claim: Claim) -> Result<(Guard<'a>, Ticket)> {
        let Some(ticket) = state.claims.join(claim) else {
            refuse!(
                "the graph uses memory that is mapped just now: replay it before or after the \
                 closure of `map` or `map_mut`"
            );
        };
        while !state.claims.grant(ticket) {
            state = self.sleep(state);
        }
        Ok((state, ticket))
    }

    /// Waits for the claim's turn, and reads the state as it is then.
    pub(super) fn claim<'a, T>(
        &'a self,
        state: Guard<'a>,
        claim: Claim,
        read: impl FnOnce(&State) -> T,
    ) -> Result<(ClaimGuard<'a>, T)> {
        let (state, ticket) = self.wait_turn(state, claim)?;
        let seen = read(&state);
        drop(state);
        Ok((ClaimGuard { engine: self, ticket }, seen))
    }
}

impl State {
    /// Adds the commands that `work` emits to the open batch.
    ///
    /// # Safety
    /// As [`Engine::issue`], and the commands' blocks must not be spilled.
    #[inline]
    pub(super) unsafe fn push(&mut self, work: impl FnOnce(Emit<'_>)) {
        let Self { stream, pool, .. } = self;
        // SAFETY: the caller's promise.
        work(&mut |command| unsafe { stream.push(command, &mut pool.blocks) });
    }

    /// The call's work is in the stream, so the call has succeeded. If the submit fails, the next
    /// call tries it again, and reports the failure before it issues anything.
    #[inline]
    pub(super) fn submit_if_full(&mut self) {
        if self.stream.pace.is_full() {
            _ = self.submit();
        }
    }
}
