//! Makes buffers and textures.

use std::panic::Location;

use bytemuck::Pod;

use super::Context;
use crate::api::buffer::{Buffer, Region};
use crate::api::frame::{fill, poison};
use crate::api::texture::Texture;
use crate::engine::Sink;
use crate::memory::LedgerEntry;
use crate::stream::command::{Command, CommandKind};
use crate::types::area::Area;
use crate::types::error::Result;
use crate::types::format::{Format, FormatSupport};
use crate::types::stats::HolderKind;
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::Placement;

impl Context {
    /// A buffer of `len` elements. Its contents are unspecified until written.
    ///
    /// # Errors
    /// - [`OutOfMemory`](crate::Error::OutOfMemory) if it does not fit once all idle memory is
    ///   given up.
    /// - [`TooLarge`](crate::Error::TooLarge) past
    ///   [`Limits::buffer_bytes`](crate::Limits::buffer_bytes).
    /// - [`InvalidArgument`](crate::Error::InvalidArgument) if `T` has size zero.
    #[inline]
    #[track_caller]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = self.buffer(Placement::Device, len)?;
        if self.engine.is_checked() {
            // The copy lets the compiler keep the buffer in registers when checked mode is off.
            let region = buffer.region;
            // SAFETY: the buffer is new.
            unsafe { poison(&self.engine, &region, Location::caller()) }?;
        }
        Ok(buffer)
    }

    /// A buffer of zeros.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc).
    #[track_caller]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeroed(self.buffer(Placement::Device, len)?)
    }

    /// A buffer that holds `data`.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc).
    #[track_caller]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = self.buffer(Placement::Device, data.len())?;
        buffer.write(data)?;
        Ok(buffer)
    }

    /// Zeroed, in host-cached memory: `map` copies nothing, and copies run at bus speed.
    /// One that is too large for a single allocation of the driver's is mapped through a copy.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc).
    #[track_caller]
    pub fn host_buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeroed(self.buffer(Placement::Host, len)?)
    }

    #[inline]
    #[track_caller]
    fn buffer<T: Pod>(&self, placement: Placement, len: usize) -> Result<Buffer<T>> {
        let (bytes, site) = (self.engine.bytes_of(size_of::<T>(), len)?, Location::caller());
        let entry = LedgerEntry::new(site, HolderKind::Buffer, bytes);
        let block = self.engine.allocate_buffer(placement, bytes, Some(entry), site)?;
        // SAFETY: the block is new to us, and the pool pads every buffer to whole words.
        Ok(unsafe { Buffer::new(block, 0..bytes, true) })
    }

    /// Fills a new buffer with zeros.
    #[track_caller]
    pub(crate) fn zeroed<T: Pod>(&self, buffer: Buffer<T>) -> Result<Buffer<T>> {
        // The device fills whole words fastest, so the padding after the last byte is filled too.
        let Region { bytes, last, .. } = buffer.region;
        let padded =
            Region { bytes: if last { bytes.next_multiple_of(4) } else { bytes }, ..buffer.region };
        // SAFETY: the buffer is ours, and `last` says that the padding is too.
        unsafe { fill(Sink::for_new_object(&self.engine), &padded, &[0], Location::caller()) }?;
        Ok(buffer)
    }

    /// A texture of zeros.
    ///
    /// # Errors
    /// As [`check_texture`](Self::check_texture), and
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    #[track_caller]
    pub fn texture(&self, desc: TextureDesc) -> Result<Texture> {
        self.texture_zeroed_from(desc, 0)
    }

    /// A texture whose first level holds `texels`, as for [`Image::write`](crate::Image::write).
    /// Its other levels are zero.
    ///
    /// # Errors
    /// As [`texture`](Self::texture) and [`Image::write`](crate::Image::write).
    #[track_caller]
    pub fn upload_texture<T: Pod>(&self, desc: TextureDesc, texels: &[T]) -> Result<Texture> {
        self.engine.device.check_texture(&desc)?;
        desc.host_area::<T>(Area::all(), Some(texels.len()))?;
        let mut texture = self.texture_zeroed_from(desc, 1)?;
        texture.write(texels)?;
        Ok(texture)
    }

    #[track_caller]
    fn texture_zeroed_from(&self, desc: TextureDesc, level: u64) -> Result<Texture> {
        self.engine.device.check_texture(&desc)?;
        let entry = LedgerEntry::new(Location::caller(), HolderKind::Texture, desc.bytes());
        let block = self.engine.allocate_image(&desc, entry)?;
        // SAFETY: the block was just made for `desc`.
        let texture = unsafe { Texture::new(block, desc) };
        let all = texture.levels.at(texture.levels.ptr.place());
        if level < all.len() {
            let levels = [all.part(level..all.len()).written()];
            // SAFETY: the levels are those of a texture that nothing else can reach yet.
            unsafe {
                self.engine.issue(&|emit| emit(Command::new(CommandKind::ZeroImage, &levels)))
            }?;
        }
        Ok(texture)
    }

    /// What this device can do with a format.
    pub fn supports(&self, format: Format) -> FormatSupport {
        self.engine.device.supports(format)
    }

    /// Asks beforehand whether such a texture can be made, memory allowing.
    ///
    /// # Errors
    /// - [`InvalidArgument`](crate::Error::InvalidArgument) if no device could make it.
    /// - [`Unsupported`](crate::Error::Unsupported) if this one lacks the format or the filter.
    /// - [`TooLarge`](crate::Error::TooLarge) past one of its limits.
    pub fn check_texture(&self, desc: TextureDesc) -> Result<()> {
        self.engine.device.check_texture(&desc)?;
        self.engine.device.check_layout(&desc.layout).map(drop)
    }
}
