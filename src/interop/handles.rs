//! Gives out raw handles. Getting one is safe; every use of one is already `unsafe`.

use std::fmt;

use ash::vk;
use bytemuck::Pod;

use crate::engine::{BlockPtr, Owner};
use crate::memory::Storage;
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
    /// The family of the queue. It may lack graphics.
    pub queue_family: u32,
    /// The queue. Use it only while no thread calls into the context or drops a handle of it;
    /// [`Frame::custom`](crate::Frame::custom) has no such rule.
    pub queue: vk::Queue,
}

impl fmt::Debug for RawContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RawContext").field("device", &self.device.handle()).finish_non_exhaustive()
    }
}

/// Where a slice lies, from [`Slice::raw`]. It holds for as long as the slice's owner lives,
/// because defragmentation does not move memory whose handle was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawSlice {
    /// A buffer that other slices may share.
    pub buffer: vk::Buffer,
    /// The slice's first byte in it.
    pub offset: u64,
    /// The slice's length.
    pub bytes: u64,
}

/// Where an image lies, from [`Image::raw`]. It holds for as long as the image's owner lives,
/// because defragmentation does not move memory whose handle was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawImage {
    /// An image in the `GENERAL` layout, which it must be left in.
    pub image: vk::Image,
    /// Its format.
    pub format: vk::Format,
    /// The number of the view's first level in it.
    pub first_level: u32,
}

impl Context {
    /// Its Vulkan objects.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn raw(&self) -> Result<RawContext<'_>> {
        let (device, queue) = (&*self.engine.device, self.engine.raw_queue()?);
        Ok(RawContext {
            instance: &device.instance.raw,
            physical_device: device.physical,
            device: &device.raw,
            queue_family: device.family,
            queue,
        })
    }
}

fn expose<T>(ptr: &BlockPtr, read: impl FnOnce(&Storage) -> T) -> Result<T> {
    if let Owner::Recording(_) = ptr.owner {
        refuse!(
            "a recording's temporary has no memory yet, so no handle or address: use a Buffer or a Texture"
        );
    }
    ptr.engine().expose(ptr.block_for_host()?, read)
}

impl<T: Pod> Slice<T> {
    /// The buffer that it lies in.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) for an empty slice and a recording's
    /// temporary. A slice that lies in no one buffer would give
    /// [`Unsupported`](Error::Unsupported).
    pub fn raw(&self) -> Result<RawSlice> {
        if self.is_empty() {
            refuse!("an empty slice has no memory, so no handle or address");
        }
        let (buffer, offset) =
            expose(&self.region.ptr, |storage| storage.locate(self.region.offset))?;
        Ok(RawSlice { buffer, offset, bytes: self.region.bytes })
    }

    /// The address of its first element, for a `buffer_reference` in a kernel that
    /// [`Frame::run_unchecked`](crate::Frame::run_unchecked) runs.
    ///
    /// # Safety
    /// If it lies in a wrapped buffer, that was made with `SHADER_DEVICE_ADDRESS` usage.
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
            // SAFETY: the feature is on. Our buffers then have the usage; a wrapped one, by promise.
            Ok(unsafe { raw.get_buffer_device_address(&info) } + slice.offset)
        })
    }
}

impl Image {
    /// The image that it lies in.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) for a recording's temporary.
    pub fn raw(&self) -> Result<RawImage> {
        let (format, first_level) = (self.desc().format().vulkan(), self.levels.first as u32);
        expose(&self.levels.ptr, |storage| RawImage {
            image: storage.image().owned.raw(),
            format,
            first_level,
        })
    }
}
