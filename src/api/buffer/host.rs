//! The host's reads, writes and maps of a slice.

use std::panic::Location;

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::{Download, Slice};
use crate::engine::memcpy::expect_writes;
use crate::engine::{HostUse, Owner};
use crate::types::error::{Error, Result, refuse};
use crate::types::stats::{Bytes, Line, Site};

/// Each of these waits for the work that it needs, and no lock is held meanwhile.
///
/// # Errors
/// Each gives [`InvalidArgument`](Error::InvalidArgument) for a recording's temporary, and for a
/// buffer that an open recording has used.
impl<T: Pod> Slice<T> {
    /// Replaces its elements. `data` is free to change once this returns. To write fewer, take
    /// [`view_mut`](Self::view_mut) first.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) if the lengths differ.
    #[track_caller]
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        check_lengths("write", data.len(), self.len())?;
        let (engine, target) = (self.region.ptr.engine(), self.region.for_host()?);
        // SAFETY: the target is this slice, which is borrowed mutably, and the lengths match.
        unsafe { engine.write(&target, cast_slice(data), Location::caller()) }
    }

    /// Copies its elements to the host.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) if the lengths differ.
    #[track_caller]
    pub fn read(&self, into: &mut [T]) -> Result<()> {
        check_lengths("read", self.len(), into.len())?;
        let (engine, target) = (self.region.ptr.engine(), self.region.for_host()?);
        // SAFETY: the target is this slice, and the lengths match.
        unsafe { engine.read(&target, cast_slice_mut(into), Location::caller()) }
    }

    /// Its elements, on the host.
    ///
    /// # Errors
    /// [`OutOfMemory`](Error::OutOfMemory) if the host has no room for them.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.region.for_host()?;
        let mut values = zeroed_vec(self.len(), Location::caller())?;
        self.read(&mut values)?;
        Ok(values)
    }

    /// The one element of a slice of length one.
    ///
    /// # Errors
    /// [`InvalidArgument`](Error::InvalidArgument) for any other length.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        if self.len() != 1 {
            refuse!(
                "`item` needs a slice of one element, not {}: take `view(i..=i)` first",
                self.len()
            );
        }
        let mut value = T::zeroed();
        self.read(std::slice::from_mut(&mut value))?;
        Ok(value)
    }

    /// Starts a read of its elements as they are at this point of the stream, and returns at once.
    ///
    /// # Errors
    /// [`OutOfMemory`](Error::OutOfMemory) if the copy does not fit the context's limit.
    #[track_caller]
    pub fn download(&self) -> Result<Download<T>> {
        // SAFETY: the target is this slice.
        unsafe {
            Download::start(self.region.ptr.engine(), &self.region.for_host()?, Location::caller())
        }
    }

    /// Shows its elements to `look`: in place where the host can read the memory quickly, through
    /// a copy elsewhere. A replay that would write them fails meanwhile.
    ///
    /// # Errors
    /// [`OutOfMemory`](Error::OutOfMemory) if the host has no room for the copy.
    #[track_caller]
    pub fn map<R>(&self, look: impl FnOnce(&[T]) -> R) -> Result<R> {
        // SAFETY: the elements are only read, and `&self` keeps writers off them.
        unsafe { self.lend(false, Location::caller(), |elements| look(&*elements)) }
    }

    /// As [`map`](Self::map), to edit them. If `edit` panics, each element has its old value or
    /// its new one.
    ///
    /// # Errors
    /// As [`map`](Self::map).
    #[track_caller]
    pub fn map_mut<R>(&mut self, edit: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        // SAFETY: `&mut self` keeps all others off the elements.
        unsafe { self.lend(true, Location::caller(), |elements| edit(&mut *elements)) }
    }

    /// Gives `user` aligned elements that neither the device nor a replay touches meanwhile.
    ///
    /// # Safety
    /// If `writes` is set, the caller must have borrowed the slice mutably.
    unsafe fn lend<R>(
        &self,
        writes: bool,
        site: Site,
        user: impl FnOnce(*mut [T]) -> R,
    ) -> Result<R> {
        let (engine, target) = (self.region.ptr.engine(), self.region.for_host()?);
        engine.check_all_accesses()?;
        if self.is_empty() {
            engine.check()?;
            return Ok(user(&mut []));
        }
        // SAFETY: the target is this slice, and the caller vouches for `writes`.
        let access = unsafe { engine.claim_for_host(target, writes, HostUse::Closure) }?;
        // Without exact bounds, a kernel that overruns a neighbour could change the elements
        // under a Rust reference.
        let has_no_neighbour =
            self.region.ptr.owner == Owner::Object && self.region.first && self.region.last;
        if (has_no_neighbour || engine.device.abilities.exact_bounds)
            && let Some(mapping) = access.map()?
            && mapping.pointer().cast::<T>().is_aligned()
        {
            let result =
                user(std::ptr::slice_from_raw_parts_mut(mapping.pointer().cast(), self.len()));
            return mapping.finish().map(|()| result);
        }
        let mut copy = zeroed_vec::<T>(self.len(), site)?;
        // SAFETY: the copy is as long as the slice.
        unsafe { engine.read_claimed(&access, cast_slice_mut(&mut copy), site) }?;
        let result = user(copy.as_mut_slice());
        if writes {
            // SAFETY: as above, and the access is for writing.
            unsafe { engine.write_claimed(&access, cast_slice(&copy), site) }?;
        }
        Ok(result)
    }
}

pub fn check_lengths(action: &str, from: usize, to: usize) -> Result<()> {
    if from != to {
        refuse!(
            "cannot {action} {from} elements into {to}: the lengths must match, so take a view of the longer side"
        );
    }
    Ok(())
}

/// Room on the host for a read, without the abort that `vec!` has for a lack of it.
pub fn zeroed_vec<T: Pod>(len: usize, site: Site) -> Result<Vec<T>> {
    let mut values = bytemuck::allocation::try_zeroed_vec::<T>(len).map_err(|()| {
        let bytes = (len as u64).saturating_mul(size_of::<T>() as u64);
        Error::exhausted(
            bytes,
            format!("out of host memory: asked for {} at {}", Bytes(bytes), Line(site)),
        )
    })?;
    expect_writes(cast_slice_mut(&mut values));
    Ok(values)
}
