//! Lets commands and replays into the stream: back-pressure first, then their turn among replays.

use std::sync::Arc;
use std::time::Instant;

use super::{Engine, Guard, State};
use crate::engine::claims::{Access, Claim, Ticket};
use crate::profiler::HostCall;
use crate::stream::command::Emit;
use crate::stream::{List, Progress, Segment};
use crate::types::CommandNumber;
use crate::types::error::{Result, refuse};

/// Makes the commands of one call. It may be asked twice.
pub type Work<'a> = &'a dyn Fn(Emit<'_>);

/// A graph, as the stream needs it.
pub struct Replay {
    /// One replay, in pieces that can be submitted apart.
    pub segments: Vec<Segment>,
    /// That many replays in one piece, if the graph is short.
    pub unrolled: Option<(usize, Segment)>,
    /// One replay as plain commands, which a profile can time one by one.
    pub commands: List,
    pub accesses: Arc<[Access]>,
    pub realigned: u64,
}

/// A claim that has been granted. Its drop ends it.
pub struct Claimed<'a> {
    engine: &'a Engine,
    ticket: Ticket,
}

impl Drop for Claimed<'_> {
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
        let mut state = self.make_room(state)?;
        if state.claims.is_replaying() {
            state = self.wait_for_replays(state, work)?;
        }
        let State { stream, pool, .. } = &mut *state;
        work(&mut |op| stream.push(op, &mut pool.blocks));
        stream.activity.realigned += realigned;
        state.submit_if_full();
        Ok(state.stream.issued())
    }

    /// Blocks while too much is in flight. The device has plenty to do then, so this never spins.
    #[inline]
    fn make_room<'a>(&'a self, mut state: Guard<'a>) -> Result<Guard<'a>> {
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
        work(&mut |op| accesses.extend(op.operands.iter().filter_map(Access::of)));
        let (mut state, ticket) = self.wait_turn(state, Claim::Commands(accesses))?;
        // The lock is kept from here until the commands are in.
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

    /// Waits for the claim's turn, and looks at the state as of then.
    pub(super) fn claim<'a, T>(
        &'a self,
        state: Guard<'a>,
        claim: Claim,
        look: impl FnOnce(&State) -> T,
    ) -> Result<(Claimed<'a>, T)> {
        let (state, ticket) = self.wait_turn(state, claim)?;
        let seen = look(&state);
        drop(state);
        Ok((Claimed { engine: self, ticket }, seen))
    }

    pub fn replay(&self, graph: &Replay, times: usize) -> Result<()> {
        let state = self.enter()?;
        state.check_not_recording("replay a graph")?;
        if times == 0 || graph.segments.is_empty() {
            return Ok(());
        }
        let _claim = self.claim(state, Claim::Replay(graph.accesses.clone()), |_| ())?;
        let (mut state, mut left) = (self.enter()?, times);
        while left > 0 {
            let (count, segments) = match &graph.unrolled {
                _ if self.prints || self.profiler.is_on() => {
                    state = self.replay_plainly(state, graph)?;
                    (1, &[][..])
                }
                Some((count, segment)) if left >= *count && state.stream.pace.allows_unrolled() => {
                    (*count, std::slice::from_ref(segment))
                }
                _ => (1, &graph.segments[..]),
            };
            for segment in segments {
                state = self.make_room(state)?;
                let State { stream, pool, .. } = &mut *state;
                stream.push_segment(segment, &mut pool.blocks);
            }
            state.stream.activity.realigned += graph.realigned * count as u64;
            left -= count;
        }
        state.submit_if_full();
        Ok(())
    }

    /// One replay, command by command, so that each is timed and prints on its own. The caller has
    /// the claim.
    #[cold]
    fn replay_plainly<'a>(&'a self, mut state: Guard<'a>, graph: &Replay) -> Result<Guard<'a>> {
        for op in graph.commands.ops() {
            state = self.make_room(state)?;
            let State { stream, pool, .. } = &mut *state;
            stream.push(op, &mut pool.blocks);
        }
        Ok(state)
    }
}

impl State {
    /// The call's work is in the stream, so the call has succeeded. If this fails, the next call
    /// tries again and reports it, before it issues anything.
    #[inline]
    fn submit_if_full(&mut self) {
        if self.stream.pace.is_full() {
            _ = self.submit();
        }
    }
}
