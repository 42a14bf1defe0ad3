//! The buffer that kernels report a bad access to, in checked mode.
//!
//! It is an allocation of its own, outside the pool. So it never moves, and the memory statistics
//! and limits are the same with and without checked mode.

use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use vkarena_spirv::instrument::Report;

use super::{Buffer, Descriptor, Device, Owned};
use crate::types::error::{Error, Result};

pub struct ReportBuffer {
    // The buffer is destroyed before its memory is freed.
    buffer: Buffer,
    _memory: Owned<vk::DeviceMemory>,
    words: NonNull<[u32; Report::WORDS]>,
}

// SAFETY: the pointer is to mapped memory, which any thread may use. The methods that follow it are
// `unsafe`, and their callers keep threads apart.
unsafe impl Send for ReportBuffer {}
// SAFETY: as above.
unsafe impl Sync for ReportBuffer {}

impl ReportBuffer {
    /// An empty report, followed by `extra_words` words that are never read or written.
    pub fn new(device: &Arc<Device>, extra_words: usize) -> Result<Self> {
        const WHAT: &str = "the report of checked mode";
        let bytes = 4 * (Report::WORDS + extra_words) as u64;
        let (mut buffer, needs) = Buffer::new(device, bytes, Default::default())?;
        // Vulkan promises such a type for every buffer.
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let types = (0..).zip(device.abilities.memory.memory_types_as_slice());
        let mut types = types.filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1);
        let Some((index, _)) = types.find(|(_, it)| it.property_flags.contains(coherent)) else {
            return Err(Error::unsupported(format!(
                "the device has no coherent memory for {WHAT}"
            )));
        };
        let mut addressable =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        if device.abilities.info.features.device_addresses {
            info = info.push_next(&mut addressable);
        }
        // SAFETY: the memory meets the buffer's requirements, is host-visible, and outlives the
        // buffer. Its mapping is aligned, holds a report, and is not yet shared.
        unsafe {
            let memory = device.create(WHAT, |raw| raw.allocate_memory(&info, None))?;
            buffer.bind(memory.raw(), 0)?;
            let start = device.call(WHAT, |raw| {
                raw.map_memory(memory.raw(), 0, vk::WHOLE_SIZE, Default::default())
            })?;
            let words = NonNull::new(start.cast())
                .ok_or_else(|| Error::other("the driver mapped memory at null"))?;
            let report = Self { buffer, _memory: memory, words };
            report.clear();
            Ok(report)
        }
    }

    /// Binds the report, and `extra_words` of the words after it.
    pub fn descriptor(&self, extra_words: usize) -> Descriptor {
        let bytes = 4 * (Report::WORDS + extra_words) as u64;
        Descriptor::Buffer { buffer: self.buffer.raw(), offset: 0, bytes }
    }

    /// The report may be incomplete while a kernel that has failed a check is still running.
    ///
    /// # Safety
    /// No other thread may be in [`clear`](Self::clear).
    pub unsafe fn read(&self) -> Option<Report> {
        // SAFETY: the caller's promise. The read is volatile, since the device may write at any time.
        Report::decode(unsafe { self.words.read_volatile() })
    }

    /// Lets the next failing invocation write its report.
    ///
    /// # Safety
    /// No other thread may be in this or in [`read`](Self::read).
    pub unsafe fn clear(&self) {
        // Kernels write nothing until the first word is zero, so it is cleared last.
        for at in (0..Report::WORDS).rev() {
            // SAFETY: the caller's promise, and the word lies in the mapping.
            unsafe { self.words.cast::<u32>().add(at).write_volatile(0) };
        }
    }
}
