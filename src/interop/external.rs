//! A buffer whose memory is imported or exported. It does not use gpu-allocator, which can do
//! neither.

use std::sync::Arc;

use ash::vk;
use vk::ExternalMemoryFeatureFlags as Can;

use crate::types::error::{Error, Result};
use crate::vulkan::{Buffer, Device, Owned};

pub struct External {
    // Before `memory`, so that it is destroyed first.
    pub buffer: Buffer,
    pub memory: Option<Owned<vk::DeviceMemory>>,
    pub needs: vk::MemoryRequirements,
    /// Whether the driver requires a dedicated allocation.
    pub dedicated: bool,
}

impl External {
    /// Creates a buffer with no memory bound. `bytes` is from 1 to `Limits::buffer_bytes`.
    /// `offered` says whether the extension for `kind` is enabled.
    pub fn new(
        device: &Arc<Device>,
        bytes: u64,
        kind: vk::ExternalMemoryHandleTypeFlags,
        needed: Can,
        offered: bool,
    ) -> Result<Self> {
        let info = vk::PhysicalDeviceExternalBufferInfo::default()
            .usage(device.buffer_usage())
            .handle_type(kind);
        let mut answer = vk::ExternalBufferProperties::default();
        if offered {
            device.call("external memory", |_| {
                // SAFETY: the handle type's extension is on.
                unsafe {
                    device.instance.raw.get_physical_device_external_buffer_properties(
                        device.physical,
                        &info,
                        &mut answer,
                    )
                };
                Ok(())
            })?;
        }
        let can = answer.external_memory_properties.external_memory_features;
        if !can.contains(needed) {
            let name = &device.abilities.info.name;
            return Err(Error::unsupported(format!(
                "{name} has no memory that is {needed:?} as {kind:?}: copy the data instead"
            )));
        }
        if device.needs_sparse(bytes) {
            let (name, most) = (&device.abilities.info.name, device.abilities.allocation_bytes);
            return Err(Error::too_large(format!(
                "shared memory is one allocation, and {bytes} bytes are more than the {most} that \
                 {name} allows for one: split the data over several"
            )));
        }
        let (buffer, needs) = Buffer::new(device, bytes, kind)?;
        Ok(Self { buffer, memory: None, needs, dedicated: can.contains(Can::DEDICATED_ONLY) })
    }

    /// Allocates the memory. `link` is the struct that imports it, or that marks it for export.
    ///
    /// # Safety
    /// `bytes` and `memory_type` must meet the buffer's requirements, and match what `link`
    /// imports.
    pub unsafe fn allocate(
        &mut self,
        bytes: u64,
        memory_type: u32,
        link: &mut impl vk::ExtendsMemoryAllocateInfo,
    ) -> Result<()> {
        let device = self.buffer.device();
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(self.buffer.raw());
        let mut info = vk::MemoryAllocateInfo::default()
            .allocation_size(bytes)
            .memory_type_index(memory_type)
            .push_next(link);
        if device.abilities.info.features.device_addresses {
            info = info.push_next(&mut flags);
        }
        if self.dedicated {
            info = info.push_next(&mut dedicated);
        }
        // SAFETY: the caller's promise.
        self.memory = Some(
            device.create("shared memory", |raw| unsafe { raw.allocate_memory(&info, None) })?,
        );
        Ok(())
    }

    /// Binds the memory from `allocate` to the buffer.
    pub fn bind(&mut self) -> Result<()> {
        // SAFETY: that memory meets the buffer's requirements, and is dropped after the buffer.
        self.memory.as_ref().map_or(Ok(()), |memory| unsafe { self.buffer.bind(memory.raw(), 0) })
    }
}
