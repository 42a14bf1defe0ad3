//! Finds out that a device is lost, on drivers that do not say so when a wait ends.
//!
//! Vulkan lets a wait succeed on a lost device, and then the results are garbage. Some drivers,
//! such as RADV, learn of a reset only when the kernel refuses their next command buffer. So before
//! the host trusts a result, a submit that was made after the result arrived must have succeeded.
//! If the program has made none, the queue submits an empty command buffer, and does not wait for it.

use std::sync::Arc;

use ash::vk;

use super::{CommandPool, Device, process};
use crate::types::error::Result;

/// An empty command buffer, which may be submitted again while it is still pending.
pub struct LossProbe {
    pub commands: vk::CommandBuffer,
    _pool: CommandPool,
}

impl LossProbe {
    /// `None` if the driver needs no probe.
    pub fn new(device: &Arc<Device>, family: u32) -> Result<Option<Self>> {
        process::gate(|| {
            if reports_loss_in_waits(device) {
                return Ok(None);
            }
            let mut pool = CommandPool::new(device, family, vk::CommandBufferLevel::PRIMARY)?;
            // SAFETY: the pool belongs to this device, only this call uses it, and this is inside
            // the gate.
            let commands = unsafe { pool.begin(device, false) }?.end()?;
            Ok(Some(Self { commands, _pool: pool }))
        })
    }
}

/// Whether a wait or the timeline's counter reveals a lost device. That holds for NVIDIA's driver,
/// and a software device has no hardware to reset. It is not assumed of any other driver.
fn reports_loss_in_waits(device: &Device) -> bool {
    use vk::DriverId as Driver;
    matches!(
        device.abilities.driver,
        Driver::NVIDIA_PROPRIETARY | Driver::MESA_LLVMPIPE | Driver::GOOGLE_SWIFTSHADER
    )
}
