//! Host memory that the device accesses in place, with no copy.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use ash::{ext, vk};
use bytemuck::Pod;

use super::Refused;
use super::external::External;
use super::wrap::whole_elements;
use crate::api::buffer::zeroed_vec;
use crate::types::error::{Error, Result, refuse};
use crate::types::lock;
use crate::vulkan::{Mapped, Placement};
use crate::{Buffer, Context, Slice};

/// No system that Vulkan runs on has larger pages by default.
const PAGE: usize = 64 << 10;

/// Zeroed host memory in whole, aligned pages, as [`Context::import_host`] needs it.
pub struct HostPages<T> {
    /// One page longer than needed, so that it contains an aligned range of the full length.
    bytes: Vec<u8>,
    element: PhantomData<T>,
}

impl<T: Pod> HostPages<T> {
    /// Allocates at least `len` elements. The length is rounded up to whole pages of 64 KiB.
    ///
    /// # Errors
    /// [`OutOfMemory`](Error::OutOfMemory) or [`TooLarge`](Error::TooLarge) if the host has no
    /// room, and [`InvalidArgument`](Error::InvalidArgument) if `T` has size zero.
    #[track_caller]
    pub fn zeroed(len: usize) -> Result<Self> {
        if size_of::<T>() == 0 || align_of::<T>() > PAGE {
            refuse!("pages cannot hold `{}`", std::any::type_name::<T>());
        }
        let step = PAGE >> size_of::<T>().trailing_zeros().min(PAGE.ilog2());
        let bytes = len
            .max(1)
            .checked_next_multiple_of(step)
            .and_then(|len| len.checked_mul(size_of::<T>())?.checked_add(PAGE));
        let bytes = bytes
            .ok_or_else(|| Error::too_large(format!("the size of {len} elements overflows")))?;
        Ok(Self { bytes: zeroed_vec(bytes, Location::caller())?, element: PhantomData })
    }

    fn run(&self) -> std::ops::Range<usize> {
        let start = self.bytes.as_ptr().align_offset(PAGE);
        start..start + self.bytes.len() - PAGE
    }
}

impl<T: Pod> Deref for HostPages<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.bytes[self.run()])
    }
}

impl<T: Pod> DerefMut for HostPages<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        let run = self.run();
        bytemuck::cast_slice_mut(&mut self.bytes[run])
    }
}

impl<T: Pod> fmt::Debug for HostPages<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostPages").field("len", &self.len()).finish()
    }
}

/// Holds the memory's owner, which must not move or be used while the device may use its elements.
type SharedOwner<M> = Arc<Mutex<Option<M>>>;

/// Host memory as a [`Slice`], from [`Context::import_host`]. Dropping it waits for the device, and
/// then drops the memory.
pub struct Imported<T, M> {
    buffer: Buffer<T>,
    memory: SharedOwner<M>,
}

impl Context {
    /// Lets the device access host memory in place, with no copy. `memory` is anything that owns
    /// whole, aligned pages, such as [`HostPages`] or an anonymous memory map.
    ///
    /// # Errors
    /// - [`InvalidArgument`](Error::InvalidArgument) if its address or its length is not a multiple
    ///   of the device's page size.
    /// - [`Unsupported`](Error::Unsupported) without
    ///   [`Features::host_import`](crate::Features::host_import).
    ///
    /// The memory comes back with the error.
    #[track_caller]
    pub fn import_host<T: Pod, M>(&self, memory: M) -> Result<Imported<T, M>, Refused<M>>
    where
        M: DerefMut<Target = [T]> + Send + 'static,
    {
        let memory = Arc::new(Mutex::new(Some(memory)));
        let elements =
            lock(&memory).as_deref_mut().map_or(NonNull::from(&mut [][..]), NonNull::from);
        let (first, bytes) =
            (Mapped::coherent(elements.cast()), (elements.len() * size_of::<T>()) as u64);
        // SAFETY: the pointer comes from the `&mut` that was just taken. The block keeps the owner
        // alive, and nothing uses the owner again until the block is freed.
        let imported = whole_elements::<T>(&self.engine, bytes)
            .and_then(|()| unsafe { self.import_pages(first, bytes) });
        let site = Location::caller();
        let adopted = imported.and_then(|external| {
            let (buffer, owner) =
                ((external.buffer.raw(), Some(first)), (external, memory.clone()));
            // SAFETY: the owner holds both the buffer and the pages.
            unsafe { self.engine.adopt_foreign(buffer, bytes, owner, site) }
                .map_err(|(error, _)| error)
        });
        match adopted {
            Ok(block) => {
                // SAFETY: the block was just made over exactly these pages.
                Ok(Imported { buffer: unsafe { Buffer::new(block, 0..bytes, true) }, memory })
            }
            Err(error) => Err(Refused { error, value: take_back(&memory) }),
        }
    }

    /// # Safety
    /// `first` must point to `bytes` valid bytes, which must outlive the result.
    unsafe fn import_pages(&self, first: Mapped, bytes: u64) -> Result<External> {
        let (device, kind) =
            (&self.engine.device, vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
        let (offered, page) =
            (self.device().features.host_import, device.abilities.host_import_alignment);
        let pointer = first.pointer().cast();
        if offered && (bytes == 0 || !(pointer as u64 | bytes).is_multiple_of(page)) {
            refuse!(
                "host memory must be one or more whole pages of {page} bytes to be imported, and \
                 this is {bytes} bytes at {pointer:p}: use `HostPages`"
            );
        }
        let mut external = External::new(
            device,
            bytes,
            kind,
            vk::ExternalMemoryFeatureFlags::IMPORTABLE,
            offered,
        )?;
        let ask = ext::external_memory_host::Device::new(&device.instance.raw, &device.raw)
            .fp()
            .get_memory_host_pointer_properties_ext;
        let mut answer = vk::MemoryHostPointerPropertiesEXT::default();
        device.call("host memory", |raw| {
            // SAFETY: the extension is on, and the pointer is aligned host memory.
            unsafe { ask(raw.handle(), kind, pointer, &mut answer) }.result()
        })?;
        let memory_type = device.external_memory_type(
            answer.memory_type_bits & external.needs.memory_type_bits,
            Placement::Host,
        )?;
        if external.needs.size > bytes || external.dedicated {
            return Err(Error::unsupported(format!(
                "{} cannot put a buffer on exactly these pages",
                self.device().name
            )));
        }
        let mut link =
            vk::ImportMemoryHostPointerInfoEXT::default().handle_type(kind).host_pointer(pointer);
        // SAFETY: the caller keeps the pages alive, and the driver reported this memory type for
        // them.
        unsafe { external.allocate(bytes, memory_type, &mut link) }?;
        external.bind().map(|()| external)
    }
}

fn take_back<M>(memory: &SharedOwner<M>) -> M {
    lock(memory).take().expect("memory is taken back once")
}

impl<T: Pod, M> Imported<T, M> {
    /// Waits for the device to be done with the memory, and gives it back.
    ///
    /// # Errors
    /// [`StillInUse`](Error::StillInUse) while a graph uses it. It comes back with the error.
    #[allow(clippy::result_large_err, reason = "it hands itself back")]
    pub fn into_inner(self) -> Result<M, Refused<Self>> {
        let block = &self.buffer.block_ref;
        match block.engine().wait_for_import(block.id()) {
            Ok(()) => {
                drop(self.buffer);
                Ok(take_back(&self.memory))
            }
            Err(error) => Err(Refused { error, value: self }),
        }
    }
}

impl<T, M> Deref for Imported<T, M> {
    type Target = Slice<T>;
    fn deref(&self) -> &Slice<T> {
        &self.buffer
    }
}

impl<T, M> DerefMut for Imported<T, M> {
    fn deref_mut(&mut self) -> &mut Slice<T> {
        &mut self.buffer
    }
}

impl<T, M> fmt::Debug for Imported<T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Imported").field(&self.buffer).finish()
    }
}
