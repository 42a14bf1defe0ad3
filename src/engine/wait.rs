//! Submits work and waits for it.

use std::time::Instant;

use super::{Engine, State};
use crate::profiler::HostCall;
use crate::stream::Progress;
use crate::types::CommandNumber;
use crate::types::error::Result;

impl Engine {
    /// Submits all that is issued, and returns the number of the last command.
    pub fn flush(&self) -> Result<CommandNumber> {
        let mut state = self.enter()?;
        state.submit()?;
        self.device.check()?;
        Ok(state.stream.issued())
    }

    /// Whether a command has finished. It submits nothing.
    pub fn is_done(&self, command: CommandNumber) -> Result<bool> {
        Ok(command <= self.timeline.seen() || command <= self.timeline.poll()?)
    }

    /// Submits all that is issued, and tells whether a command has finished, for a user who polls.
    pub fn poll(&self, command: CommandNumber) -> Result<bool> {
        self.flush()?;
        let done = self.is_done(command)?;
        let stream = &mut self.lock_checked()?.stream;
        let end = stream.end_of_batch_with(command);
        stream.time_batches(end, if done { Progress::Ended } else { Progress::Running });
        Ok(done)
    }

    /// Waits for a command to finish. Returns false if the deadline came first.
    fn wait_until(&self, command: CommandNumber, deadline: Option<Instant>) -> Result<bool> {
        if command > self.timeline.seen() {
            let mut state = self.lock_checked()?;
            if command > state.stream.submitted() {
                state.submit()?;
            }
            let end = state.stream.end_of_batch_with(command);
            drop(state);
            let (start, profiled) = (Instant::now(), self.profiler.is_on());
            let done = self.timeline.wait(end, self.spin, deadline)?;
            let progress = Progress::after_wait(done, start.elapsed());
            self.profiler.end(profiled.then_some(start), HostCall::Wait);
            let stream = &mut self.lock_checked()?.stream;
            stream.time_batches(end, progress);
            if profiled {
                // A profile that is written at exit cannot call the driver, so read its times now.
                stream.timer.retire(self.timeline.seen());
            }
            if !done {
                return Ok(false);
            }
        }
        if !self.timeline.is_confirmed(command) {
            self.lock_checked()?.stream.queue.confirm(&self.timeline)?;
        }
        self.device.check().map(|()| true)
    }

    pub(super) fn wait_for(&self, command: CommandNumber) -> Result<()> {
        self.wait_until(command, None).map(drop)
    }

    /// Waits for a command whose results the host is about to use.
    pub(super) fn wait_as_host(&self, due: CommandNumber) -> Result<()> {
        if self.device.quirks.no_host_waits { Ok(()) } else { self.wait_for(due) }
    }

    /// Waits for all that is issued, and frees the memory that was waiting for it.
    pub fn wait_all(&self, deadline: Option<Instant>) -> Result<bool> {
        let done = self.wait_until(self.flush()?, deadline)?;
        self.enter().map(|_| done)
    }
}

impl State {
    pub(super) fn submit(&mut self) -> Result<()> {
        self.stream.submit(&mut self.pool.blocks).or_else(|error| self.submit_again(error))
    }
}
