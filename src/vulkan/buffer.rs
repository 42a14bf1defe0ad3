//! Buffers, and views of them as texels.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use vk::BufferUsageFlags as Usage;

use super::{Device, Owned};
use crate::types::error::Result;
use crate::types::format::Format;

pub type Buffer = Owned<vk::Buffer>;
pub type BufferView = Owned<vk::BufferView>;

impl Device {
    /// What every buffer of ours may be used for.
    pub fn buffer_usage(&self) -> Usage {
        let always = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        match self.abilities.info.features.device_addresses {
            true => always | Usage::SHADER_DEVICE_ADDRESS,
            false => always,
        }
    }
}

impl Buffer {
    /// A buffer with no memory yet, of between 1 and `Limits::buffer_bytes` bytes. `external`
    /// names the foreign handles that its memory may come from or go to.
    ///
    /// It is sparse if [`Device::needs_sparse`] says so. Every queue may use it, unless it is
    /// external.
    pub fn new(
        device: &Arc<Device>,
        bytes: u64,
        external: vk::ExternalMemoryHandleTypeFlags,
    ) -> Result<(Self, vk::MemoryRequirements)> {
        let mut shared = vk::ExternalMemoryBufferCreateInfo::default().handle_types(external);
        let mut info = vk::BufferCreateInfo::default().size(bytes).usage(device.buffer_usage());
        let families = [device.families.compute.index, device.families.transfer.index];
        if !external.is_empty() {
            info = info.push_next(&mut shared);
        } else if device.families.has_transfer_queues() {
            info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&families);
        }
        if device.needs_sparse(bytes) {
            info = info.flags(vk::BufferCreateFlags::SPARSE_BINDING);
        }
        // SAFETY: the size is within the device's limit, and each usage is supported.
        let buffer = device.create("a buffer", |raw| unsafe { raw.create_buffer(&info, None) })?;
        let needs = device.call("a buffer", |raw| {
            // SAFETY: the buffer was just made.
            Ok(unsafe { raw.get_buffer_memory_requirements(buffer.raw()) })
        })?;
        Ok((buffer, needs))
    }

    /// # Safety
    /// It is not sparse, and has no memory yet. That at `offset` meets its requirements, and outlives it.
    pub unsafe fn bind(&mut self, memory: vk::DeviceMemory, offset: u64) -> Result<()> {
        // SAFETY: the caller's promise.
        self.device()
            .call("a buffer", |raw| unsafe { raw.bind_buffer_memory(self.raw(), memory, offset) })
    }
}

impl BufferView {
    /// # Safety
    /// `range` lies in `buffer`, is aligned for texels and holds a permitted number of them. The
    /// device supports `format` there.
    pub unsafe fn of(
        device: &Arc<Device>,
        buffer: vk::Buffer,
        range: Range<u64>,
        format: Format,
    ) -> Result<Self> {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer)
            .format(format.vulkan())
            .offset(range.start)
            .range(range.end - range.start);
        // SAFETY: the caller's promise.
        device.create("a view of texels", |raw| unsafe { raw.create_buffer_view(&info, None) })
    }
}
