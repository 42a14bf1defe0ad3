//! The few commands that the benchmarks record.

use super::device::Gpu;
use super::objects::{Buffer, Pipeline};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};

/// A command buffer that is recording.
pub struct Commands<'a> {
    pub gpu: &'a Gpu,
    pub handle: vk::CommandBuffer,
}

/// One side of a barrier.
#[derive(Clone, Copy)]
pub enum Side {
    Shader,
    Copy,
    Host,
}

impl Side {
    /// Its stage, its reads and its writes.
    fn flags(self) -> (Stage, Access, Access) {
        match self {
            Self::Shader => (Stage::COMPUTE_SHADER, Access::SHADER_READ, Access::SHADER_WRITE),
            Self::Copy => (Stage::TRANSFER, Access::TRANSFER_READ, Access::TRANSFER_WRITE),
            Self::Host => (Stage::HOST, Access::HOST_READ, Access::HOST_WRITE),
        }
    }
}

/// Calls `write` with the descriptor writes for up to four whole buffers.
pub fn with_writes(
    set: vk::DescriptorSet,
    buffers: &[&Buffer],
    write: impl FnOnce(&[vk::WriteDescriptorSet<'_>]),
) {
    let mut infos = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE); 4];
    for (info, buffer) in infos.iter_mut().zip(buffers) {
        info.buffer = buffer.handle;
    }
    let writes: [_; 4] = std::array::from_fn(|i| {
        vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(i as u32)
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .buffer_info(&infos[i..=i])
    });
    write(&writes[..buffers.len()]);
}

impl Commands<'_> {
    pub fn barrier(&self, from: Side, to: Side) {
        let ((before, _, written), (after, reads, writes)) = (from.flags(), to.flags());
        let memory =
            [vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(reads | writes)];
        let (device, flags) = (&self.gpu.device, vk::DependencyFlags::empty());
        // SAFETY: each access belongs to its stage.
        unsafe { device.cmd_pipeline_barrier(self.handle, before, after, flags, &memory, &[], &[]) }
    }

    /// Sets all that a dispatch needs. It holds until the next call.
    pub fn bind(&self, pipeline: &Pipeline, buffers: &[&Buffer], constants: &[u32]) {
        let (Gpu { device, push, .. }, layout) = (self.gpu, pipeline.layout);
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: callers pass what the pipeline's layout declares.
        unsafe {
            device.cmd_bind_pipeline(self.handle, point, pipeline.handle);
            if let Some((_, set)) = pipeline.set {
                device.cmd_bind_descriptor_sets(self.handle, point, layout, 0, &[set], &[]);
            } else if !buffers.is_empty() {
                with_writes(vk::DescriptorSet::null(), buffers, |writes| {
                    push.cmd_push_descriptor_set(self.handle, point, layout, 0, writes);
                });
            }
        }
        self.push(pipeline, 0, constants);
    }

    /// Sets the push constants from word `first` on.
    pub fn push(&self, pipeline: &Pipeline, first: usize, words: &[u32]) {
        let (offset, bytes) = (4 * first as u32, bytemuck::cast_slice(words));
        let (device, stage) = (&self.gpu.device, vk::ShaderStageFlags::COMPUTE);
        // SAFETY: callers pass what the pipeline's layout declares.
        unsafe { device.cmd_push_constants(self.handle, pipeline.layout, stage, offset, bytes) }
    }

    pub fn dispatch(&self, groups: usize) {
        // SAFETY: callers `bind` first, and the shaders test their index.
        unsafe { self.gpu.device.cmd_dispatch(self.handle, groups as u32, 1, 1) }
    }

    /// Each end is a buffer and an offset in bytes.
    pub fn copy(&self, from: (&Buffer, usize), to: (&Buffer, usize), bytes: usize) {
        assert!(from.1 + bytes <= from.0.bytes && to.1 + bytes <= to.0.bytes);
        let (src_offset, dst_offset, size) = (from.1 as u64, to.1 as u64, bytes as u64);
        let region = [vk::BufferCopy { src_offset, dst_offset, size }];
        // SAFETY: the region is within both buffers.
        unsafe { self.gpu.device.cmd_copy_buffer(self.handle, from.0.handle, to.0.handle, &region) }
    }

    pub fn set_first_word(&self, buffer: &Buffer, value: u32) {
        // SAFETY: no buffer is shorter than a word.
        unsafe { self.gpu.device.cmd_fill_buffer(self.handle, buffer.handle, 0, 4, value) }
    }
}
