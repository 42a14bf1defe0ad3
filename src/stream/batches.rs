//! The command pools of batches in flight, and the bound on how many there are.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use super::KeepAlive;
use super::encoder::Resources;
use super::pace::Timing;
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::vulkan::{CommandPool, DescriptorPools, Device};

/// A call that issues work blocks while this many batches are in flight on its queue.
const MOST_IN_FLIGHT: usize = 20;
/// From this many on, batches are submitted only when they are full, or must be.
const CROWDED: usize = MOST_IN_FLIGHT - MOST_FULL;
const MOST_SPARE: usize = MOST_IN_FLIGHT + 2;
/// Of those, the batches that were submitted because they were full.
pub(super) const MOST_FULL: usize = 8;
/// A call that is blocked by full batches goes on when this many are left. Going to sleep and
/// waking costs the host as much as fifty dispatches, so it should not happen for every batch.
const LEFT_AFTER_A_WAIT: usize = 3;

/// What the host has found out about some batches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    Running,
    JustEnded,
    /// At some time before now.
    Ended,
}

impl Progress {
    /// After a wait that took this long. A short wait may have found the batches ended already.
    pub fn after_wait(ended: bool, time: Duration) -> Self {
        match ended {
            false => Self::Running,
            true if time > Duration::from_millis(1) => Self::JustEnded,
            true => Self::Ended,
        }
    }
}

struct Batch {
    pool: Option<CommandPool>,
    descriptors: DescriptorPools,
    keep_alive: Vec<KeepAlive>,
    /// Its last command.
    end: CommandNumber,
    full: bool,
    /// Its weight and when it was submitted, until its end has been timed.
    untimed: Option<(u64, Instant)>,
}

pub struct Batches {
    device: Arc<Device>,
    family: u32,
    in_flight: VecDeque<Batch>,
    /// The last is the next to be used.
    spare: Vec<Batch>,
    full: usize,
    /// The last command of the batches that are no longer in flight.
    retired: CommandNumber,
    /// The last time that the host saw a batch end. No later batch began before it.
    last_end: Instant,
}

impl Batches {
    /// Makes them all now, so that a loop allocates no heap however far it runs ahead.
    pub fn new(device: Arc<Device>, family: u32, commands: usize) -> Self {
        let spare = (0..MOST_SPARE).map(|_| Batch::new(commands)).collect();
        Self {
            device,
            family,
            in_flight: VecDeque::with_capacity(MOST_SPARE),
            spare,
            full: 0,
            retired: CommandNumber::NONE,
            last_end: Instant::now(),
        }
    }

    /// Empty pools for the next batch.
    pub fn next(&mut self) -> Result<Resources<'_>> {
        if self.spare.is_empty() {
            self.spare.push(Batch::new(0));
        }
        let last = self.spare.len() - 1;
        let Batch { pool, descriptors, keep_alive, .. } = &mut self.spare[last];
        let pool = match pool {
            Some(pool) => pool,
            None => pool.insert(CommandPool::new(
                &self.device,
                self.family,
                vk::CommandBufferLevel::PRIMARY,
            )?),
        };
        // SAFETY: a spare batch has ended, or was never submitted.
        unsafe { pool.reset().and_then(|()| descriptors.reset()) }?;
        keep_alive.clear();
        Ok(Resources { pool, descriptors, keep_alive })
    }

    /// The batch from `next` has been submitted.
    pub fn launch(&mut self, end: CommandNumber, full: bool, weight: u64) {
        let untimed = Some((weight, Instant::now()));
        self.in_flight.extend(self.spare.pop().map(|batch| Batch { end, full, untimed, ..batch }));
        self.full += usize::from(full);
    }

    /// The pools of the newest batch in flight, which must be unsignalled, for more of its commands.
    pub fn newest(&mut self) -> Resources<'_> {
        let Some(Batch { pool: Some(pool), descriptors, keep_alive, .. }) =
            self.in_flight.back_mut()
        else {
            unreachable!("a batch is not retired before it is signalled")
        };
        Resources { pool, descriptors, keep_alive }
    }

    /// More commands of the newest batch have been submitted.
    pub fn extend_newest(&mut self, end: CommandNumber, weight: u64) {
        if let Some(batch) = self.in_flight.back_mut() {
            let (untimed, _) = batch.untimed.get_or_insert_with(|| (0, Instant::now()));
            (batch.end, *untimed) = (end, untimed.saturating_add(weight));
        }
    }

    /// If the newest batch ends with `command`, its commands so far will not be timed. The host may
    /// do anything for any time before it looks at their end.
    pub fn forgo_timing(&mut self, command: CommandNumber) {
        if let Some(batch) = self.in_flight.back_mut().filter(|batch| batch.end == command) {
            batch.untimed = None;
        }
    }

    /// Begins a command buffer of the next batch, for one submit or for many. That takes a tenth
    /// of a round trip.
    pub fn begin_ahead(&mut self, once: bool) {
        if let Some(batch) = self.spare.last_mut() {
            batch.begin_ahead(&self.device, once);
        }
    }

    /// As `begin_ahead`, for more commands of the newest batch.
    pub fn begin_ahead_in_newest(&mut self) {
        if let Some(batch) = self.in_flight.back_mut() {
            batch.begin_ahead(&self.device, false);
        }
    }

    pub fn retire(&mut self, done: CommandNumber) {
        while let Some(mut batch) = self.in_flight.pop_front_if(|batch| batch.end <= done) {
            self.full -= usize::from(batch.full);
            self.retired = batch.end;
            // SAFETY: the batch has ended.
            if batch.pool.as_mut().is_some_and(|pool| unsafe { pool.reset() }.is_err()) {
                batch.pool = None;
            }
            // SAFETY: as above.
            if unsafe { batch.descriptors.reset() }.is_err() {
                batch.descriptors = DescriptorPools::default();
            }
            batch.keep_alive.clear();
            if self.spare.len() < MOST_SPARE {
                self.spare.push(batch);
            }
        }
    }

    #[inline]
    pub fn congestion(&self) -> Option<CommandNumber> {
        if self.full >= MOST_FULL {
            let mut full = self.in_flight.iter().rev().filter(|batch| batch.full);
            return full.nth(LEFT_AFTER_A_WAIT).map(|batch| batch.end);
        }
        self.in_flight
            .front()
            .filter(|_| self.in_flight.len() >= MOST_IN_FLIGHT)
            .map(|oldest| oldest.end)
    }

    /// As `congestion`, but already when less than a whole batch could be issued before that.
    pub fn near_congestion(&self) -> Option<CommandNumber> {
        let is_near = self.in_flight.len() + 2 >= MOST_IN_FLIGHT || self.full + 1 >= MOST_FULL;
        self.in_flight.front().filter(|_| is_near).map(|oldest| oldest.end)
    }

    /// The end of the oldest batch, if so many are in flight that no more should be without need.
    #[inline]
    pub fn crowding(&self) -> Option<CommandNumber> {
        self.in_flight.front().filter(|_| self.in_flight.len() >= CROWDED).map(|oldest| oldest.end)
    }

    pub fn ends(&self) -> impl Iterator<Item = CommandNumber> {
        self.in_flight.iter().map(|batch| batch.end)
    }

    /// The end of the batch that holds `command`, if that batch is in flight.
    pub fn end_with(&self, command: CommandNumber) -> Option<CommandNumber> {
        self.ends().find(|&end| end >= command).filter(|_| command > self.retired)
    }

    /// Times the batches up to command `end` that have no time yet, as of now.
    pub fn time(&mut self, end: CommandNumber, progress: Progress) -> Option<Timing> {
        let (now, mut timing) = (Instant::now(), None);
        for batch in self.in_flight.iter_mut().take_while(|batch| batch.end <= end) {
            let Some((weight, submitted)) = batch.untimed else { continue };
            let elapsed = now - submitted.max(self.last_end);
            let timing = timing.get_or_insert(Timing { batches: 0, weight: 0, elapsed });
            timing.batches += 1;
            timing.weight = timing.weight.saturating_add(weight);
            batch.untimed.take_if(|_| progress != Progress::Running);
        }
        if progress == Progress::JustEnded {
            self.last_end = now;
        }
        timing
    }

    pub fn trim(&mut self) {
        for batch in &mut self.spare {
            (batch.pool, batch.descriptors) = Default::default();
            batch.keep_alive.clear();
        }
    }
}

impl Batch {
    fn new(commands: usize) -> Self {
        Self {
            pool: None,
            descriptors: DescriptorPools::default(),
            keep_alive: Vec::with_capacity(commands),
            end: CommandNumber::NONE,
            full: false,
            untimed: None,
        }
    }

    fn begin_ahead(&mut self, device: &Device, once: bool) {
        if let Some(pool) = &mut self.pool {
            // SAFETY: `next` made the pool. After a failure, the encoder begins another buffer.
            _ = unsafe { pool.begin_ahead(device, once) };
        }
    }
}
