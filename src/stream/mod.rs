//! The one ordered stream: it numbers commands, puts barriers between them, and submits them in
//! batches. The timeline's value is the number of the last command that has ended.
//!
//! Nothing here waits for work in flight; it says what to wait for, and the engine does, unlocked.

mod batches;
pub mod command;
mod encoder;
mod list;
pub mod pace;
pub mod ring;
mod segment;
mod staging;

use std::sync::Arc;
use std::time::Instant;

use batches::Batches;
pub use batches::Progress;
pub use encoder::{Encoder, KeepAlive};
pub use list::List;
pub use segment::{Segment, footprint};
pub use staging::{Reservation, Staging};

use crate::profiler::{Profiler, Timer};
use crate::types::CommandNumber;

use crate::memory::Blocks;
use crate::memory::hazards::BarrierHistory;
use crate::stream::command::{Command, CommandKind, Operand};
use crate::stream::pace::{MOST_COMMANDS, Pace};
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::Result;
use crate::types::info::DeviceKind;
use crate::types::stats::Activity;
use crate::vulkan::{Device, Queue, Timeline};

/// A full batch, and the commands of the call that filled it.
const LIST_CAPACITY: usize = MOST_COMMANDS + 64;

pub struct Stream {
    pub queue: Queue,
    pub encoder: Encoder,
    pub pace: Pace,
    pub activity: Activity,
    pub timer: Timer,
    timeline: Arc<Timeline>,
    batches: Batches,
    /// Issued, and not yet submitted.
    open: List,
    order: BarrierHistory,
    /// The domains in which the open batch writes memory that the host can see.
    seen_by_host: Domains,
    issued: CommandNumber,
    submitted: CommandNumber,
}

impl Stream {
    pub fn new(
        device: &Arc<Device>,
        queue: Queue,
        timeline: Arc<Timeline>,
        profiler: Arc<Profiler>,
    ) -> Self {
        Self {
            queue,
            encoder: Encoder::new(device.clone(), 2 * LIST_CAPACITY),
            pace: Pace::new(device.abilities.info.kind != DeviceKind::Software),
            activity: Activity::default(),
            timer: Timer::new(device.clone(), profiler),
            timeline,
            batches: Batches::new(device.clone(), LIST_CAPACITY),
            open: List::with_capacity(LIST_CAPACITY),
            order: BarrierHistory::default(),
            seen_by_host: Domains::NONE,
            issued: CommandNumber::NONE,
            submitted: CommandNumber::NONE,
        }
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

    #[inline]
    pub fn push(&mut self, op: Command<'_>, blocks: &mut Blocks) {
        let barrier = self.barrier_before(op.operands, blocks);
        self.note(barrier, op.operands, op.weight(), blocks);
        op.count(&mut self.activity);
        if let CommandKind::Dispatch { .. } = op.command {
            self.timer.note_run();
        }
        self.open.push(barrier, op);
    }

    pub fn push_segment(&mut self, segment: &Segment, blocks: &mut Blocks) {
        let mut barrier = self.barrier_before(&segment.footprint, blocks);
        if segment.opening.from.contains(barrier.from) {
            barrier = Barrier::default();
        }
        self.order.apply(segment.opening, self.issued);
        self.note(barrier, &segment.footprint, segment.weight, blocks);
        self.activity.add(&segment.activity);
        self.open.push(barrier, Command::new(CommandKind::Replay(segment.recorded.clone()), &[]));
    }

    #[inline]
    fn barrier_before(&self, operands: &[Operand], blocks: &Blocks) -> Barrier {
        let mut barrier = Barrier::default();
        for operand in operands {
            if let Some(id) = operand.block() {
                let last_access = blocks[id].hazards.last_access(operand.range());
                self.order.require(&mut barrier, &last_access, operand.domains, operand.writes);
            }
        }
        barrier
    }

    /// Numbers a command, and enters it in the past of its blocks.
    #[inline]
    fn note(&mut self, barrier: Barrier, operands: &[Operand], weight: u64, blocks: &mut Blocks) {
        if self.issued == self.timeline.seen() {
            self.pace.restart();
        }
        self.pace.add(weight);
        self.order.apply(barrier, self.issued);
        self.activity.barriers += u64::from(!barrier.is_empty());
        self.issued = self.issued.next();
        for operand in operands {
            let Some(id) = operand.block() else { continue };
            let block = &mut blocks[id];
            block.hazards.note(operand.range(), operand.domains, operand.writes, self.issued);
            block.last_use = self.issued;
            if operand.writes && block.is_seen_by_host() {
                self.seen_by_host |= operand.domains;
            }
        }
    }

    /// Hands the open batch to the device. On failure it stays open, and nothing is lost.
    pub fn submit(&mut self, blocks: &mut Blocks) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        // The timeline orders the host behind the device, but only this shows it the writes.
        let last = Barrier { from: self.seen_by_host, to: Domains::HOST };
        let mut timed = self.timer.begin(self.open.len(), self.issued)?;
        let timestamps = timed.as_mut().map(|timed| &mut timed.timestamps);
        let (pool, keep_alive) = self.batches.next()?;
        // SAFETY: each command was checked by its maker. Its blocks are not destroyed before
        // their `last_use`, and the batch keeps the rest until the timeline reaches `issued`.
        let timed = unsafe {
            self.encoder.encode((&self.open, last), blocks, pool, keep_alive, true, timestamps)?;
            let timed = timed.map(|timed| (timed, Instant::now()));
            self.queue.submit(&self.encoder.buffers, &self.timeline, self.issued)?;
            timed
        };
        self.batches.launch(self.issued, self.pace.is_full(), self.pace.submitted());
        self.submitted = self.issued;
        self.seen_by_host = Domains::NONE;
        self.activity.submits += 1;
        if let Some((timed, submit)) = timed {
            self.timer.launch(timed, submit, &self.activity);
        }
        // The device is busy now, so this is the cheapest moment to tidy.
        self.open.clear();
        self.retire();
        Ok(())
    }

    /// The value that the timeline takes when a submitted command has ended. Older validation
    /// layers hang on a wait for a value between two that are signalled.
    pub fn end_of_batch_with(&self, command: CommandNumber) -> CommandNumber {
        self.batches.ends().find(|&end| end >= command).unwrap_or(command)
    }

    /// Asks the driver for the last command that has ended.
    pub fn progress(&self) -> Result<CommandNumber> {
        self.timeline.poll()
    }

    /// Recycles the batches that are known to have ended.
    pub fn retire(&mut self) {
        self.batches.retire(self.timeline.seen());
        self.timer.retire(self.timeline.seen());
    }

    /// If too much is in flight, the command to wait for before more is issued.
    #[inline]
    pub fn congestion(&self) -> Option<CommandNumber> {
        self.batches.congestion()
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

    /// Frees the command memory of batches that have ended.
    pub fn trim(&mut self) {
        self.retire();
        self.batches.trim();
        self.timer.trim(self.timeline.seen());
    }

    /// Forgets what is not submitted, and returns when the device will touch nothing more.
    pub fn abandon(&mut self) {
        self.open.clear();
        if self.submitted > CommandNumber::NONE {
            self.queue.drain();
        }
        self.submitted = CommandNumber::NONE;
        self.batches.retire(CommandNumber::NEVER);
        self.batches.trim();
        self.timer.trim(CommandNumber::NEVER);
    }
}
