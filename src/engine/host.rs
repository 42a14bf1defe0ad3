//! The host's two ways to memory: a lease on the staging ring, and a pin on a block.

use std::ops::Range;

use super::Engine;
use super::issue::Claimed;
use crate::engine::claims::{Access, Claim};
use crate::memory::{Fit, Request};
use crate::stream::command::{Operand, Place};
use crate::stream::ring::Busy;
use crate::stream::{Reservation, Staging};
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::types::stats::Site;
use crate::vulkan::Mapped;

/// Part of the staging ring that is this thread's alone. A thread holds one at a time, and takes
/// no memory meanwhile, so leases cannot wait for each other in a circle.
pub struct StagingGuard<'a> {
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

    /// Valid for `len` bytes, while no command that was issued on them is running.
    pub fn pointer(&self) -> *mut u8 {
        self.mapped.0.as_ptr()
    }
}

impl Drop for StagingGuard<'_> {
    fn drop(&mut self) {
        if let Some(mut guard) = self.engine.lock() {
            let state = &mut *guard;
            state.staging.end(&self.reservation, &mut state.pool);
            self.engine.wake(state);
        }
    }
}

/// Keeps replays off a range that the host is using.
pub struct HostAccess<'a> {
    _claim: Claimed<'a>,
    /// The address of the block, if the host can use it in place.
    pub mapped: Option<Mapped>,
    /// The command that must end before it does.
    pub due: CommandNumber,
}

impl Engine {
    /// Leases between `wanted.start` and `wanted.end` bytes; both are 1 or more.
    pub fn stage(&self, wanted: Range<u64>, site: Site) -> Result<StagingGuard<'_>> {
        let mut guard = self.lock_checked()?;
        loop {
            let state = &mut *guard;
            match state.staging.reservation(wanted.clone(), self.timeline.seen(), &mut state.pool) {
                Some(Ok(reservation)) => {
                    let ring =
                        state.pool.blocks[reservation.block].mapped.expect("staging is mapped");
                    // SAFETY: the lease lies in the ring.
                    let mapped = unsafe { ring.add(reservation.range.start) };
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
                    (guard, ()) =
                        self.retry_after_reclaim(guard, (bytes, site), |state, fit| {
                            if state.staging.capacity() < bytes {
                                let block = state.pool.create(Request::Staging(bytes), fit)?;
                                state.staging.install(block, bytes, &mut state.pool);
                            }
                            Ok(())
                        })?;
                }
            }
        }
    }

    /// Grows the ring to suit a transfer, if there is room. A small ring is only slower.
    pub(super) fn widen_staging(&self, bytes: u64) -> Result<()> {
        let state = &mut *self.lock_checked()?;
        let ideal = Staging::ideal(bytes, &state.pool);
        if state.staging.capacity() < ideal
            && let Ok(block) = state.pool.create(Request::Staging(ideal), Fit::Exact)
        {
            state.staging.install(block, ideal, &mut state.pool);
        }
        Ok(())
    }

    /// `lent` says that a user's closure will run meanwhile.
    pub fn pin(&self, access: Access, lent: bool) -> Result<HostAccess<'_>> {
        let state = self.enter()?;
        state.check_host_access(&access)?;
        let Access { block, range, writes } = access.clone();
        // A kernel may stray past its binding, and must not do so under a Rust reference: up to
        // the next word if bounds are exact, and else anywhere in the block.
        let range = match (lent, self.device.abilities.exact_bounds) {
            (false, _) => range,
            (true, true) => range.start / 4 * 4..range.end,
            (true, false) => 0..u64::MAX,
        };
        let claim = if lent { Claim::Map(access) } else { Claim::Transfer(access) };
        let (claim, (mapped, due)) = self.claim(state, claim, |state| {
            let block = &state.pool.blocks[block];
            (block.mapped, block.hazards.last_access(range).due(writes))
        })?;
        Ok(HostAccess { _claim: claim, mapped, due })
    }

    /// Waits for a command whose results the host is about to use.
    pub fn wait_as_host(&self, due: CommandNumber) -> Result<()> {
        if self.device.quirks.no_host_waits { Ok(()) } else { self.wait_for(due) }
    }
}
