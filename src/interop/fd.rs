//! Device memory shared by file descriptor. The host never maps it in place, since the other
//! side could change it under a Rust reference.

use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};
use std::panic::Location;

use ash::{khr, vk};
use bytemuck::{Pod, Zeroable};
use vk::ExternalMemoryFeatureFlags as Can;

use super::external::External;
use super::wrap::whole_elements;
use crate::types::error::{Error, Result, refuse};
use crate::vulkan::Placement;
use crate::{Buffer, Context};

const KIND: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const TAG: [u8; 8] = *b"vkarena1";

/// The description of exported memory that an importer needs along with the file descriptor.
/// [`Context::export_buffer`] returns it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExportInfo(Fields);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Fields {
    tag: [u8; 8],
    bytes: u64,
    allocation_bytes: u64,
    memory_type: u32,
    dedicated: u32,
    uuids: [[u8; 16]; 2],
}

impl ExportInfo {
    /// The length of the buffer, which starts at the allocation's first byte.
    pub fn bytes(&self) -> u64 {
        self.0.bytes
    }

    /// The size of the allocation, which CUDA asks for.
    pub fn allocation_bytes(&self) -> u64 {
        self.0.allocation_bytes
    }

    /// Whether CUDA must be told `cudaExternalMemoryDedicated`.
    pub fn is_dedicated(&self) -> bool {
        self.0.dedicated != 0
    }

    /// The UUID of the device, which identifies the same device in CUDA.
    pub fn device_uuid(&self) -> [u8; 16] {
        self.0.uuids[0]
    }

    /// Serializes this, so that it can be sent to another process on this machine.
    pub fn to_bytes(&self) -> Vec<u8> {
        bytemuck::bytes_of(&self.0).into()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) for anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytemuck::try_pod_read_unaligned::<Fields>(bytes) {
            Ok(fields) if fields.tag == TAG => Ok(Self(fields)),
            _ => refuse!("these {} bytes are not what `ExportInfo::to_bytes` gives", bytes.len()),
        }
    }
}

impl Context {
    /// Creates a zeroed buffer, and a file descriptor for its memory that another context, another
    /// process or CUDA can import. The memory lives until the buffer, the descriptor and every
    /// import are gone. The two sides must take turns, using [`hand_over`](crate::Frame::hand_over)
    /// and [`take_over`](crate::Frame::take_over). Dropping the buffer waits for the device.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc); [`InvalidArgument`](Error::InvalidArgument) for a length of
    /// zero; [`Unsupported`](Error::Unsupported) without
    /// [`Features::fd_memory`](crate::Features::fd_memory).
    #[track_caller]
    pub fn export_buffer<T: Pod>(&self, len: usize) -> Result<(Buffer<T>, OwnedFd, ExportInfo)> {
        let (engine, device, site) = (&*self.engine, &self.engine.device, Location::caller());
        let bytes = engine.bytes_of(size_of::<T>(), len)?;
        engine.check()?;
        let External { needs, dedicated, .. } =
            engine.with_reclaim(|| self.shareable(bytes, Can::EXPORTABLE))?;
        let memory_type = device.external_memory_type(needs.memory_type_bits, Placement::Device)?;
        let mut fd = None;
        let make = || {
            let mut external = self.shareable(bytes, Can::EXPORTABLE)?;
            let mut link = vk::ExportMemoryAllocateInfo::default().handle_types(KIND);
            // SAFETY: Vulkan gives identically created buffers the same memory requirements.
            unsafe { external.allocate(needs.size, memory_type, &mut link) }?;
            external.bind()?;
            fd = Some(descriptor(&external)?);
            Ok((external.buffer.raw(), Box::new(external) as Box<dyn Send>))
        };
        // SAFETY: the buffer has `bytes` bytes, padded to whole words, and `external` owns it.
        let buffer = unsafe {
            Buffer::new(
                engine.adopt_exported((memory_type, needs.size), bytes, site, make)?,
                0..bytes,
                true,
            )
        };
        let fields = Fields {
            tag: TAG,
            bytes,
            allocation_bytes: needs.size,
            memory_type,
            dedicated: dedicated.into(),
            uuids: device.abilities.uuids,
        };
        Ok((self.zeroed(buffer)?, fd.expect("`make` has succeeded"), ExportInfo(fields)))
    }

    /// Imports memory that [`export_buffer`](Self::export_buffer) created, in this process or in
    /// another. The caller still owns `fd` afterwards. Dropping the buffer waits for the device.
    ///
    /// # Safety
    /// `fd` and `info` must come from the same call of `export_buffer`.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) if the memory belongs to another device or
    /// driver, or its size is not a multiple of `T`'s; [`Unsupported`](Error::Unsupported) without
    /// [`Features::fd_memory`](crate::Features::fd_memory).
    #[track_caller]
    pub unsafe fn import_buffer<T: Pod>(
        &self,
        fd: impl std::os::fd::AsFd,
        info: &ExportInfo,
    ) -> Result<Buffer<T>> {
        let (engine, Fields { bytes, allocation_bytes, memory_type, uuids, .. }) =
            (&*self.engine, info.0);
        engine.check()?;
        whole_elements::<T>(engine, bytes)?;
        let mut external = self.shareable(bytes, Can::IMPORTABLE)?;
        let suits = external
            .needs
            .memory_type_bits
            .checked_shr(memory_type)
            .is_some_and(|types| types & 1 == 1);
        if uuids != engine.device.abilities.uuids
            || !suits
            || external.needs.size > allocation_bytes
        {
            refuse!(
                "the memory was exported from a device or driver other than {}: open the same on both sides",
                self.device().name
            );
        }
        let fd = fd.as_fd().try_clone_to_owned().map_err(Error::other)?;
        let mut link = vk::ImportMemoryFdInfoKHR::default().handle_type(KIND).fd(fd.as_raw_fd());
        // SAFETY: the caller guarantees that this size and memory type are those of the export.
        unsafe { external.allocate(allocation_bytes, memory_type, &mut link) }?;
        // After a successful import, Vulkan owns the descriptor.
        _ = fd.into_raw_fd();
        external.bind()?;
        // SAFETY: `external` owns the buffer.
        let block_ref = unsafe {
            engine.adopt_foreign((external.buffer.raw(), None), bytes, external, Location::caller())
        }
        .map_err(|(error, _)| error)?;
        // SAFETY: the block was just made for this many bytes, padded to whole words.
        Ok(unsafe { Buffer::new(block_ref, 0..bytes, true) })
    }

    fn shareable(&self, bytes: u64, needed: Can) -> Result<External> {
        if bytes == 0 {
            refuse!("an empty buffer has no memory to share");
        }
        External::new(
            &self.engine.device,
            bytes.next_multiple_of(4),
            KIND,
            needed,
            self.device().features.fd_memory,
        )
    }
}

fn descriptor(external: &External) -> Result<OwnedFd> {
    let device = external.buffer.device();
    let memory = external.memory.as_ref().map(|memory| memory.raw()).unwrap_or_default();
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(KIND);
    // SAFETY: the extension is on and the memory was made for export. The descriptor is new, so
    // it has no other owner.
    device.call("a file descriptor", |raw| unsafe {
        khr::external_memory_fd::Device::new(&device.instance.raw, raw)
            .get_memory_fd(&info)
            .map(|fd| OwnedFd::from_raw_fd(fd))
    })
}
