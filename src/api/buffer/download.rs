//! A read that has been issued and not yet waited for.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

use bytemuck::Pod;

use super::{check_lengths, zeroed_vec};
use crate::engine::{Engine, OwnedBlockRef, Target};
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::types::stats::Site;

/// A read that has been issued. It owns a copy of the values as of that moment, outlives their
/// frame, and is a holder until it is waited for or dropped.
#[must_use = "a download does nothing but wait to be read"]
pub struct Download<T> {
    block_ref: OwnedBlockRef,
    due: CommandNumber,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Download<T> {
    /// # Safety
    /// As [`Engine::download`], and the target must hold a whole number of `T`.
    pub(crate) unsafe fn start(engine: &Engine, target: &Target, site: Site) -> Result<Self> {
        // SAFETY: the caller's promise.
        let (block_ref, due) = unsafe { engine.download(target, site) }?;
        let len = target.bytes as usize / size_of::<T>();
        Ok(Self { block_ref: OwnedBlockRef::new(block_ref), due, len, element: PhantomData })
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no values.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether a wait would return at once. The work has been started, so polling ends.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn is_ready(&self) -> Result<bool> {
        self.block_ref.engine().poll(self.due)
    }

    /// Waits for the values, and not for work that was issued later.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory) if the host has no room for them.
    #[track_caller]
    pub fn wait(self) -> Result<Vec<T>> {
        let mut values = zeroed_vec(self.len, Location::caller())?;
        self.wait_into(&mut values)?;
        Ok(values)
    }

    /// As [`wait`](Self::wait), into memory of the caller's.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if its length is not
    /// [`len`](Self::len).
    #[track_caller]
    pub fn wait_into(self, into: &mut [T]) -> Result<()> {
        check_lengths("read", self.len, into.len())?;
        let (engine, into) = (self.block_ref.engine(), bytemuck::cast_slice_mut(into));
        // SAFETY: the block is this download's, and the lengths match.
        unsafe { engine.finish_download(self.block_ref.id(), into, Location::caller()) }?;
        engine.check_finished_accesses()
    }
}

impl<T> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Download<{}> {{ len: {} }}", std::any::type_name::<T>(), self.len)
    }
}
