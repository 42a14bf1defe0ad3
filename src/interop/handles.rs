//! Gives out raw handles. Getting one is safe; every use of one is already `unsafe`.

use std::fmt;

use ash::vk;
use bytemuck::Pod;

use crate::engine::{BlockPtr, Owner};
use crate::memory::BlockId;
use crate::types::error::{Error, Result, refuse};
use crate::{Context, Image, Slice};

/// A context's Vulkan objects, from [`Context::raw`]. They live until its device closes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct RawContext<'a> {
    /// The instance.
    pub instance: &'a ash::Instance,
    /// The physical device.
    pub physical_device: vk::PhysicalDevice,
    /// The device.
    pub device: &'a ash::Device,
    /// The queue's family, which may not support graphics.
    pub queue_family: u32,
    /// The queue. Do not use it while any thread is calling into one of the device's streams or
    /// dropping a handle. [`Frame::custom`](crate::Frame::custom) has no such restriction.
    pub queue: vk::Queue,
}

impl fmt::Debug for RawContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawContext").field("device", &self.device.handle()).finish_non_exhaustive()
    }
}

/// The Vulkan buffer and range behind a slice, from [`Slice::raw`]. It stays valid while the
/// slice's owner lives, because defragmentation does not move memory whose handle was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawSlice {
    /// A buffer that other slices may share.
    pub buffer: vk::Buffer,
    /// The offset of the slice in the buffer, in bytes.
    pub offset: u64,
    /// The length of the slice, in bytes.
    pub bytes: u64,
}

/// The Vulkan image behind an [`Image`], from [`Image::raw`]. It stays valid while the image's
/// owner lives, because defragmentation does not move memory whose handle was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawImage {
    /// The image. It is in the `GENERAL` layout, and must be left in that layout.
    pub image: vk::Image,
    /// Its format.
    pub format: vk::Format,
    /// The mip level of `image` at which the view starts.
    pub first_level: u32,
}

impl Context {
    /// Returns the context's Vulkan objects.
    ///
    /// From this call on, the context sends all its work to that one queue. It first waits for any
    /// copies that it has sent to other queues.
    ///
    /// # Errors
    /// Only the errors that any call can return, such as a lost device.
    pub fn raw(&self) -> Result<RawContext<'_>> {
        let (device, queue) = (&*self.engine.device, self.engine.raw_queue()?);
        Ok(RawContext {
            instance: &device.instance.raw,
            physical_device: device.physical,
            device: &device.raw,
            queue_family: device.families.compute.index,
            queue,
        })
    }
}

fn block_with_memory(ptr: &BlockPtr) -> Result<BlockId> {
    if let Owner::Recording(_) = ptr.owner {
        refuse!(
            "a recording's temporary has no memory yet, so no handle or address: use a Buffer or a Texture"
        );
    }
    ptr.block_for_host()
}

impl<T: Pod> Slice<T> {
    /// Returns the Vulkan buffer that holds this slice, and the slice's range in it.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) if the slice is empty, or is a temporary of a
    /// graph that is being recorded. [`Unsupported`](Error::Unsupported) is reserved for a slice
    /// that spans several Vulkan buffers.
    pub fn raw(&self) -> Result<RawSlice> {
        if self.is_empty() {
            refuse!("an empty slice has no memory, so no handle or address");
        }
        let ptr = &self.region.ptr;
        let (buffer, offset) =
            ptr.engine().expose_buffer(block_with_memory(ptr)?, self.region.offset)?;
        Ok(RawSlice { buffer, offset, bytes: self.region.bytes })
    }

    /// The address of its first element, for a `buffer_reference` in a kernel that
    /// [`Frame::run_unchecked`](crate::Frame::run_unchecked) runs.
    ///
    /// # Safety
    /// If the slice is part of a buffer from [`Context::wrap_buffer`], that buffer must have been
    /// created with the usage `SHADER_DEVICE_ADDRESS`.
    ///
    /// # Errors
    /// As [`raw`](Self::raw), and [`Unsupported`](Error::Unsupported) without
    /// [`Features::device_addresses`](crate::Features::device_addresses).
    pub unsafe fn device_address(&self) -> Result<u64> {
        let device = &self.region.ptr.engine().device;
        let info = &device.abilities.info;
        if !info.features.device_addresses {
            return Err(Error::unsupported(format!(
                "{} has no buffer device addresses",
                info.name
            )));
        }
        let slice = self.raw()?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(slice.buffer);
        device.call("an address", |raw| {
            // SAFETY: the feature is enabled, so the library's buffers have the usage. The caller
            // guarantees that a wrapped buffer has it.
            Ok(unsafe { raw.get_buffer_device_address(&info) } + slice.offset)
        })
    }
}

impl Image {
    /// Returns the Vulkan image behind this view.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) for a recording's temporary.
    pub fn raw(&self) -> Result<RawImage> {
        let (format, first_level) = (self.desc().format().vulkan(), self.levels.first as u32);
        let ptr = &self.levels.ptr;
        let image = ptr.engine().expose_image(block_with_memory(ptr)?)?;
        Ok(RawImage { image, format, first_level })
    }
}
