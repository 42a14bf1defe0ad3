//! Readings of the device's clock, taken between commands.

use std::sync::Arc;

use ash::vk;

use super::{CommandWriter, Device, Owned, process};
use crate::types::QueueId;
use crate::types::error::Result;

/// A query pool for the timestamps of one batch.
pub struct Timestamps {
    owned: Owned<vk::QueryPool>,
    pub capacity: u32,
}

impl Timestamps {
    /// # Safety
    /// The device's `timestamp_bits` are not 0.
    pub unsafe fn new(device: &Arc<Device>, capacity: u32) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(capacity.max(1));
        // SAFETY: the count is not 0.
        let mut owned = device.create("a profile's timestamps", |raw| unsafe {
            raw.create_query_pool(&info, None)
        })?;
        owned.name(format_args!("vkarena profile"));
        Ok(Self { owned, capacity })
    }

    /// Clears them from the host, for a batch on a transfer queue.
    ///
    /// # Safety
    /// The device must have `host_query_reset`, and be done with them.
    pub unsafe fn reset(&mut self) -> Result<()> {
        self.owned.device().call("a profile's timestamps", |raw| {
            // SAFETY: the caller's promise.
            unsafe { raw.reset_query_pool(self.owned.raw(), 0, self.capacity) };
            Ok(())
        })
    }

    /// Reads the first `count` timestamps, in ticks.
    ///
    /// # Safety
    /// A batch that has ended must have written at least `count` of them.
    pub unsafe fn read(&self, count: usize) -> Result<Vec<u64>> {
        // MoltenVK makes the results available only after it has signalled the timeline.
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        let mut ticks = vec![0; count];
        // SAFETY: the caller's promise.
        self.owned.device().call("a profile's timestamps", |raw| unsafe {
            raw.get_query_pool_results(self.owned.raw(), 0, &mut ticks, flags)
        })?;
        Ok(ticks)
    }
}

impl Device {
    /// The number of valid bits in a queue's timestamps, or 0 if it has none that can be used.
    pub fn timestamp_bits(&self, queue: QueueId) -> u32 {
        let instance = &self.instance.raw;
        // SAFETY: the physical device is this instance's.
        let list =
            || unsafe { instance.get_physical_device_queue_family_properties(self.physical) };
        let families = process::gate(|| Ok(list())).unwrap_or_default();
        let bits = families
            .get(self.families.family_of(queue) as usize)
            .map_or(0, |it| it.timestamp_valid_bits);
        let can_reset = self.abilities.host_query_reset || !self.families.is_transfer(queue);
        if self.abilities.tick > 0.0 && can_reset {
            bits.min(self.quirks.timestamp_bits.unwrap_or(64))
        } else {
            0
        }
    }
}

impl CommandWriter<'_> {
    /// Clears the timestamps of a batch on a compute queue.
    ///
    /// # Safety
    /// `timestamps` must be this device's, be in no other batch, and live until it is done.
    pub unsafe fn reset_timestamps(&mut self, timestamps: &Timestamps) {
        let (raw, pool) = (&self.device.raw, timestamps.owned.raw());
        // SAFETY: the caller's promise.
        unsafe { raw.cmd_reset_query_pool(self.raw, pool, 0, timestamps.capacity) }
    }

    /// Writes a timestamp once all earlier commands have ended.
    ///
    /// # Safety
    /// As `reset_timestamps`. `index` must be below their capacity, and unused since they were cleared.
    pub unsafe fn timestamp(&mut self, timestamps: &Timestamps, index: u32) {
        let (raw, pool) = (&self.device.raw, timestamps.owned.raw());
        // SAFETY: the caller's promise.
        unsafe {
            raw.cmd_write_timestamp(self.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, index)
        }
    }
}
