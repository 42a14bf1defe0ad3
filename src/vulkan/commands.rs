//! Writes commands into a command buffer.

use std::ops::Range;

use ash::vk;

use super::device::with_c_str;
use super::{Device, Image, Pipeline};
use crate::types::barrier::{Barrier, Domains};
use crate::types::cuboid::Cuboid;
use crate::types::error::Result;

/// Some drivers count the size of a copy or a fill in 32 bits.
const LARGEST_PIECE: u64 = 1 << 30;
/// An unbroken copy to the host crowds out the read requests of a copy from it. On an H200, pieces of
/// this size let the two end soonest.
const PACED_PIECE: u64 = 640 << 10;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A box of an image, and the layout of its texels in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageCopy {
    pub area: Cuboid,
    /// Texels per row and rows per slice, or zeros if tightly packed.
    pub pitch: [u32; 2],
}

/// A command buffer that is recording.
///
/// Every unsafe method has the same requirements. The objects must belong to this device, and must
/// live until it has finished the command. The ranges must lie within them, and must meet Vulkan's
/// alignment rules.
pub struct CommandWriter<'d> {
    pub(super) device: &'d Device,
    pub raw: vk::CommandBuffer,
}

#[allow(clippy::missing_safety_doc, reason = "stated once, on the type")]
impl CommandWriter<'_> {
    pub fn end(self) -> Result<vk::CommandBuffer> {
        // SAFETY: the buffer is recording.
        self.device.call("a command buffer", |raw| unsafe { raw.end_command_buffer(self.raw) })?;
        Ok(self.raw)
    }

    #[inline]
    pub unsafe fn bind_pipeline(&mut self, pipeline: &Pipeline) {
        // SAFETY: the caller's promise.
        unsafe {
            self.device.raw.cmd_bind_pipeline(
                self.raw,
                vk::PipelineBindPoint::COMPUTE,
                pipeline.owned.raw(),
            )
        }
    }

    #[inline]
    pub unsafe fn push_constants(&mut self, pipeline: &Pipeline, bytes: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe {
            self.device.raw.cmd_push_constants(
                self.raw,
                pipeline.layout.raw(),
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytes,
            )
        }
    }

    /// If `counts` is given, the dispatch is indirect and `groups` is ignored.
    #[inline]
    pub unsafe fn dispatch(
        &mut self,
        name: &str,
        [x, y, z]: [u32; 3],
        counts: Option<(vk::Buffer, u64)>,
    ) {
        let Device { raw, names, .. } = self.device;
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(names) = names {
                with_c_str(format_args!("{name}"), |name| {
                    names.cmd_begin_debug_utils_label(
                        self.raw,
                        &vk::DebugUtilsLabelEXT::default().label_name(name),
                    );
                });
            }
            match counts {
                None => raw.cmd_dispatch(self.raw, x, y, z),
                Some((buffer, offset)) => raw.cmd_dispatch_indirect(self.raw, buffer, offset),
            }
            if let Some(names) = names {
                names.cmd_end_debug_utils_label(self.raw);
            }
        }
        if self.device.abilities.checks_access {
            // Any kernel may write the report buffer, which no hazard tracks.
            self.barrier(Barrier { from: Domains::STORAGE, to: Domains::STORAGE | Domains::HOST });
        }
    }

    pub unsafe fn copy(
        &mut self,
        from: (vk::Buffer, u64),
        to: (vk::Buffer, u64),
        bytes: u64,
        is_paced: bool,
    ) {
        for (at, size) in pieces(bytes, if is_paced { PACED_PIECE } else { LARGEST_PIECE }) {
            let region = vk::BufferCopy { src_offset: from.1 + at, dst_offset: to.1 + at, size };
            // SAFETY: the caller's promise.
            unsafe { self.device.raw.cmd_copy_buffer(self.raw, from.0, to.0, &[region]) }
        }
    }

    pub unsafe fn fill(&mut self, to: (vk::Buffer, u64), bytes: u64, word: u32) {
        for (at, size) in pieces(bytes, LARGEST_PIECE) {
            // SAFETY: the caller's promise.
            unsafe { self.device.raw.cmd_fill_buffer(self.raw, to.0, to.1 + at, size, word) }
        }
    }

    pub unsafe fn zero_image(&mut self, image: &Image, levels: Range<u64>) {
        let levels = [Image::levels(&levels)];
        // SAFETY: the caller's promise.
        unsafe {
            self.device.raw.cmd_clear_color_image(
                self.raw,
                image.owned.raw(),
                GENERAL,
                &Default::default(),
                &levels,
            )
        }
    }

    pub unsafe fn copy_texels(
        &mut self,
        buffer: (vk::Buffer, u64),
        image: (&Image, u64),
        copy: &ImageCopy,
        to_image: bool,
    ) {
        let (image_subresource, image_offset, image_extent) = part(image, &copy.area);
        let [buffer_row_length, buffer_image_height] = copy.pitch;
        let region = [vk::BufferImageCopy {
            buffer_offset: buffer.1,
            buffer_row_length,
            buffer_image_height,
            image_subresource,
            image_offset,
            image_extent,
        }];
        let (raw, image) = (&self.device.raw, image.0.owned.raw());
        // SAFETY: the caller's promise.
        unsafe {
            match to_image {
                true => raw.cmd_copy_buffer_to_image(self.raw, buffer.0, image, GENERAL, &region),
                false => raw.cmd_copy_image_to_buffer(self.raw, image, GENERAL, buffer.0, &region),
            }
        }
    }

    pub unsafe fn copy_image(
        &mut self,
        from: (&Image, u64),
        to: (&Image, u64),
        areas: &[Cuboid; 2],
    ) {
        let (src_subresource, src_offset, extent) = part(from, &areas[0]);
        let (dst_subresource, dst_offset, _) = part(to, &areas[1]);
        let region =
            [vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }];
        // SAFETY: the caller's promise.
        unsafe {
            self.device.raw.cmd_copy_image(
                self.raw,
                from.0.owned.raw(),
                GENERAL,
                to.0.owned.raw(),
                GENERAL,
                &region,
            )
        }
    }

    /// Executes a secondary command buffer. Afterwards no pipeline or descriptor set is bound.
    #[cfg(feature = "interop")]
    pub unsafe fn execute(&mut self, secondary: vk::CommandBuffer) {
        // SAFETY: the caller's promise.
        unsafe { self.device.raw.cmd_execute_commands(self.raw, &[secondary]) }
    }
}

/// Converts a box in a mip level to Vulkan's types. Its third axis is depth or layers, never both.
fn part(
    (image, level): (&Image, u64),
    area: &Cuboid,
) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
    let ([x, y, z], [width, height, depth]) = (area.origin, area.size);
    let ((z, depth), (first_layer, layers)) = match image.layout.dimensions {
        3 => ((z, depth), (0, 1)),
        _ => ((0, 1), (z, depth)),
    };
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .mip_level(level as u32)
        .base_array_layer(first_layer)
        .layer_count(layers);
    (
        layers,
        vk::Offset3D { x: x as i32, y: y as i32, z: z as i32 },
        vk::Extent3D { width, height, depth },
    )
}

/// Cuts a copy or a fill into pieces, each as its offset and its size.
fn pieces(bytes: u64, largest: u64) -> impl Iterator<Item = (u64, u64)> {
    (0..bytes.div_ceil(largest))
        .map(move |piece| (piece * largest, largest.min(bytes - piece * largest)))
}
