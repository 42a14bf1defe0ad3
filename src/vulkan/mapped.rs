//! The host's address of device memory, and the cache maintenance that some memory needs.

use std::ptr::NonNull;

use ash::vk;

use super::Device;
use crate::types::ALIGNMENT;
use crate::types::error::Result;

/// An address in mapped memory.
///
/// Non-coherent memory is flushed and invalidated in units of `nonCoherentAtomSize`, which is at
/// most [`ALIGNMENT`] bytes. So the host may use it in place only in ranges that share no such unit
/// with other data.
#[derive(Clone, Copy, Debug)]
pub struct Mapped {
    pointer: NonNull<u8>,
    /// Null if the memory is coherent.
    memory: vk::DeviceMemory,
    offset: u64,
    memory_bytes: u64,
}

// SAFETY: it is only an address, the same in every thread. Using it is unsafe.
unsafe impl Send for Mapped {}
// SAFETY: as above.
unsafe impl Sync for Mapped {}

impl Mapped {
    pub fn coherent(pointer: NonNull<u8>) -> Self {
        Self { pointer, memory: vk::DeviceMemory::null(), offset: 0, memory_bytes: 0 }
    }

    /// The start of a non-coherent allocation, all of which is mapped.
    pub(super) fn non_coherent(pointer: NonNull<u8>, memory: vk::DeviceMemory, bytes: u64) -> Self {
        Self { pointer, memory, offset: 0, memory_bytes: bytes }
    }

    #[inline]
    pub fn pointer(self) -> *mut u8 {
        self.pointer.as_ptr()
    }

    #[inline]
    pub fn is_coherent(self) -> bool {
        self.memory == vk::DeviceMemory::null()
    }

    /// # Safety
    /// The result must lie in the same mapping.
    #[inline]
    pub unsafe fn add(self, offset: u64) -> Self {
        // SAFETY: the caller's promise.
        let pointer = unsafe { self.pointer.add(offset as usize) };
        Self { pointer, offset: self.offset + offset, ..self }
    }

    /// Makes the host's writes to the next `bytes` bytes visible to the device.
    ///
    /// # Safety
    /// The memory must be alive and belong to this device. If it is not coherent, the address must
    /// be a multiple of [`ALIGNMENT`], and the bytes from the end of the range to the next such
    /// multiple must be unused.
    #[inline]
    pub unsafe fn flush(self, device: &Device, bytes: u64) -> Result<()> {
        let Some(range) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: the caller's promise.
        device.call("a flush", |raw| unsafe { raw.flush_mapped_memory_ranges(&[range]) })
    }

    /// Makes the device's writes to the next `bytes` bytes visible to the host.
    ///
    /// # Safety
    /// As [`flush`](Self::flush).
    #[inline]
    pub unsafe fn invalidate(self, device: &Device, bytes: u64) -> Result<()> {
        let Some(range) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: the caller's promise.
        device.call("a read", |raw| unsafe { raw.invalidate_mapped_memory_ranges(&[range]) })
    }

    #[inline]
    fn atoms(self, bytes: u64) -> Option<vk::MappedMemoryRange<'static>> {
        (!self.is_coherent()).then(|| {
            let size = bytes.next_multiple_of(ALIGNMENT).min(self.memory_bytes - self.offset);
            vk::MappedMemoryRange::default().memory(self.memory).offset(self.offset).size(size)
        })
    }
}
