//! The command pools of batches in flight, and the bound on how many there are.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;

use super::KeepAlive;
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::vulkan::{CommandPool, Device};

const MOST_IN_FLIGHT: usize = 16;
/// Of those, the batches that were submitted because they were full.
const MOST_FULL: usize = 4;

struct Batch {
    pool: Option<CommandPool>,
    keep_alive: Vec<KeepAlive>,
    /// Its last command.
    end: CommandNumber,
    full: bool,
}

pub struct Batches {
    device: Arc<Device>,
    in_flight: VecDeque<Batch>,
    /// The last is the next to be used.
    spare: Vec<Batch>,
    full: usize,
}

impl Batches {
    /// Makes them all now, so that a loop allocates no heap however far it runs ahead.
    pub fn new(device: Arc<Device>, commands: usize) -> Self {
        let count = MOST_IN_FLIGHT + 2;
        let spare = (0..count).map(|_| Batch::new(commands)).collect();
        Self { device, in_flight: VecDeque::with_capacity(count), spare, full: 0 }
    }

    /// An empty pool for the next batch, and the list of what that keeps alive.
    pub fn next(&mut self) -> Result<(&mut CommandPool, &mut Vec<KeepAlive>)> {
        if self.spare.is_empty() {
            self.spare.push(Batch::new(0));
        }
        let last = self.spare.len() - 1;
        let Batch { pool, keep_alive, .. } = &mut self.spare[last];
        let pool = match pool {
            Some(pool) => pool,
            None => pool.insert(CommandPool::new(&self.device, vk::CommandBufferLevel::PRIMARY)?),
        };
        // SAFETY: a spare batch has ended, or was never submitted.
        unsafe { pool.reset() }?;
        keep_alive.clear();
        Ok((pool, keep_alive))
    }

    /// The batch from `next` has been submitted.
    pub fn launch(&mut self, end: CommandNumber, full: bool) {
        self.in_flight.extend(self.spare.pop().map(|batch| Batch { end, full, ..batch }));
        self.full += usize::from(full);
    }

    pub fn retire(&mut self, done: CommandNumber) {
        while let Some(mut batch) = self.in_flight.pop_front_if(|batch| batch.end <= done) {
            self.full -= usize::from(batch.full);
            // SAFETY: the batch has ended.
            if batch.pool.as_mut().is_some_and(|pool| unsafe { pool.reset() }.is_err()) {
                batch.pool = None;
            }
            batch.keep_alive.clear();
            self.spare.push(batch);
        }
    }

    #[inline]
    pub fn congestion(&self) -> Option<CommandNumber> {
        let congested = self.in_flight.len() >= MOST_IN_FLIGHT || self.full >= MOST_FULL;
        self.in_flight.front().filter(|_| congested).map(|oldest| oldest.end)
    }

    pub fn ends(&self) -> impl Iterator<Item = CommandNumber> {
        self.in_flight.iter().map(|batch| batch.end)
    }

    pub fn ends_full_batch(&self, command: CommandNumber) -> bool {
        self.in_flight.front().is_some_and(|oldest| oldest.end == command && oldest.full)
    }

    pub fn trim(&mut self) {
        for batch in &mut self.spare {
            batch.pool = None;
            batch.keep_alive.clear();
        }
    }
}

impl Batch {
    fn new(commands: usize) -> Self {
        Self {
            pool: None,
            keep_alive: Vec::with_capacity(commands),
            end: CommandNumber::NONE,
            full: false,
        }
    }
}
