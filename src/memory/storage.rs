//! The Vulkan object behind a block, and the memory that it is bound to.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::pages::{Pages, Suballocation};
use super::{Fit, Request};
use crate::types::ALIGNMENT;
use crate::types::error::Result;
use crate::vulkan::{Buffer, Device, Image, Mapped, Placement};

#[derive(Default)]
pub(super) enum Object {
    #[default]
    None,
    Buffer(Buffer),
    Image(Box<Image>),
    /// Whatever frees a buffer that the pool did not make. Its drop may be the user's code.
    #[cfg_attr(not(feature = "interop"), allow(dead_code))]
    Foreign(#[allow(dead_code, reason = "it is only dropped")] Box<dyn Send>),
}

#[derive(Default)]
pub struct Storage {
    pub(super) object: Object,
    /// Null unless it is a buffer.
    buffer: vk::Buffer,
    mapped: Option<Mapped>,
    /// Empty unless it is an arena's chunk that was moved without its free ranges. Then it has,
    /// for each range that was kept, its offset in the block and its offset in the buffer.
    packing: Vec<(u64, u64)>,
    pub(super) class: Request,
    pub(super) suballocation: Option<Suballocation>,
    sparse: Option<Box<FurtherPages>>,
}

/// The pages of a sparse buffer after its first. It has each of its pages to itself.
struct FurtherPages {
    pages: Vec<Suballocation>,
    bytes: u64,
}

impl Storage {
    /// A buffer that the pool did not make. The drop of `owner` frees it.
    #[cfg(feature = "interop")]
    pub fn foreign(buffer: vk::Buffer, mapped: Option<Mapped>, owner: Box<dyn Send>) -> Self {
        Self { object: Object::Foreign(owner), buffer, mapped, ..Self::default() }
    }

    #[inline]
    pub fn is_foreign(&self) -> bool {
        matches!(self.object, Object::Foreign(_))
    }

    /// Whether another owner could use it.
    #[inline]
    pub(super) fn is_reusable(&self) -> bool {
        matches!(self.class, Request::Buffer(..) | Request::Image(_)) && self.packing.is_empty()
    }

    /// The bytes that it takes of its pages.
    #[inline]
    pub(super) fn bytes(&self) -> u64 {
        let first = self.suballocation.as_ref().map_or(0, Suballocation::bytes);
        first + self.sparse.as_ref().map_or(0, |sparse| sparse.bytes)
    }

    /// Whether it is a buffer that was asked for in the host's memory.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        self.is_staging() || matches!(self.class, Request::Buffer(Placement::Host, _))
    }

    #[inline]
    pub fn is_staging(&self) -> bool {
        matches!(self.class, Request::Staging(_))
    }

    /// Whether the host can use it in place.
    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.mapped.is_some()
    }

    /// Whether the host may read it directly. Other code may have mapped its own memory.
    #[inline]
    pub fn is_seen_by_host(&self) -> bool {
        self.is_mapped() || self.is_foreign()
    }

    /// The buffer that holds the block's byte at `offset`, and the offset of that byte in it.
    #[inline]
    pub fn locate(&self, offset: u64) -> (vk::Buffer, u64) {
        let before = self.packing.partition_point(|&(start, _)| start <= offset);
        match self.packing[..before].last() {
            Some(&(start, packed)) => (self.buffer, packed + (offset - start)),
            None => (self.buffer, offset),
        }
    }

    /// The host's address of the byte at `offset`, if it is mapped.
    ///
    /// # Safety
    /// `offset` must lie in the part of the block that is in use.
    #[inline]
    pub unsafe fn address(&self, offset: u64) -> Option<Mapped> {
        // SAFETY: the caller's promise, and the whole buffer is mapped.
        self.mapped.map(|start| unsafe { start.add(self.locate(offset).1) })
    }

    /// # Panics
    /// If it is no image. Image commands are made only from an `Image`, whose block is one.
    pub fn image(&self) -> &Image {
        match &self.object {
            Object::Image(image) => image,
            _ => unreachable!("an image command names a buffer"),
        }
    }

    /// As `image`.
    pub fn image_mut(&mut self) -> &mut Image {
        match &mut self.object {
            Object::Image(image) => image,
            _ => unreachable!("an image command names a buffer"),
        }
    }

    /// Destroys the Vulkan object, and then gives its memory back. The owner of foreign memory
    /// that lies in no page is returned instead, to be dropped once the engine is unlocked.
    ///
    /// # Safety
    /// The device must be done with it.
    pub(super) unsafe fn destroy(self, pages: &mut Pages) -> Option<Box<dyn Send>> {
        match (self.object, self.suballocation) {
            (object, Some(suballocation)) => {
                drop(object);
                pages.give_back(suballocation);
                self.sparse
                    .into_iter()
                    .flat_map(|it| it.pages)
                    .for_each(|page| pages.give_back(page));
                None
            }
            (Object::Foreign(owner), None) => Some(owner),
            (_, None) => None,
        }
    }
}

/// A buffer or an image that has no memory yet.
pub(super) struct Unbound {
    storage: Storage,
    pub needs: vk::MemoryRequirements,
    pub is_sparse: bool,
}

impl Unbound {
    /// `class` is an image that `check_texture` passed, or a buffer of between 1 and
    /// `Limits::buffer_bytes` bytes.
    pub fn new(device: &Arc<Device>, class: Request) -> Result<Self> {
        let (object, buffer, needs) = if let Request::Image(layout) = class {
            let (image, needs) = Image::new(device, layout)?;
            (Object::Image(Box::new(image)), vk::Buffer::null(), needs)
        } else {
            let (buffer, needs) = Buffer::new(device, class.buffer_bytes(), Default::default())?;
            let raw = buffer.raw();
            (Object::Buffer(buffer), raw, needs)
        };
        let is_sparse = device.needs_sparse(class.buffer_bytes());
        Ok(Self {
            storage: Storage { object, buffer, class, ..Storage::default() },
            needs,
            is_sparse,
        })
    }

    /// A buffer that holds only these ranges of a block, end to end. They are sorted, and each
    /// starts at a multiple of [`ALIGNMENT`].
    pub fn packed(
        device: &Arc<Device>,
        placement: Placement,
        ranges: &[Range<u64>],
    ) -> Result<Self> {
        let (mut packing, mut end) = (Vec::new(), 0u64);
        for range in ranges {
            let start = end.next_multiple_of(ALIGNMENT);
            packing.push((range.start, start));
            end = start + (range.end - range.start);
        }
        if packing == [(0, 0)] {
            packing.clear();
        }
        let mut unbound = Self::new(device, Request::Buffer(placement, exact_size(end)))?;
        unbound.storage.packing = packing;
        Ok(unbound)
    }

    /// Null for an image.
    pub fn buffer(&self) -> vk::Buffer {
        self.storage.buffer
    }

    pub fn placement(&self) -> Placement {
        match self.storage.class {
            Request::Buffer(placement, _) => placement,
            Request::Staging(_) => Placement::Host,
            Request::Nothing | Request::Image(_) => Placement::Device,
        }
    }

    /// Binds it to its memory. If that fails, the memory is given back.
    ///
    /// # Safety
    /// It must not be sparse, and the suballocation must have been taken from `pages` for its `needs`.
    pub unsafe fn bind(self, pages: &mut Pages, suballocation: Suballocation) -> Result<Storage> {
        let (memory, mapped) = pages.memory_of(&suballocation, self.placement());
        let offset = suballocation.range.start;
        let mut storage = Storage { suballocation: Some(suballocation), ..self.storage };
        // SAFETY: the caller's promise, and `destroy` gives the memory back after the object.
        let bound = unsafe {
            match &mut storage.object {
                Object::Image(image) => image.bind(memory, offset),
                Object::Buffer(buffer) => {
                    storage.mapped = mapped;
                    buffer.bind(memory, offset)
                }
                Object::None | Object::Foreign(_) => unreachable!("`new` makes neither"),
            }
        };
        storage.if_bound(bound, pages)
    }

    /// Gives a sparse buffer pages of its own. The host cannot map it, as they lie apart.
    pub fn bind_sparse(self, pages: &mut Pages, fit: Fit) -> Result<Storage> {
        let placement = self.placement();
        let mut parts = pages.take_parts(&self.needs, placement, fit)?;
        let memory_of = |part: &Suballocation| (pages.memory_of(part, placement).0, part.bytes());
        let memory: Vec<_> = parts.iter().map(memory_of).collect();
        let (suballocation, bytes) =
            (Some(parts.remove(0)), parts.iter().map(Suballocation::bytes).sum());
        let sparse = Some(Box::new(FurtherPages { pages: parts, bytes }));
        let mut storage = Storage { suballocation, sparse, ..self.storage };
        let Object::Buffer(buffer) = &mut storage.object else {
            unreachable!("no image is sparse")
        };
        // SAFETY: the pages were taken for it, and `destroy` gives them back after the buffer. Both
        // the pages and the queues lie behind the engine's lock, so no other thread is using a queue.
        let bound = unsafe { buffer.bind_sparse(&memory) };
        storage.if_bound(bound, pages)
    }
}

impl Storage {
    /// Destroys new storage whose bind has failed.
    fn if_bound(self, bound: Result<()>, pages: &mut Pages) -> Result<Self> {
        if let Err(error) = bound {
            // SAFETY: no command has used it.
            unsafe { self.destroy(pages) };
            return Err(error);
        }
        Ok(self)
    }
}

/// The smallest buffer for `bytes` bytes. Kernels and fills may touch whole words and vectors.
pub(super) fn exact_size(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(16)
}
