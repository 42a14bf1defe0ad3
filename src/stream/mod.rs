//! The one ordered stream: it numbers commands, puts barriers between them, and submits them in
//! batches. The timeline's value is the number of the last command that has ended.
//!
//! The stream says what to wait for, and the engine waits with its lock released.

mod batches;
pub mod command;
mod encoder;
mod list;
pub mod pace;
pub mod ring;
mod segment;
mod staging;

use std::sync::{Arc, Weak};
use std::time::Instant;

use batches::Batches;
pub use batches::Progress;
use encoder::Encoder;
pub use encoder::KeepAlive;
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
use crate::vulkan::{Device, Queue, SharedCommandPool, Timeline};

/// A full batch, and the commands of the call that filled it.
const LIST_CAPACITY: usize = MOST_COMMANDS + 64;

pub struct Stream {
    device: Arc<Device>,
    pub queue: Queue,
    encoder: Encoder,
    /// The command pool of all graphs. It lives as long as one of them does.
    graph_pool: Weak<SharedCommandPool>,
    pub pace: Pace,
    pub activity: Activity,
    pub timer: Timer,
    timeline: Arc<Timeline>,
    batches: Batches,
    /// Issued, and not yet submitted.
    open: List,
    barriers: BarrierHistory,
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
            device: device.clone(),
            queue,
            graph_pool: Weak::new(),
            encoder: Encoder::new(device.clone(), 2 * LIST_CAPACITY),
            pace: Pace::new(device.abilities.info.kind != DeviceKind::Software),
            activity: Activity::default(),
            timer: Timer::new(device.clone(), profiler),
            timeline,
            batches: Batches::new(device.clone(), LIST_CAPACITY),
            open: List::with_capacity(LIST_CAPACITY),
            barriers: BarrierHistory::default(),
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

    /// Adds a command to the open batch, after the barrier that it needs.
    ///
    /// # Safety
    /// The command must be valid, and its blocks must have memory.
    #[inline]
    pub unsafe fn push(&mut self, command: Command<'_>, blocks: &mut Blocks) {
        let barrier = self.barrier_before(command.operands, blocks);
        self.note(barrier, command.operands, command.weight(), blocks);
        command.count(&mut self.activity);
        if let CommandKind::Dispatch { .. } = command.command {
            self.timer.note_run();
        }
        self.open.push(barrier, command);
    }

    /// # Safety
    /// The segment's blocks must be alive, and must not have moved since it was encoded.
    pub unsafe fn push_segment(&mut self, segment: &Segment, blocks: &mut Blocks) {
        let mut barrier = self.barrier_before(&segment.footprint, blocks);
        if segment.opening.from.contains(barrier.from) {
            barrier = Barrier::default();
        }
        self.barriers.apply(segment.opening, self.issued);
        self.note(barrier, &segment.footprint, segment.weight, blocks);
        self.activity.add(&segment.activity);
        self.open.push(barrier, Command::new(CommandKind::Replay(segment.encoded.clone()), &[]));
    }

    #[inline]
    fn barrier_before(&self, operands: &[Operand], blocks: &Blocks) -> Barrier {
        let mut barrier = Barrier::default();
        for operand in operands {
            if let Some(id) = operand.block() {
                let last_access = blocks[id].hazards.last_access(operand.range());
                self.barriers.require(&mut barrier, &last_access, operand.domains, operand.writes);
            }
        }
        barrier
    }

    /// Numbers a command, and enters it in the hazards of its blocks.
    #[inline]
    fn note(&mut self, barrier: Barrier, operands: &[Operand], weight: u64, blocks: &mut Blocks) {
        if self.issued == self.timeline.seen() {
            self.pace.restart();
        }
        self.pace.add(weight);
        self.barriers.apply(barrier, self.issued);
        self.activity.barriers += u64::from(!barrier.is_empty());
        self.issued = self.issued.next();
        for operand in operands {
            let Some(id) = operand.block() else { continue };
            let block = &mut blocks[id];
            block.hazards.note(operand.range(), operand.domains, operand.writes, self.issued);
            block.last_use = self.issued;
            if operand.writes && block.storage.is_seen_by_host() {
                self.seen_by_host |= operand.domains;
            }
        }
    }

    /// Hands the open batch to the device. On failure it stays open, and nothing is lost.
    pub fn submit(&mut self, blocks: &mut Blocks) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        // Waiting on the timeline is not enough: only this barrier makes writes visible to the host.
        let last = Barrier { from: self.seen_by_host, to: Domains::HOST };
        let mut timed = self.timer.begin(self.open.len(), self.issued)?;
        let timestamps = timed.as_mut().map(|timed| &mut timed.timestamps);
        let (pool, keep_alive) = self.batches.next()?;
        // SAFETY: `push` was promised valid commands. Their blocks are not destroyed or moved before
        // their `last_use`, and the batch keeps the rest alive until the timeline reaches `issued`.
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

    /// Submits the open batch, and waits for everything. Only defragmentation waits like this, with
    /// the engine locked.
    pub fn finish(&mut self, blocks: &mut Blocks) -> Result<()> {
        self.submit(blocks)?;
        self.timeline.wait(self.issued, false, None)?;
        self.retire();
        if !self.timeline.is_confirmed(self.issued) {
            self.queue.confirm(&self.timeline)?;
        }
        self.device.check()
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
        if let Some(pool) = self.graph_pool.upgrade() {
            // SAFETY: only the stream uses that pool, and it is borrowed mutably.
            unsafe { pool.free_abandoned(true) };
        }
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
