//! Lets commands into a queue: after back-pressure, after any replay that uses their memory, and
//! after the commands on other queues that they conflict with.

use std::time::Instant;

use smallvec::SmallVec;

use super::claims::{Access, Claim, Ticket};
use super::{Engine, Guard, State};
use crate::profiler::HostCall;
use crate::stream::command::{Command, CommandKind, Emit, Operand};
use crate::stream::{HostCopy, Progress, Purpose, Scheduler};
use crate::types::error::{Result, refuse};
use crate::types::{CommandNumber, QueueId, SyncPoint};

/// Makes the commands of one call. It may be called several times.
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
    /// Issues all of the work or none.
    ///
    /// # Safety
    /// Every command must be valid on this device: its operands lie in live blocks, are aligned as
    /// Vulkan requires, and are borrowed by the caller, mutably if the command writes them.
    #[inline]
    pub unsafe fn issue(&self, work: Work<'_>) -> Result<()> {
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
    ) -> Result<()> {
        let state = self.apply_back_pressure(state, self.queue)?;
        // SAFETY: the caller's promise.
        let mut state = unsafe { self.enqueue(state, self.queue, work) }?;
        state.scheduler.activity.realigned += realigned;
        state.submit_if_full(self.queue);
        Ok(())
    }

    /// Issues a copy between the host and the device, on the queue that suits it. Returns its end.
    ///
    /// # Safety
    /// As [`issue`](Self::issue). The work must be one or more copies, and nothing else.
    pub(super) unsafe fn issue_copy<'a>(
        &'a self,
        mut state: Guard<'a>,
        copy: HostCopy,
        work: Work<'_>,
    ) -> Result<SyncPoint> {
        let mut operands = SmallVec::<[Operand; 16]>::new();
        work(&mut |command| operands.extend_from_slice(command.operands));
        let State { scheduler, pool, .. } = &mut *state;
        let queue = scheduler.route(self.stream, copy, &operands, &mut pool.blocks)?;
        let paced = |emit: Emit<'_>| {
            work(&mut |copy| emit(Command { kind: CommandKind::PacedCopy, ..copy }))
        };
        let work = if scheduler.should_pace(copy, queue)? { &paced } else { work };
        if copy.ends_on_arrival {
            state.order_after_last_read(queue, &operands)?;
        }
        if copy.purpose != Purpose::Download {
            state = self.apply_back_pressure(state, queue)?;
        }
        // SAFETY: the caller's promise, and `route` picks a transfer queue only for copies between
        // buffers that every queue may use.
        let mut state = unsafe { self.enqueue(state, queue, work) }?;
        let (end, all) = (state.scheduler[queue].issued(), state.scheduler[self.stream].last);
        match copy.purpose {
            // The batch ends here, so that a wait for it is no wait for what comes after.
            Purpose::Download => state.submit_with(|it, blocks| it.submit_if_room(all, blocks))?,
            // A profile that has begun meanwhile needs the batch's times.
            Purpose::Read if copy.ends_on_arrival && !self.profiler.is_on() => {
                let elsewhere = all.commands().filter(|&(other, _)| other != queue).collect();
                state.submit_all(elsewhere)?;
                state.submit_with(|it, blocks| it.submit_read(queue, blocks))?;
            }
            Purpose::Read => state.submit_all(all)?,
            // If this fails, the copy has been issued all the same, and a later call submits it.
            _ if queue != self.queue => {
                _ = state.submit_with(|it, blocks| it.submit(queue, blocks))
            }
            _ => {}
        }
        state.submit_if_full(queue);
        Ok(SyncPoint::of(queue, end))
    }

    /// Adds the work to a queue's open batch, after all that it conflicts with.
    ///
    /// # Safety
    /// As [`issue`](Self::issue), and the commands must be valid on that queue.
    #[inline]
    unsafe fn enqueue<'a>(
        &'a self,
        mut state: Guard<'a>,
        queue: QueueId,
        work: Work<'_>,
    ) -> Result<Guard<'a>> {
        if state.claims.is_replaying() {
            state = self.wait_for_replays(state, work)?;
        }
        state.restore()?;
        if state.scheduler.could_overtake(queue) {
            let mut needs = SyncPoint::NONE;
            work(&mut |command| {
                let accesses = command.operands.iter().filter_map(Access::of);
                accesses.for_each(|access| needs.join(&state.conflicts(&access)));
            });
            state.submit_with(|scheduler, blocks| scheduler.order_after(queue, &needs, blocks))?;
        }
        let before = state.scheduler[queue].issued();
        // SAFETY: the caller's promise. Every block has memory now, and the queue is ordered.
        unsafe { state.push(queue, work) };
        if state.scheduler[queue].issued() > before {
            self.note_issued(&mut state, queue);
        }
        Ok(state)
    }

    /// Notes that the queue's last command is this stream's.
    #[inline]
    pub(super) fn note_issued(&self, state: &mut State, queue: QueueId) {
        state.scheduler[self.stream].last[queue] = state.scheduler[queue].issued();
    }

    /// Blocks while too much is in flight. The device has plenty to do then, so this never spins.
    #[inline]
    pub(super) fn apply_back_pressure<'a>(
        &'a self,
        mut state: Guard<'a>,
        queue: QueueId,
    ) -> Result<Guard<'a>> {
        if state.scheduler[queue].pace.is_full() {
            state.submit_with(|scheduler, blocks| scheduler.submit(queue, blocks))?;
        }
        while let Some(due) = state.scheduler[queue].congestion() {
            state = self.wait_for_room(state, queue, due)?;
        }
        Ok(state)
    }

    /// Sleeps until the batch that ends with `due` has ended, and times it.
    pub(super) fn wait_for_room<'a>(
        &'a self,
        state: Guard<'a>,
        queue: QueueId,
        due: CommandNumber,
    ) -> Result<Guard<'a>> {
        drop(state);
        let start = Instant::now();
        let has_ended = self.timelines[queue].wait(due, None)?;
        let progress = Progress::after_wait(has_ended, start.elapsed());
        self.profiler.end(self.profiler.is_on().then_some(start), HostCall::BackPressure);
        let mut state = self.enter()?;
        state.scheduler[queue].time_batches(due, progress);
        state.scheduler.retire(queue);
        Ok(state)
    }

    #[cold]
    fn wait_for_replays<'a>(&'a self, state: Guard<'a>, work: Work<'_>) -> Result<Guard<'a>> {
        let mut accesses = Vec::new();
        work(&mut |command| accesses.extend(command.operands.iter().filter_map(Access::of)));
        let (mut state, ticket) = self.wait_turn(state, Claim::Commands(accesses))?;
        // The claim can end now, because the lock is kept until the commands are in their queue.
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
    /// What must finish before this access.
    #[inline]
    pub(super) fn conflicts(&self, access: &Access) -> SyncPoint {
        Scheduler::conflicts(&self.pool.blocks, access.block, access.range.clone(), access.writes)
    }

    /// A read that ends on arrival may have the destination of the last one, which may have been on
    /// another queue.
    fn order_after_last_read(&mut self, queue: QueueId, operands: &[Operand]) -> Result<()> {
        if !self.scheduler.could_overtake(queue) {
            return Ok(());
        }
        let mut needs = SyncPoint::NONE;
        for written in operands.iter().filter_map(Access::of).filter(|access| access.writes) {
            needs.join(&self.pool.blocks[written.block].history.conflicts(written.range, true));
        }
        self.submit_with(|scheduler, blocks| scheduler.order_after(queue, &needs, blocks))
    }

    /// Adds the commands that `work` emits to a queue's open batch.
    ///
    /// # Safety
    /// As [`Engine::issue`] and [`Scheduler::push`], and the commands' blocks must not be spilled.
    #[inline]
    pub(super) unsafe fn push(&mut self, queue: QueueId, work: impl FnOnce(Emit<'_>)) {
        let Self { scheduler, pool, .. } = self;
        // SAFETY: the caller's promise.
        work(&mut |command| unsafe { scheduler.push(queue, command, &mut pool.blocks) });
    }

    /// The call's work is in its queue, so the call has succeeded. If the submit fails, the next
    /// call tries it again, and reports the failure before it issues anything.
    #[inline]
    pub(super) fn submit_if_full(&mut self, queue: QueueId) {
        if self.scheduler[queue].pace.is_full() {
            _ = self.submit_with(|scheduler, blocks| scheduler.submit(queue, blocks));
        }
    }
}
