//! The owner of a block of buffer memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use bytemuck::Pod;

use super::{Region, Slice};
use crate::engine::{BlockRef, OwnedBlockRef};
use crate::types::error::Result;

/// Device memory for elements of `T`. It keeps its context open.
///
/// Drop is the free: the memory can be reused at once, even while the device still works on it.
/// It may be dropped on any thread, before or after its context.
pub struct Buffer<T> {
    region: Region,
    pub(crate) block_ref: OwnedBlockRef,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// # Safety
    /// `range` must lie in the block, hold a whole number of `T`, and have no other owner. If
    /// `alone` is set, the rest of the block must be unused, and long enough to pad the range to a
    /// multiple of four bytes.
    #[inline]
    pub(crate) unsafe fn new(block_ref: BlockRef<'_>, range: Range<u64>, alone: bool) -> Self {
        let block_ref = OwnedBlockRef::new(block_ref);
        // SAFETY: the buffer owns the reference, and views borrow from the buffer.
        let ptr = unsafe { block_ref.ptr() };
        let region = Region {
            ptr,
            offset: range.start,
            bytes: range.end - range.start,
            first: alone,
            last: alone,
        };
        Self { region, block_ref, element: PhantomData }
    }

    #[cfg(feature = "interop")]
    pub(crate) fn wrapped(mut self) -> Self {
        self.region.ptr.owner = crate::engine::Owner::Wrapper;
        self
    }

    /// The same memory as another type.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if its bytes are no whole number of
    /// `U`. The buffer is dropped then; [`cast`](Slice::cast) asks the same and keeps it.
    pub fn into_cast<U: Pod>(self) -> Result<Buffer<U>> {
        Ok(Buffer {
            region: self.region.cast::<U>()?,
            block_ref: self.block_ref,
            element: PhantomData,
        })
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Slice<T>;
    #[inline]
    fn deref(&self) -> &Slice<T> {
        Slice::wrap(&self.region)
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Slice<T> {
        Slice::wrap_mut(&mut self.region)
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Buffer", f)
    }
}
