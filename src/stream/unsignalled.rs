//! Submits small reads without a signal of the timeline, since the host watches their bytes instead.
//!
//! On NVIDIA's driver each signal raises an interrupt. In a virtual machine that takes one core
//! 40 µs, which a thread on that core would lose in each round trip.
//!
//! Reads that follow each other extend one batch, with the commands that were issued between them.
//! That **unsignalled** batch is the newest in flight on its queue, and the timeline will not reach
//! it until a submit of its own carries the signal. Whatever else submits to the queue, or is about
//! to wait for a command of the batch, makes that submit first.
//!
//! Until then the batch's command buffers stay valid. So a loop that reads a result in each turn
//! encodes one turn, and submits it again and again.

use std::ops::Range;
use std::time::Instant;

use ash::vk;
use smallvec::SmallVec;

use super::{CommandQueue, List, Scheduler};
use crate::memory::Blocks;
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::Result;
use crate::types::{CommandNumber, QueueId, SyncPoint};
use crate::vulkan::SPIN;

/// A batch of this many commands is signalled, so that its resources can be recycled.
const MOST_COMMANDS: usize = 64;
/// If a read's result was not enough and the signal was needed after all, the program will probably
/// need the next ones too. So this many reads carry theirs.
const PAUSE: u32 = 32;
/// The turns that are remembered.
const TURNS: usize = 4;
/// A turn with more command buffers is not remembered.
const MOST_BUFFERS: usize = 4;

/// The commands of one submit, up to and including its read.
struct Turn {
    /// Their indices in the queue's list.
    commands: Range<usize>,
    closing: Barrier,
    buffers: SmallVec<[vk::CommandBuffer; MOST_BUFFERS]>,
}

/// What a queue keeps for its unsignalled batch.
#[derive(Default)]
pub struct Unsignalled {
    /// The batch's first command, if there is such a batch.
    first: Option<CommandNumber>,
    /// The last turns that were encoded for it.
    turns: SmallVec<[Turn; TURNS]>,
    /// How many more reads are to carry their signal.
    pause: u32,
    /// The last read whose signal `catch_up` has spun for.
    spun_for: CommandNumber,
}

impl Unsignalled {
    /// The command buffers of an earlier turn that had the same commands.
    fn find(
        &self,
        list: &List,
        commands: Range<usize>,
        closing: Barrier,
    ) -> Option<&[vk::CommandBuffer]> {
        let is_same = |turn: &&Turn| {
            (turn.commands.len(), turn.closing) == (commands.len(), closing)
                && turn.commands.clone().zip(commands.clone()).all(|(a, b)| list.are_equal(a, b))
        };
        self.turns.iter().find(is_same).map(|turn| &turn.buffers[..])
    }

    fn remember(
        &mut self,
        commands: Range<usize>,
        closing: Barrier,
        buffers: &[vk::CommandBuffer],
    ) {
        if buffers.len() <= MOST_BUFFERS {
            self.turns.truncate(TURNS - 1);
            self.turns.insert(0, Turn { commands, closing, buffers: buffers.into() });
        }
    }

    /// The batch has been signalled, or abandoned.
    pub(super) fn close(&mut self) {
        self.first = None;
        self.turns.clear();
    }
}

impl Scheduler {
    /// Submits the open commands, of which the last is a read that may end on arrival. On failure
    /// they stay open.
    pub fn submit_read(&mut self, id: QueueId, blocks: &mut Blocks) -> Result<()> {
        let queue = &mut self.queues[id.index()];
        let is_paused = queue.unsignalled.pause > 0;
        queue.unsignalled.pause -= u32::from(is_paused);
        // Only a wait for the timeline times a batch, and so lets short batches grow again.
        let needs_signal = is_paused || queue.pace.is_slowed() || queue.is_abandoned;
        let is_short = (1..=MOST_COMMANDS / 2).contains(&queue.open_commands().len());
        if needs_signal || !is_short || self.device.families.is_transfer(id) {
            self.submit(id, blocks)?;
        } else {
            self.submit_turn(id, blocks)?;
            // The commands are on their way, so this call has succeeded. A later one can try again.
            if self[id].list.len() >= MOST_COMMANDS {
                _ = self.signal(id);
            }
            let queue = &mut self[id];
            match queue.unsignalled.first {
                Some(_) => queue.batches.begin_ahead_in_newest(),
                None => queue.batches.begin_ahead(false),
            }
        }
        // Nothing else reads the timeline in a loop of such reads.
        if let Some(oldest) = self[id].first_of_two_after(CommandNumber::NONE) {
            _ = self.timelines[id].has_reached(oldest);
            self.retire(id);
        }
        Ok(())
    }

    /// Adds the open commands to the unsignalled batch, or starts one with them.
    fn submit_turn(&mut self, id: QueueId, blocks: &mut Blocks) -> Result<()> {
        let queue = &mut self.queues[id.index()];
        let (commands, last) = (queue.open_commands(), queue.issued());
        let closing = Barrier { from: queue.seen_by_host, to: Domains::HOST };
        let is_first = queue.unsignalled.first.is_none();
        let known = queue.unsignalled.find(&queue.list, commands.clone(), closing);
        // SAFETY: as in `submit_batch`. A known turn's buffers may be submitted any number of times.
        // They belong to this batch, and their blocks cannot move before it has been signalled.
        unsafe {
            if let Some(buffers) = known {
                queue.raw.submit(&queue.open_after, buffers, &self.timelines, None)?;
            } else {
                let resources =
                    if is_first { queue.batches.next()? } else { queue.batches.newest() };
                let batch = (&queue.list, commands.clone(), closing);
                self.encoder.encode(batch, blocks, resources, false, None)?;
                let buffers = &self.encoder.buffers;
                queue.raw.submit(&queue.open_after, buffers, &self.timelines, None)?;
                queue.unsignalled.remember(commands, closing, buffers);
            }
        }
        let weight = queue.pace.submitted();
        match is_first {
            true => queue.batches.launch(last, false, weight),
            false => queue.batches.extend_newest(last, weight),
        }
        queue.unsignalled.first.get_or_insert(queue.submitted.next());
        (queue.submitted, queue.open_after) = (last, SyncPoint::NONE);
        queue.seen_by_host = Domains::NONE;
        self.activity.submits += 1;
        Ok(())
    }

    /// Submits the signal of the queue's unsignalled batch, if it has one.
    #[inline]
    pub(super) fn signal(&mut self, queue: QueueId) -> Result<()> {
        self.signal_for(queue, CommandNumber::NEVER)
    }

    /// As `signal`, unless the timeline will reach `command` without it.
    #[inline]
    pub(super) fn signal_for(&mut self, id: QueueId, command: CommandNumber) -> Result<()> {
        let queue = &mut self.queues[id.index()];
        if queue.unsignalled.first.is_some_and(|first| first <= command) {
            let last = queue.submitted;
            // SAFETY: there are no commands, and no signal so far had that value.
            unsafe { queue.raw.submit(&SyncPoint::NONE, &[], &self.timelines, Some(last)) }?;
            queue.unsignalled.close();
            if queue.arrived == last {
                queue.unsignalled.pause = PAUSE;
            }
            if queue.issued() == last {
                queue.list.clear();
            }
        }
        Ok(())
    }

    /// Whether, on any queue, the command that `due` picks has ended. Memory waits for it to be freed.
    pub fn catch_up(&mut self, due: impl Fn(&CommandQueue) -> CommandNumber) -> bool {
        let mut has_ended = false;
        for index in 0..self.queues.len() {
            let queue = &self.queues[index];
            has_ended |= self.catch_up_on(queue.id(), due(queue)).unwrap_or(false);
        }
        has_ended
    }

    /// As `has_ended`, for memory that waits to be freed. If a read has shown that only a signal is
    /// missing, this spins for it. So what is dropped right after a read is freed at once.
    /// It spins once for each read, since the engine is locked, and a slow kernel that the read did
    /// not depend on may hold the signal up.
    fn catch_up_on(&mut self, queue: QueueId, command: CommandNumber) -> Result<bool> {
        if command <= self[queue].submitted() {
            self.signal(queue)?;
            let arrived = self[queue].arrived;
            if self[queue].end_of_batch_with(arrived) == arrived
                && std::mem::replace(&mut self[queue].unsignalled.spun_for, arrived) != arrived
            {
                self.timelines[queue].spin(arrived, Instant::now() + SPIN)?;
            }
        }
        self.has_ended(queue, command)
    }
}
