//! Turns a barrier's domains into Vulkan's pipeline stages and access flags.

use std::ops::Range;

use ash::vk;
use vk::{AccessFlags2 as Access, PipelineStageFlags2 as Stage};

use super::{CommandWriter, Image};
use crate::types::barrier::{Barrier, Domains};

/// A domain, its stage, its reads and its writes.
const DOMAINS: [(Domains, Stage, Access, Access); 5] = [
    (
        Domains::STORAGE,
        Stage::COMPUTE_SHADER,
        Access::SHADER_STORAGE_READ,
        Access::SHADER_STORAGE_WRITE,
    ),
    (Domains::TRANSFER, Stage::TRANSFER, Access::TRANSFER_READ, Access::TRANSFER_WRITE),
    (
        Domains::FETCH,
        Stage::COMPUTE_SHADER,
        Access::from_raw(Access::SHADER_READ.as_raw() | Access::UNIFORM_READ.as_raw()),
        Access::NONE,
    ),
    (Domains::INDIRECT, Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ, Access::NONE),
    (Domains::HOST, Stage::HOST, Access::HOST_READ, Access::HOST_WRITE),
];

fn masks(barrier: Barrier) -> vk::MemoryBarrier2<'static> {
    let mut masks = vk::MemoryBarrier2::default();
    for (domain, stage, reads, writes) in DOMAINS {
        if barrier.from.contains(domain) {
            masks.src_stage_mask |= stage;
            masks.src_access_mask |= writes;
        }
        if barrier.to.contains(domain) {
            masks.dst_stage_mask |= stage;
            masks.dst_access_mask |= reads | writes;
        }
    }
    masks
}

/// Converts to the access flags of Vulkan 1.0. They are the low bits of the newer flags, but do not
/// distinguish storage access from other shader access.
fn old_access(mut access: Access) -> vk::AccessFlags {
    for (fine, coarse) in [
        (Access::SHADER_STORAGE_READ, Access::SHADER_READ),
        (Access::SHADER_STORAGE_WRITE, Access::SHADER_WRITE),
    ] {
        if access.contains(fine) {
            access |= coarse;
        }
    }
    vk::AccessFlags::from_raw(access.as_raw() as u32)
}

fn old_stage(stage: Stage) -> vk::PipelineStageFlags {
    vk::PipelineStageFlags::from_raw(stage.as_raw() as u32)
}

impl CommandWriter<'_> {
    #[inline]
    pub fn barrier(&mut self, barrier: Barrier) {
        if barrier.is_empty() || self.device.quirks.no_barriers {
            return;
        }
        let masks = masks(barrier);
        if let Some(barrier2) = self.device.barrier2 {
            let info = vk::DependencyInfo::default().memory_barriers(std::slice::from_ref(&masks));
            // SAFETY: the buffer is recording, and a compute queue supports each stage.
            return unsafe { barrier2(self.raw, &info) };
        }
        let old = vk::MemoryBarrier::default()
            .src_access_mask(old_access(masks.src_access_mask))
            .dst_access_mask(old_access(masks.dst_access_mask));
        let (from, to) = (old_stage(masks.src_stage_mask), old_stage(masks.dst_stage_mask));
        // SAFETY: as above.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(
                self.raw,
                from,
                to,
                Default::default(),
                &[old],
                &[],
                &[],
            )
        }
    }

    /// Transitions a new image to the `GENERAL` layout. Later commands treat this as a transfer
    /// write.
    ///
    /// # Safety
    /// The image must have memory bound and must have these levels. It must live until the device
    /// has finished this command buffer.
    pub unsafe fn prepare(&mut self, image: &Image, levels: Range<u64>) {
        let change = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_READ | vk::AccessFlags::TRANSFER_WRITE)
            .old_layout(vk::ImageLayout::UNDEFINED)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.owned.raw())
            .subresource_range(Image::levels(&levels));
        let (from, to) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER);
        // SAFETY: the caller's promise, and the buffer is recording.
        unsafe {
            self.device.raw.cmd_pipeline_barrier(
                self.raw,
                from,
                to,
                Default::default(),
                &[],
                &[],
                &[change],
            )
        }
    }
}
