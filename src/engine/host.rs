//! The host's two ways to device memory: through the staging ring, and in place.

use std::ops::Range;

use super::claims::{Access, Claim};
use super::issue::ClaimGuard;
use super::reclaim::{Effort, Need};
use super::{Engine, State, Target};
use crate::stream::command::{Operand, Place};
use crate::stream::ring::Busy;
use crate::stream::{HostCopy, Reservation, RingId, Staging};
use crate::types::error::Result;
use crate::types::stats::Site;
use crate::types::{ALIGNMENT, SyncPoint};
use crate::vulkan::Mapped;

/// Part of the staging ring that is this thread's alone. A thread holds one at a time and
/// allocates nothing meanwhile, so threads cannot wait for each other in a circle.
pub(super) struct StagingGuard<'a> {
    engine: &'a Engine,
    reservation: Reservation,
    mapped: Mapped,
}

impl StagingGuard<'_> {
    pub fn operand(&self) -> Operand {
        Operand::new(Place::Block(self.reservation.block), self.reservation.range.clone())
    }

    pub fn len(&self) -> usize {
        self.operand().len() as usize
    }

    /// Its address, if the host and the device see each other's writes there without a flush.
    pub fn coherent_pointer(&self) -> Option<*mut u8> {
        self.mapped.is_coherent().then(|| self.mapped.pointer())
    }

    /// Ends the reservation of a read that has ended on arrival.
    pub fn end_after_arrival(mut self) {
        self.reservation.has_arrived = true;
    }

    /// Lets `write` fill it, for the device to read.
    ///
    /// # Safety
    /// No command may have been issued on it yet.
    pub unsafe fn write(&mut self, write: impl FnOnce(&mut [u8])) -> Result<()> {
        // SAFETY: the range is ours alone, starts at a multiple of the alignment, and is followed
        // by padding. The device is not using it.
        unsafe {
            write(std::slice::from_raw_parts_mut(self.mapped.pointer(), self.len()));
            self.mapped.flush(&self.engine.device, self.len() as u64)
        }
    }

    /// What the device has written to it.
    ///
    /// # Safety
    /// The commands that were issued on it must have finished.
    pub unsafe fn read(&self) -> Result<&[u8]> {
        // SAFETY: as in `write`.
        unsafe {
            self.mapped.invalidate(&self.engine.device, self.len() as u64)?;
            Ok(std::slice::from_raw_parts(self.mapped.pointer(), self.len()))
        }
    }
}

impl Drop for StagingGuard<'_> {
    fn drop(&mut self) {
        if let Some(mut guard) = self.engine.lock() {
            let state = &mut *guard;
            // SAFETY: the reservation is this guard's.
            unsafe { state.staging.end(&self.reservation, &mut state.pool) };
            state.host_copies -= 1;
            self.engine.wake(state);
        }
    }
}

/// What the host does with a range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostUse {
    /// A copy by the library, which ends by itself.
    Copy,
    /// A closure of the user's sees it.
    Closure,
}

/// A range that the host has claimed, so that no replay uses it meanwhile.
pub struct HostAccess<'a> {
    engine: &'a Engine,
    _claim: ClaimGuard<'a>,
    pub(super) target: Target,
    writes: bool,
    kind: HostUse,
    /// Whether the block was mapped when it was claimed.
    pub(super) is_mapped: bool,
    /// What must finish before the host uses the range in place.
    pub(super) due: SyncPoint,
}

/// A range that the host is using in place. Its block cannot move meanwhile.
pub struct Mapping<'a> {
    access: &'a HostAccess<'a>,
    mapped: Mapped,
    needs_flush: bool,
}

impl Mapping<'_> {
    pub fn pointer(&self) -> *mut u8 {
        self.mapped.pointer()
    }

    /// Ends the mapping, and shows the device what the host wrote.
    pub fn finish(mut self) -> Result<()> {
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        if std::mem::take(&mut self.needs_flush) {
            // SAFETY: `HostAccess::map` checked that the range shares no atom with another.
            unsafe { self.mapped.flush(&self.access.engine.device, self.access.target.bytes) }?;
        }
        Ok(())
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        // After a panic too, or the cache could later write back over what the device has written.
        _ = self.flush();
        let HostAccess { engine, target, kind, .. } = self.access;
        if let Some(mut state) = engine.lock() {
            state.pool.blocks[target.block].maps -= 1;
            state.host_copies -= usize::from(*kind == HostUse::Copy);
            engine.wake(&state);
        }
    }
}

impl HostAccess<'_> {
    /// Waits for the device, and gives the range's address. `None` if it must go through staging.
    /// A thread allocates nothing while it has a mapping for a copy.
    pub fn map(&self) -> Result<Option<Mapping<'_>>> {
        if !self.is_mapped {
            return Ok(None);
        }
        let Self { engine, target, .. } = self;
        engine.wait_as_host(self.due)?;
        let mut state = engine.lock_checked()?;
        state.restore()?;
        let block = &mut state.pool.blocks[target.block];
        let end = target.start + target.bytes;
        let has_own_atoms = target.start.is_multiple_of(ALIGNMENT)
            && (end.is_multiple_of(ALIGNMENT) || end == block.live_bytes());
        // SAFETY: `claim_for_host` was promised that the target lies in the block.
        let mapped = unsafe { block.storage.address(target.start) };
        let Some(mapped) = mapped.filter(|mapped| mapped.is_coherent() || has_own_atoms) else {
            return Ok(None);
        };
        block.maps += 1;
        state.host_copies += usize::from(self.kind == HostUse::Copy);
        drop(state);
        let mapping = Mapping { access: self, mapped, needs_flush: self.writes };
        // SAFETY: the range shares no atom with another, and the mapping keeps it in place.
        unsafe { mapped.invalidate(&engine.device, target.bytes) }?;
        Ok(Some(mapping))
    }
}

impl Engine {
    /// Reserves between `wanted.start` and `wanted.end` bytes of a ring; both are 1 or more.
    /// `copy` is the transfer that they are for, if they are for one.
    pub(super) fn stage(
        &self,
        wanted: Range<u64>,
        copy: Option<HostCopy>,
        site: Site,
    ) -> Result<StagingGuard<'_>> {
        let (mut guard, own) = (self.lock_checked()?, RingId::of(self.queue, copy, &self.device));
        let (mut ring, ends_on_arrival) = (own, copy.is_some_and(|copy| copy.ends_on_arrival));
        loop {
            let state = &mut *guard;
            match state.staging.reserve(
                ring,
                (wanted.clone(), ends_on_arrival),
                &self.timelines.seen(),
                &mut state.pool,
            ) {
                Some(Ok(reservation)) => {
                    let ring = &state.pool.blocks[reservation.block].storage;
                    // SAFETY: the reservation lies in the ring.
                    let mapped = unsafe { ring.address(reservation.range.start) }
                        .expect("staging is mapped");
                    state.host_copies += 1;
                    return Ok(StagingGuard { engine: self, reservation, mapped });
                }
                Some(Err(Busy::Reserved)) => guard = self.sleep(guard),
                Some(Err(Busy::Until(due))) => {
                    drop(guard);
                    self.wait_for(due)?;
                    guard = self.lock_checked()?;
                }
                None => {
                    let bytes = wanted.start.next_power_of_two().max(state.pool.pages.headroom());
                    let need = Need { bytes, site, effort: Effort::Full };
                    // The limit keeps room for only one ring, so a full context's streams share it.
                    (guard, ring) =
                        self.make_room_for(guard, need, |State { staging, pool, .. }, _| {
                            staging.grow(own, bytes, pool).map(|()| own).or_else(|error| {
                                staging
                                    .find(wanted.start)
                                    .filter(|_| error.is_out_of_memory())
                                    .ok_or(error)
                            })
                        })?;
                }
            }
        }
    }

    /// Grows the ring to suit a transfer, if there is room. A small ring is only slower.
    pub(super) fn widen_staging(&self, bytes: u64, copy: Option<HostCopy>) -> Result<()> {
        let state = &mut *self.lock_checked()?;
        state.restore()?;
        _ = state.staging.grow(
            RingId::of(self.queue, copy, &self.device),
            Staging::ideal(bytes, &state.pool),
            &mut state.pool,
        );
        Ok(())
    }

    /// Claims a range for the host, once earlier replays that use it have been issued.
    ///
    /// # Safety
    /// The target must lie in a live block and not be empty. The caller must have borrowed it for
    /// as long as the result lives, and mutably if `writes` is set.
    pub unsafe fn claim_for_host(
        &self,
        target: Target,
        writes: bool,
        kind: HostUse,
    ) -> Result<HostAccess<'_>> {
        let (state, range) = (self.enter()?, target.operand().range());
        let access = Access { block: target.block, range: range.clone(), writes };
        state.check_host_access(&access)?;
        // A kernel may stray past its binding, and must not do so under a Rust reference. It can
        // reach the next word if bounds are exact, and anywhere in the block if not.
        let (claim, range) = match (kind, self.device.abilities.exact_bounds) {
            (HostUse::Copy, _) => (Claim::Transfer(access), range),
            (HostUse::Closure, true) => (Claim::Map(access), range.start / 4 * 4..range.end),
            (HostUse::Closure, false) => (Claim::Map(access), 0..u64::MAX),
        };
        let (claim, (is_mapped, due)) = self.claim(state, claim, |state| {
            let block = &state.pool.blocks[target.block];
            (block.storage.is_mapped(), block.history.conflicts(range, writes))
        })?;
        Ok(HostAccess { engine: self, _claim: claim, target, writes, kind, is_mapped, due })
    }
}
