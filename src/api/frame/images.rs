//! A frame's temporary textures, and its copies and clears of images.

use std::panic::Location;

use bytemuck::Pod;

use super::Frame;
use super::fill::Fill;
use crate::api::buffer::{Region, Slice};
use crate::api::texture::{Image, ImageViewMut, Levels};
use crate::engine::Temporary;
use crate::stream::command::{self, Command, CommandKind, Emit, Place};
use crate::types::area::{Area, Pitch};
use crate::types::error::{Result, refuse};
use crate::types::stats::Site;
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::ImageCopy;

/// A clear fills at most this much scratch memory with its texel, and copies that into the image.
const CLEAR_BYTES: u64 = 1 << 20;

impl Frame<'_> {
    /// A temporary texture. Its contents are unspecified until written.
    ///
    /// # Errors
    /// As [`Context::texture`](crate::Context::texture).
    #[track_caller]
    pub fn texture(&self, desc: TextureDesc) -> Result<ImageViewMut<'_>> {
        let engine = &self.context.engine;
        engine.check()?;
        engine.device.check_texture(&desc)?;
        let place = match self.arena() {
            Ok((arena, frame)) => {
                Place::Block(arena.take_image(engine, frame, &desc, Location::caller())?)
            }
            Err(recording) => Place::Temporary(recording.temporary(Temporary::Image(desc))?),
        };
        // SAFETY: this frame has just taken that image, and the view borrows the frame.
        let mut image =
            unsafe { ImageViewMut::new(Levels { ptr: self.ptr(place), first: 0, desc }) };
        if engine.is_checked() {
            self.poison_image(&mut image)?;
        }
        Ok(image)
    }

    /// Copies texels from a slice into an area of an image's first level. The slice's bytes are
    /// the texels, whatever `T` is, and it may be longer than they need.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the area leaves the image, the pitch
    /// is less than the area, or the slice is too short.
    #[track_caller]
    pub fn copy_to_image<T: Pod>(
        &self,
        from: &Slice<T>,
        pitch: Pitch,
        to: &mut Image,
        area: Area,
    ) -> Result<()> {
        // SAFETY: the image is borrowed mutably.
        unsafe {
            self.copy_texels((&from.region, pitch), (&to.levels, area), true, Location::caller())
        }
    }

    /// Copies an area of an image's first level into a slice. Bytes between the rows are unchanged.
    ///
    /// # Errors
    /// As [`copy_to_image`](Self::copy_to_image).
    #[track_caller]
    pub fn copy_from_image<T: Pod>(
        &self,
        from: &Image,
        area: Area,
        to: &mut Slice<T>,
        pitch: Pitch,
    ) -> Result<()> {
        // SAFETY: the slice is borrowed mutably.
        unsafe {
            self.copy_texels((&to.region, pitch), (&from.levels, area), false, Location::caller())
        }
    }

    /// # Safety
    /// The caller must have borrowed the destination mutably.
    unsafe fn copy_texels(
        &self,
        (region, pitch): (&Region, Pitch),
        (levels, area): (&Levels, Area),
        to_image: bool,
        site: Site,
    ) -> Result<()> {
        let (sink, format) = (self.sink(), levels.desc.format());
        let level = levels.at(sink.admit(&levels.ptr, "the image of a copy")?).part(0..1);
        let slice = region.at(sink.admit(&region.ptr, "the slice of a copy")?);
        let area = area.within(&levels.desc)?;
        let (pitch, bytes) = pitch.over(&area, format.texel_bytes())?;
        if bytes > region.bytes {
            refuse!(
                "{:?} texels of {format:?}, at {} a row and {} rows a slice, need {bytes} bytes, \
                 but the slice has {}",
                area.size,
                pitch[0],
                pitch[1],
                region.bytes
            );
        }
        if bytes == 0 {
            return sink.check_open();
        }
        let (slice, copy) = (slice.part(0..bytes), ImageCopy { area, pitch });
        if slice.start.is_multiple_of(format.texel_bytes() as u64) {
            // SAFETY: the area, the pitch, the length and the alignment were checked above.
            return unsafe {
                sink.issue(&|emit| command::copy_texels(emit, slice, level, copy, to_image), 0)
            };
        }
        let aligned = sink.scratch(bytes, site)?;
        let work = |emit: Emit<'_>| {
            // A copy from the image needs this too, to preserve the bytes between the rows.
            command::copy(emit, slice, aligned.operand);
            command::copy_texels(emit, aligned.operand, level, copy, to_image);
            if !to_image {
                command::copy(emit, aligned.operand, slice);
            }
        };
        // SAFETY: as above, and the scratch is aligned for any texel.
        unsafe { sink.issue(&work, 1) }
    }

    /// Copies an area of one image's first level into an area of another's.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if an area leaves its image, or the two
    /// differ in format, dimensions or size.
    pub fn copy_image(
        &self,
        from: &Image,
        from_area: Area,
        to: &mut Image,
        to_area: Area,
    ) -> Result<()> {
        let (sink, source, target) = (self.sink(), from.desc(), to.desc());
        let levels = [
            from.levels.at(sink.admit(&from.levels.ptr, "the source of a copy")?).part(0..1),
            to.levels
                .at(sink.admit(&to.levels.ptr, "the destination of a copy")?)
                .part(0..1)
                .written(),
        ];
        let areas = [from_area.within(&source)?, to_area.within(&target)?];
        let [left, right] = [(source, areas[0]), (target, areas[1])]
            .map(|(desc, area)| (area.size, desc.dimensions(), desc.format()));
        if left != right {
            refuse!(
                "cannot copy {:?} texels of a {}D {:?} image into {:?} of a {}D {:?} one: the \
                 two must match, or else go through a slice",
                left.0,
                left.1,
                left.2,
                right.0,
                right.1,
                right.2
            );
        }
        match areas[0].texels() {
            0 => sink.check_open(),
            // SAFETY: the areas lie in their images and match, and the borrows keep them apart.
            _ => unsafe {
                sink.issue(&|emit| emit(Command::new(CommandKind::CopyImage(areas), &levels)), 0)
            },
        }
    }

    /// Sets every texel of every level and layer to exactly these bits. `T` is a whole texel, or
    /// one channel whose value goes into every channel.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `T` is neither.
    #[track_caller]
    pub fn clear<T: Pod>(&self, image: &mut Image, texel: T) -> Result<()> {
        let (sink, desc, site) = (self.sink(), image.desc(), Location::caller());
        let levels = image.levels.at(sink.admit(&image.levels.ptr, "the image of a clear")?);
        let value = bytemuck::bytes_of(&texel);
        desc.format().check_element(value.len())?;
        if value.iter().all(|&byte| byte == 0) {
            // SAFETY: the image is borrowed mutably.
            return unsafe {
                sink.issue(
                    &|emit| emit(Command::new(CommandKind::ZeroImage, &[levels.written()])),
                    0,
                )
            };
        }
        // `vkCmdClearColorImage` converts from float, which is not exact for every format.
        let areas = |level| Area::all().within(&desc.of_levels(level..level + 1));
        let texel = desc.format().texel_bytes() as u64;
        let scratch = sink.scratch((areas(0)?.texels() * texel).min(CLEAR_BYTES), site)?;
        let (fill, at_once) =
            (Fill::new(sink, scratch.operand, value, site)?, scratch.operand.len() / texel);
        let work = |emit: Emit<'_>| {
            fill.emit(emit);
            for (level, whole) in (0..).zip((0..desc.levels()).flat_map(areas)) {
                for start in (0..whole.texels()).step_by(at_once as usize) {
                    for (_, area) in whole.cut(start..whole.texels().min(start + at_once)) {
                        let (from, to) = (
                            scratch.operand.part(0..area.texels() * texel),
                            levels.part(level..level + 1),
                        );
                        command::copy_texels(
                            emit,
                            from,
                            to,
                            ImageCopy { area, pitch: [0; 2] },
                            true,
                        );
                    }
                }
            }
        };
        // SAFETY: each area lies in its level and fits the scratch, and the image is borrowed mutably.
        unsafe { sink.issue(&work, 0) }
    }
}
