//! A `Buffer` over a `VkBuffer` that other code allocated.

use std::panic::Location;

use ash::vk;
use bytemuck::Pod;
use vk::BufferUsageFlags as Usage;

use super::Refused;
use crate::engine::Engine;
use crate::types::error::{Result, refuse};
use crate::{Buffer, Context};

/// Part of a buffer that other code allocated, for [`Context::wrap_buffer`].
#[derive(Clone, Copy, Debug)]
pub struct ForeignBuffer {
    buffer: vk::Buffer,
    usage: Usage,
    offset: u64,
    bytes: u64,
}

impl ForeignBuffer {
    /// The first `bytes` bytes of a buffer that was made with `usage`.
    pub fn new(buffer: vk::Buffer, usage: Usage, bytes: u64) -> Self {
        Self { buffer, usage, offset: 0, bytes }
    }

    /// Makes the range start at byte `offset` of the buffer. Its length stays the same.
    #[must_use]
    pub fn with_offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    fn check<T>(&self, engine: &Engine) -> Result<()> {
        let needed = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        if !self.usage.contains(needed) {
            refuse!(
                "a wrapped buffer needs the usage {needed:?}, and this one lacks {:?}",
                needed & !self.usage
            );
        }
        if self.buffer == vk::Buffer::null()
            || self.offset.checked_add(self.bytes).is_none_or(|end| end > i64::MAX as u64)
        {
            refuse!(
                "{} bytes at {} of {:?} cannot be part of a buffer",
                self.bytes,
                self.offset,
                self.buffer
            );
        }
        whole_elements::<T>(engine, self.bytes)
    }
}

pub(super) fn whole_elements<T>(engine: &Engine, bytes: u64) -> Result<()> {
    let len = bytes.checked_div(size_of::<T>() as u64).and_then(|len| len.try_into().ok());
    if engine.bytes_of(size_of::<T>(), len.unwrap_or(usize::MAX))? != bytes {
        refuse!("{bytes} bytes are no whole number of `{}`", std::any::type_name::<T>());
    }
    Ok(())
}

impl Context {
    /// Wraps a buffer that other code allocated. Dropping `owner` should free that buffer. The
    /// library drops `owner` exactly once: when the `Buffer` and every graph that uses it have been
    /// dropped, after waiting for the device. To borrow a buffer without freeing it, pass `()`.
    ///
    /// # Safety
    /// `foreign` must accurately describe a buffer that belongs to this context's device and queue
    /// family, and has memory bound. The buffer must stay valid until `owner` is dropped. Until
    /// then, other code (including another wrapping of the same buffer) may access the wrapped
    /// bytes only through [`Frame::custom`](crate::Frame::custom), or while the context has no
    /// unfinished work on them. Such an access must have finished before the context issues more
    /// work on those bytes.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the usage lacks `STORAGE_BUFFER`,
    /// `TRANSFER_SRC` or `TRANSFER_DST`, or the length is not a multiple of `T`'s size. The owner
    /// comes back with the error.
    #[track_caller]
    pub unsafe fn wrap_buffer<T: Pod, O: Send + 'static>(
        &self,
        foreign: ForeignBuffer,
        owner: O,
    ) -> Result<Buffer<T>, Refused<O>> {
        let engine = &*self.engine;
        if let Err(error) = foreign.check::<T>(engine) {
            return Err(Refused { error, value: owner });
        }
        // SAFETY: the caller promises that the buffer is valid until `owner` is dropped.
        let block_ref = unsafe {
            engine.adopt_foreign((foreign.buffer, None), foreign.bytes, owner, Location::caller())
        }
        .map_err(|(error, value)| Refused { error, value })?;
        // SAFETY: the caller promises that the range lies in the buffer and is ours to use.
        Ok(unsafe { Buffer::new(block_ref, foreign.offset..foreign.offset + foreign.bytes, false) }
            .wrapped())
    }
}
