//! Hands open batches to the device, and recycles those that have ended.

use std::time::Instant;

use super::Scheduler;
use crate::memory::Blocks;
use crate::profiler::BatchInfo;
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::{Error, Result};
use crate::types::{CommandNumber, QueueId, SyncPoint};

impl Scheduler {
    /// Submits a queue's open batch. On failure it stays open, and nothing is lost.
    pub fn submit(&mut self, queue: QueueId, blocks: &mut Blocks) -> Result<()> {
        self.submit_batch(queue, self[queue].issued(), blocks)
    }

    /// Submits the open batch if it holds `command`. The batch is cut after that command, so that a
    /// wait for it is no wait for those that follow.
    pub fn submit_through(
        &mut self,
        queue: QueueId,
        command: CommandNumber,
        blocks: &mut Blocks,
    ) -> Result<()> {
        self.signal_for(queue, command)?;
        if command <= self[queue].submitted() {
            return Ok(());
        }
        if command < self[queue].issued() && self.has_room_for_batch(queue)? {
            self.submit_batch(queue, command, blocks)?;
        }
        self.submit(queue, blocks)
    }

    /// Submits all that `point` needs.
    pub fn submit_all(&mut self, point: SyncPoint, blocks: &mut Blocks) -> Result<()> {
        point
            .commands()
            .try_for_each(|(queue, command)| self.submit_through(queue, command, blocks))
    }

    /// As `submit_all`, but leaves a batch open if many are in flight on its queue. So a caller who
    /// never waits for the device still cannot pile up batches.
    pub fn submit_if_room(&mut self, point: SyncPoint, blocks: &mut Blocks) -> Result<()> {
        for (queue, command) in point.commands() {
            self.signal_for(queue, command)?;
            if command > self[queue].submitted() && self.has_room_for_batch(queue)? {
                self.submit_through(queue, command, blocks)?;
            }
        }
        Ok(())
    }

    /// Whether a batch may be submitted only to let some work end sooner.
    pub(super) fn has_room_for_batch(&mut self, queue: QueueId) -> Result<bool> {
        if let Some(oldest) = self[queue].batches.crowding() {
            self.timelines[queue].has_reached(oldest)?;
            self.retire(queue);
        }
        Ok(self[queue].batches.crowding().is_none())
    }

    /// Submits the open commands up to `last` as one batch.
    fn submit_batch(
        &mut self,
        id: QueueId,
        last: CommandNumber,
        blocks: &mut Blocks,
    ) -> Result<()> {
        self.signal(id)?;
        let queue = &mut self.queues[id.index()];
        if last <= queue.submitted {
            return Ok(());
        }
        if queue.is_abandoned {
            return Err(Error::DeviceLost { message: "the device is lost, or is closing".into() });
        }
        let open = queue.open_commands();
        let commands = open.start..open.start + (last.0 - queue.submitted.0) as usize;
        // Waiting on the timeline is not enough: only this barrier makes writes visible to the host.
        let closing = Barrier { from: queue.seen_by_host, to: Domains::HOST };
        let info = BatchInfo { queue: id, last, after: queue.open_after };
        let mut timed = self.timer.begin(commands.len(), info)?;
        let timestamps = timed.as_mut().map(|timed| &mut timed.timestamps);
        let resources = queue.batches.next()?;
        // SAFETY: `push` was promised valid commands. Their blocks are not destroyed or moved before
        // their last use, and the batch keeps the rest alive until the timeline reaches `last`.
        // `order_after` has submitted all that the batch waits for.
        let timed = unsafe {
            let batch = (&queue.list, commands.clone(), closing);
            self.encoder.encode(batch, blocks, resources, true, timestamps)?;
            let timed = timed.map(|timed| (timed, Instant::now()));
            queue.raw.submit(&info.after, &self.encoder.buffers, &self.timelines, Some(last))?;
            timed
        };
        let is_whole = commands == open;
        let is_full = is_whole && queue.pace.is_full();
        let weight = match is_whole {
            true => queue.pace.submitted(),
            false => queue.pace.submitted_part(commands.len(), open.len()),
        };
        queue.batches.launch(last, is_full, weight);
        (queue.submitted, queue.open_after) = (last, SyncPoint::NONE);
        self.activity.submits += 1;
        if let Some((timed, submit)) = timed {
            self.timer.launch(timed, submit, &self.activity);
        }
        // The device is busy now, so this is the cheapest moment to tidy.
        if is_whole {
            queue.seen_by_host = Domains::NONE;
            queue.list.clear();
        }
        self.retire(id);
        // After a full batch the host has more to issue, and so no time to spare.
        if !is_full {
            self[id].batches.begin_ahead(true);
        }
        Ok(())
    }

    /// Submits every open batch, and waits for everything. Only defragmentation waits like this,
    /// with the engine locked.
    pub fn finish(&mut self, blocks: &mut Blocks) -> Result<()> {
        self.submit_all(self.issued(), blocks)?;
        for (queue, command) in self.issued().commands() {
            self.timelines[queue].wait(command, None)?;
            self.retire(queue);
            self.confirm(queue, command)?;
        }
        self.device.check()
    }

    /// Makes sure that a command which has ended did not end by the loss of the device.
    pub fn confirm(&mut self, queue: QueueId, command: CommandNumber) -> Result<()> {
        let timeline = &self.timelines[queue];
        match timeline.is_confirmed(command) {
            true => Ok(()),
            false => self.queues[queue.index()].raw.confirm(timeline),
        }
    }

    /// Whether a command has ended. It asks the driver only if that is possible, and not yet known.
    #[inline]
    pub fn has_ended(&self, queue: QueueId, command: CommandNumber) -> Result<bool> {
        Ok(command <= self[queue].submitted() && self.timelines[queue].has_reached(command)?)
    }

    /// Asks the driver how far each busy queue has come.
    pub fn poll(&self) -> Result<()> {
        self.queues
            .iter()
            .try_for_each(|queue| self.has_ended(queue.id(), queue.submitted()).map(drop))
    }

    /// Recycles a queue's batches that are known to have ended.
    #[inline]
    pub fn retire(&mut self, queue: QueueId) {
        self.queues[queue.index()].batches.retire(self.timelines[queue].seen());
        self.read_times();
    }

    /// Enters the times of batches that have ended in the running profiles, at a good moment.
    #[inline]
    pub fn read_times(&mut self) {
        if self.timer.has_unread() {
            self.timer.retire(self.timelines.seen());
        }
    }

    /// Frees the command memory of batches that have ended.
    pub fn trim(&mut self) {
        let done = self.timelines.seen();
        self.free_batches(done);
        if let Some(pool) = self.graph_pool.upgrade() {
            // SAFETY: only the scheduler uses that pool, and it is borrowed mutably.
            unsafe { pool.free_abandoned(true) };
        }
    }

    /// Forgets what is not submitted, and returns when the device will touch nothing more. No
    /// command may be issued afterwards.
    pub fn abandon(&mut self) {
        for queue in &mut self.queues {
            queue.list.clear();
            queue.unsignalled.close();
            if !std::mem::replace(&mut queue.is_abandoned, true)
                && queue.submitted > CommandNumber::NONE
            {
                queue.raw.drain();
            }
        }
        self.free_batches(SyncPoint::NEVER);
    }

    fn free_batches(&mut self, done: SyncPoint) {
        for queue in &mut self.queues {
            queue.batches.retire(done[queue.id()]);
            queue.batches.trim();
        }
        self.timer.trim(done);
    }
}
