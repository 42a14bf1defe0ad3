//! Submits work, and blocks until it has ended.

use std::time::Instant;

use super::{Engine, Shared, State};
use crate::memory::Blocks;
use crate::profiler::HostCall;
use crate::stream::{Progress, Scheduler};
use crate::types::SyncPoint;
use crate::types::error::Result;
use crate::vulkan::SPIN;

impl Engine {
    /// Submits all that this stream has issued, and returns its end.
    pub fn flush(&self) -> Result<SyncPoint> {
        let mut state = self.enter()?;
        let last = state.scheduler[self.stream].last;
        state.submit_all(last)?;
        self.device.check().map(|()| last)
    }

    /// As `flush`, but while many batches are in flight it leaves the submit to a later call.
    pub fn start_work(&self) -> Result<SyncPoint> {
        let mut state = self.enter()?;
        let last = state.scheduler[self.stream].last;
        state.submit_with(|scheduler, blocks| scheduler.submit_if_room(last, blocks))?;
        self.device.check().map(|()| last)
    }

    /// Waits for all that this stream has issued, and frees the memory that was waiting for it.
    pub fn wait_for_stream(&self, deadline: Option<Instant>) -> Result<bool> {
        let done = self.wait_until(self.flush()?, Instant::now() + SPIN, deadline)?;
        self.enter().map(|_| done)
    }
}

impl Shared {
    /// Waits for all that any stream has issued.
    pub(super) fn wait_for_device(&self) -> Result<()> {
        let issued = self.enter()?.scheduler.issued();
        self.wait_for(issued)
    }

    pub(super) fn wait_for(&self, point: SyncPoint) -> Result<()> {
        self.wait_until(point, Instant::now() + SPIN, None).map(drop)
    }

    /// Waits for commands whose results the host is about to use.
    pub(super) fn wait_as_host(&self, due: SyncPoint) -> Result<()> {
        if self.device.quirks.no_host_waits { Ok(()) } else { self.wait_for(due) }
    }

    /// Spins until `spin_end`, and then sleeps. Returns false if the deadline came first.
    #[inline]
    pub(super) fn wait_until(
        &self,
        point: SyncPoint,
        spin_end: Instant,
        deadline: Option<Instant>,
    ) -> Result<bool> {
        let spin_end = deadline.map_or(spin_end, |deadline| deadline.min(spin_end));
        for (queue, command) in point.commands() {
            let timeline = &self.timelines[queue];
            if command > timeline.seen() {
                let mut state = self.lock_checked()?;
                state.submit_all(point)?;
                let end = state.scheduler[queue].end_of_batch_with(command);
                drop(state);
                let (start, profiled) = (Instant::now(), self.profiler.is_on());
                let done =
                    (self.spin && timeline.spin(end, spin_end)?) || timeline.wait(end, deadline)?;
                let progress = Progress::after_wait(done, start.elapsed());
                self.profiler.end(profiled.then_some(start), HostCall::Wait);
                let scheduler = &mut self.lock_checked()?.scheduler;
                scheduler[queue].time_batches(end, progress);
                // A profile that is written at exit cannot call the driver, so read its times now.
                scheduler.read_times();
                if !done {
                    return Ok(false);
                }
            }
            if !timeline.is_confirmed(command) {
                self.lock_checked()?.scheduler.confirm(queue, command)?;
            }
        }
        self.device.check().map(|()| true)
    }
}

impl State {
    /// Submits all that `point` needs.
    pub(super) fn submit_all(&mut self, point: SyncPoint) -> Result<()> {
        self.submit_with(|scheduler, blocks| scheduler.submit_all(point, blocks))
    }

    /// Calls `submit`, and once more if the driver was out of memory for it.
    #[inline]
    pub(super) fn submit_with(
        &mut self,
        submit: impl Fn(&mut Scheduler, &mut Blocks) -> Result<()>,
    ) -> Result<()> {
        submit(&mut self.scheduler, &mut self.pool.blocks)
            .or_else(|error| self.submit_again(error, &submit))
    }
}
