//! The commands of one queue: it numbers them, and puts barriers between those that conflict.

use std::ops::Range;
use std::sync::Arc;

use super::batches::{Batches, MOST_FULL, Progress};
use super::command::{Command, CommandKind, Operand};
use super::pace::{MOST_COMMANDS, Pace};
use super::unsignalled::Unsignalled;
use super::{List, Segment};
use crate::memory::Blocks;
use crate::memory::hazards::BarrierHistory;
use crate::types::barrier::{Barrier, Domains};
use crate::types::info::DeviceKind;
use crate::types::{CommandNumber, QueueId, SyncPoint};
use crate::vulkan::{Device, Queue};

/// A full batch, and the commands of the call that filled it.
pub(super) const LIST_CAPACITY: usize = MOST_COMMANDS + 64;

pub struct CommandQueue {
    pub raw: Queue,
    pub pace: Pace,
    pub(super) batches: Batches,
    /// It ends with the open batch: the commands that are issued, and not yet submitted.
    pub(super) list: List,
    barriers: BarrierHistory,
    /// The domains in which `list` writes memory that the host can see.
    pub(super) seen_by_host: Domains,
    /// What the open batch waits for on other queues.
    pub(super) open_after: SyncPoint,
    /// What the next command is ordered after on other queues, by this batch or an earlier one.
    pub(super) after: SyncPoint,
    issued: CommandNumber,
    pub(super) submitted: CommandNumber,
    /// The last read whose bytes the host has seen. The timeline may not have reached it yet.
    pub(super) arrived: CommandNumber,
    pub(super) unsignalled: Unsignalled,
    /// How many streams have it as their compute queue.
    pub(super) streams: usize,
    /// It has been drained for good, and its open batch forgotten.
    pub(super) is_abandoned: bool,
}

impl CommandQueue {
    pub(super) fn new(device: &Arc<Device>, raw: Queue) -> Self {
        // A transfer queue's batches are short, and keep nothing alive.
        let is_transfer = device.families.is_transfer(raw.id());
        let (commands, objects) =
            if is_transfer { (16, 0) } else { (LIST_CAPACITY, LIST_CAPACITY) };
        Self {
            pace: Pace::new(device.abilities.info.kind != DeviceKind::Software),
            batches: Batches::new(device.clone(), device.families.family_of(raw.id()), objects),
            raw,
            list: List::with_capacity(commands),
            barriers: BarrierHistory::default(),
            seen_by_host: Domains::NONE,
            open_after: SyncPoint::NONE,
            after: SyncPoint::NONE,
            issued: CommandNumber::NONE,
            submitted: CommandNumber::NONE,
            arrived: CommandNumber::NONE,
            unsignalled: Unsignalled::default(),
            streams: 0,
            is_abandoned: false,
        }
    }

    #[inline]
    pub fn id(&self) -> QueueId {
        self.raw.id()
    }

    /// The number of the last command.
    #[inline]
    pub fn issued(&self) -> CommandNumber {
        self.issued
    }

    /// The number of the last command that the device has been given.
    #[inline]
    pub fn submitted(&self) -> CommandNumber {
        self.submitted
    }

    /// The indices in `list` of the commands that are not yet submitted.
    #[inline]
    pub(super) fn open_commands(&self) -> Range<usize> {
        self.list.len().saturating_sub((self.issued.0 - self.submitted.0) as usize)..self.list.len()
    }

    /// Returns whether the command needed a barrier. `done` is the last that is known to have ended.
    #[inline]
    pub(super) fn push(
        &mut self,
        command: Command<'_>,
        done: CommandNumber,
        blocks: &mut Blocks,
    ) -> bool {
        let barrier = self.barrier_before(command.operands, blocks);
        self.note(barrier, command.operands, command.weight(), done, blocks);
        self.list.push(barrier, command);
        !barrier.is_empty()
    }

    /// As `push`.
    pub(super) fn push_segment(
        &mut self,
        segment: &Segment,
        done: CommandNumber,
        blocks: &mut Blocks,
    ) -> bool {
        let mut barrier = self.barrier_before(&segment.footprint, blocks);
        if segment.opening.from.contains(barrier.from) {
            barrier = Barrier::default();
        }
        self.barriers.apply(segment.opening, self.issued);
        self.note(barrier, &segment.footprint, segment.weight, done, blocks);
        self.list.push(barrier, Command::new(CommandKind::Replay(segment.encoded.clone()), &[]));
        !barrier.is_empty()
    }

    #[inline]
    fn barrier_before(&self, operands: &[Operand], blocks: &Blocks) -> Barrier {
        let mut barrier = Barrier::default();
        for operand in operands {
            if let Some(id) = operand.block() {
                let last_access = blocks[id].history.last_access(self.id(), operand.range());
                self.barriers.require(&mut barrier, &last_access, operand.domains, operand.writes);
            }
        }
        barrier
    }

    /// Numbers a command, and enters it in the histories of its blocks.
    #[inline]
    fn note(
        &mut self,
        barrier: Barrier,
        operands: &[Operand],
        weight: u64,
        done: CommandNumber,
        blocks: &mut Blocks,
    ) {
        if self.issued == done {
            self.pace.restart();
        }
        self.pace.add(weight);
        self.barriers.apply(barrier, self.issued);
        self.issued = self.issued.next();
        for operand in operands {
            let Some(id) = operand.block() else { continue };
            let (block, command) = (&mut blocks[id], (self.id(), self.issued));
            block.history.note(command, operand.range(), operand.domains, operand.writes);
            if operand.writes && block.storage.is_seen_by_host() {
                self.seen_by_host |= operand.domains;
            }
        }
    }

    /// The last command of each batch in flight, oldest first.
    pub fn batch_ends(&self) -> impl Iterator<Item = CommandNumber> {
        self.batches.ends()
    }

    /// The end of the first batch in flight after `command`, if a second one follows it.
    pub fn first_of_two_after(&self, command: CommandNumber) -> Option<CommandNumber> {
        let mut ends = self.batch_ends().filter(|&end| end > command);
        ends.next().filter(|_| ends.next().is_some())
    }

    /// The value that the timeline takes when a submitted command has ended. Older validation
    /// layers hang on a wait for a value between two that are signalled. A command whose batch has
    /// been recycled gives itself, since the next batch may be slow, or unsignalled.
    pub fn end_of_batch_with(&self, command: CommandNumber) -> CommandNumber {
        self.batches.end_with(command).unwrap_or(command)
    }

    /// If too much is in flight, the command to wait for before more is issued.
    #[inline]
    pub fn congestion(&self) -> Option<CommandNumber> {
        self.batches.congestion()
    }

    /// Whether replays of this many small commands would block before any batch had been timed.
    pub fn blocks_untimed(&self, commands: u64) -> bool {
        self.pace.needs_timing(commands, MOST_FULL)
    }

    /// If there is no room for one more batch, the command to wait for.
    pub fn near_congestion(&self) -> Option<CommandNumber> {
        self.batches.near_congestion()
    }

    /// The host has seen the bytes of the read `command`. Returns false if it must still wait for
    /// the timeline, since only such a wait times a batch, and so lets short batches grow again.
    pub fn end_on_arrival(&mut self, command: CommandNumber) -> bool {
        if self.pace.is_slowed() {
            return false;
        }
        self.arrived = self.arrived.max(command);
        self.batches.forgo_timing(command);
        if command == self.issued {
            self.pace.restart();
        }
        true
    }

    /// Sizes later batches by what the host has just found out about those up to command `end`.
    pub fn time_batches(&mut self, end: CommandNumber, progress: Progress) {
        let Some(timing) = self.batches.time(end, progress) else { return };
        if progress != Progress::Ended {
            self.pace.took_at_least(timing);
        }
        if progress != Progress::Running {
            self.pace.took_at_most(timing);
        }
    }
}
