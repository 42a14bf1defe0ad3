//! Constants that a context keeps on the device between uses.

use std::fmt;
use std::ops::Deref;
use std::panic::Location;

use bytemuck::Pod;

use super::{Buffer, Slice};
use crate::api::context::Context;
use crate::types::error::Result;

/// Read-only values on the device, from [`Context::cached`]. Like a [`Buffer`], it holds its memory
/// and keeps its context open.
pub struct Cached<T>(Buffer<T>);

impl Context {
    /// Constants that are costly to make or to upload, such as a table that a library's kernels read.
    /// `make` is called only if the device has nothing under `key`, which should name the library.
    ///
    /// Once the result is dropped, the values are idle memory. The most recently used are kept, up to
    /// the idle limit. [`trim`](Self::trim) and a full context give them up, and they never keep
    /// [`shutdown`](Self::shutdown) from closing the device.
    ///
    /// ```
    /// let gpu = vkarena::Context::new()?;
    /// let squares = || gpu.cached(b"my-crate squares", || Vec::from_iter((0..4u32).map(|i| i * i)));
    /// drop(squares()?);
    /// assert_eq!(squares()?.to_vec()?, [0, 1, 4, 9]); // found, and not made again
    /// # Ok::<(), vkarena::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc), and [`InvalidArgument`](crate::Error::InvalidArgument) if the key
    /// holds bytes that are no whole number of `T`.
    #[track_caller]
    pub fn cached<T: Pod>(&self, key: &[u8], make: impl FnOnce() -> Vec<T>) -> Result<Cached<T>> {
        if let Some((block, bytes)) = self.engine.find_cached(key, Location::caller())? {
            // SAFETY: the block was made for a buffer of that size. Others may share it, but all of
            // them only read it.
            return unsafe { Buffer::<u8>::new(block, 0..bytes, true) }.into_cast().map(Cached);
        }
        let buffer = self.upload(&make())?;
        let bytes = (buffer.len() * size_of::<T>()) as u64;
        // SAFETY: the buffer has a reference, and a `Cached` never lends it mutably.
        unsafe { self.engine.add_cached(key, buffer.block_ref.id(), bytes) }?;
        Ok(Cached(buffer))
    }
}

impl<T> Deref for Cached<T> {
    type Target = Slice<T>;
    #[inline]
    fn deref(&self) -> &Slice<T> {
        &self.0
    }
}

impl<T> fmt::Debug for Cached<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Cached", f)
    }
}
