//! Tells whether work has ended without waiting for it, and has the waiter wake a task when it may have.

use std::task::{Poll, Waker};

use smallvec::SmallVec;

use super::waiter::Wakeup;
use super::{Engine, State};
use crate::stream::Progress;
use crate::types::error::Result;
use crate::types::{CommandNumber, QueueId, SyncPoint};

/// The batches in flight on one queue that must end before it is worth looking again.
struct Unfinished {
    queue: QueueId,
    ends: SmallVec<[CommandNumber; 16]>,
}

impl Engine {
    /// Whether `point` has been reached. It starts the work for that, so that asking again ends.
    pub fn has_reached(&self, point: SyncPoint) -> Result<bool> {
        self.unfinished_before(point).map(|unfinished| unfinished.is_none())
    }

    /// Ready once `point` has been reached.
    pub fn poll_until(
        &self,
        point: SyncPoint,
        wakeup: &mut Wakeup,
        waker: &Waker,
    ) -> Poll<Result<()>> {
        self.wake_after(self.unfinished_before(point), wakeup, waker)
    }

    /// Ready once this stream can issue a batch of work without back-pressure.
    pub fn poll_room(&self, wakeup: &mut Wakeup, waker: &Waker) -> Poll<Result<()>> {
        self.wake_after(self.congestion(), wakeup, waker)
    }

    fn wake_after(
        &self,
        unfinished: Result<Option<Unfinished>>,
        wakeup: &mut Wakeup,
        waker: &Waker,
    ) -> Poll<Result<()>> {
        *wakeup = Wakeup::default();
        let Some(Unfinished { queue, ends }) = unfinished? else { return Poll::Ready(Ok(())) };
        *wakeup = self.waiter.wake_after(queue, &ends, waker)?;
        Poll::Pending
    }

    fn unfinished_before(&self, point: SyncPoint) -> Result<Option<Unfinished>> {
        let mut state = self.enter()?;
        state.submit_with(|scheduler, blocks| scheduler.submit_if_room(point, blocks))?;
        for (queue, command) in point.commands() {
            // A command that found no room for its batch gets another chance when the oldest ends.
            let (submitted, oldest) =
                (state.scheduler[queue].submitted(), state.scheduler[queue].batch_ends().next());
            if command > submitted {
                return Ok(Some(Unfinished {
                    queue,
                    ends: [oldest.unwrap_or(submitted)][..].into(),
                }));
            }
            if let Some(unfinished) = state.check_on(queue, command)? {
                return Ok(Some(unfinished));
            }
            state.scheduler.confirm(queue, command)?;
        }
        self.device.check().map(|()| None)
    }

    fn congestion(&self) -> Result<Option<Unfinished>> {
        let mut state = self.enter()?;
        let (last, done) = (state.scheduler[self.stream].last, self.timelines.seen());
        let busy = last.commands().filter(|&(queue, command)| command > done[queue]);
        for queue in busy.map(|(queue, _)| queue).chain([self.queue]) {
            if state.scheduler[queue].pace.is_full() {
                state.submit_with(|scheduler, blocks| scheduler.submit(queue, blocks))?;
            }
            while let Some(oldest) = state.scheduler[queue].near_congestion() {
                if let Some(unfinished) = state.check_on(queue, oldest)? {
                    return Ok(Some(unfinished));
                }
            }
        }
        self.device.check().map(|()| None)
    }
}

impl State {
    /// Looks whether a submitted command has ended, and recycles its batch if so.
    fn check_on(&mut self, queue: QueueId, command: CommandNumber) -> Result<Option<Unfinished>> {
        let scheduler = &mut self.scheduler;
        let (end, has_ended) =
            (scheduler[queue].end_of_batch_with(command), scheduler.has_ended(queue, command)?);
        scheduler[queue]
            .time_batches(end, if has_ended { Progress::Ended } else { Progress::Running });
        if has_ended {
            scheduler.retire(queue);
            return Ok(None);
        }
        let ends = scheduler[queue].batch_ends().take_while(|&other| other <= end).collect();
        Ok(Some(Unfinished { queue, ends }))
    }
}
