//! Sparse buffers, which lie in several allocations and so can be larger than any one.

use std::time::Duration;

use ash::vk;

use super::{Buffer, Device};
use crate::types::error::{Error, Result};

impl Device {
    /// Whether a buffer of this size is too large for one allocation.
    #[inline]
    pub fn needs_sparse(&self, bytes: u64) -> bool {
        bytes > self.abilities.allocation_bytes
    }
}

impl Buffer {
    /// Binds whole allocations end to end, each given with its size, and waits for that.
    ///
    /// # Safety
    /// The buffer must be sparse, and have no memory yet. The allocations must meet its requirements
    /// and outlive it. No other thread may use the device's queues meanwhile.
    pub unsafe fn bind_sparse(&mut self, parts: &[(vk::DeviceMemory, u64)]) -> Result<()> {
        const WHAT: &str = "a sparse buffer";
        let device = self.device();
        let Some((family, index)) = device.families.sparse else {
            return Err(Error::unsupported("the device has no queue for sparse buffers"));
        };
        device.instance.expect_sparse_buffers();
        let binds = parts.iter().scan(0, |offset, &(memory, size)| {
            let start = std::mem::replace(offset, *offset + size);
            Some(vk::SparseMemoryBind::default().resource_offset(start).size(size).memory(memory))
        });
        let binds: Vec<_> = binds.collect();
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(self.raw()).binds(&binds)];
        let info = vk::BindSparseInfo::default().buffer_binds(&buffers);
        // SAFETY: the caller's promise. The device was opened with that queue, and the fence lives
        // until the bind has ended or the device is lost.
        unsafe {
            let fence = device.create(WHAT, |raw| raw.create_fence(&Default::default(), None))?;
            device.call(WHAT, |raw| {
                raw.queue_bind_sparse(raw.get_device_queue(family, index), &[info], fence.raw())
            })?;
            loop {
                match device.call(WHAT, |raw| raw.wait_for_fences(&[fence.raw()], true, u64::MAX)) {
                    Err(error) if error.is_out_of_memory() => {}
                    waited => return waited,
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}
