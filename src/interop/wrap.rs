//! A `Buffer` over a `VkBuffer` that other code allocated.

use std::panic::Location;

use ash::vk;
use bytemuck::Pod;
use vk::BufferUsageFlags as Usage;

use super::Refused;
use crate::engine::{BlockRef, Engine, Guard};
use crate::memory::{Block, Body, LedgerEntry};
use crate::types::error::{Result, refuse};
use crate::types::stats::HolderKind;
use crate::vulkan::Mapped;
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

    /// As many bytes, from `offset` on.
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

/// Enters memory in the ledger as foreign. `owner` is dropped once the device is done with it.
#[track_caller]
pub(super) fn adopt<'e>(
    (engine, mut state): (&'e Engine, Guard<'_>),
    (buffer, mapped): (vk::Buffer, Option<Mapped>),
    bytes: u64,
    owner: Box<dyn Send>,
) -> BlockRef<'e> {
    let block = state.pool.adopt(Block::foreign(buffer, mapped, Body::Foreign(owner)));
    state.pool.set_ledger_entry(
        block,
        Some(LedgerEntry::new(Location::caller(), HolderKind::Foreign, bytes)),
    );
    BlockRef { engine, block }
}

impl Context {
    /// Wraps a buffer that other code allocated. The drop of `owner` is the free: it runs exactly
    /// once, after the device is done, in the drop of the `Buffer` or of the last graph that uses
    /// it. That drop waits for the device. To borrow without freeing, pass `()`.
    ///
    /// # Safety
    /// `foreign` is true, and names a buffer of this context's device and queue family, with
    /// memory bound. It stays so until `owner` is dropped. Until then, other code and other
    /// wrappings touch those bytes only through [`Frame::custom`](crate::Frame::custom), or while
    /// the context has no work on them; and all their work on them has ended before it issues any.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the usage lacks `STORAGE_BUFFER`,
    /// `TRANSFER_SRC` or `TRANSFER_DST`, or the bytes are no whole number of `T`. The owner comes
    /// back with the error.
    #[track_caller]
    pub unsafe fn wrap_buffer<T: Pod, O: Send + 'static>(
        &self,
        foreign: ForeignBuffer,
        owner: O,
    ) -> Result<Buffer<T>, Refused<O>> {
        let engine = &*self.engine;
        let state = match foreign.check::<T>(engine).and_then(|()| engine.enter()) {
            Ok(state) => state,
            Err(error) => return Err(Refused { error, value: owner }),
        };
        let block_ref =
            adopt((engine, state), (foreign.buffer, None), foreign.bytes, Box::new(owner));
        // SAFETY: the caller promises that the range lies in the buffer and is ours to use.
        Ok(unsafe { Buffer::new(block_ref, foreign.offset..foreign.offset + foreign.bytes, false) }
            .wrapped())
    }
}
