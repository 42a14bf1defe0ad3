//! The host's two ways to memory: a lease on the staging ring, and a pin on a block.

use std::ops::Range;

use super::Engine;
use super::issue::Claimed;
use crate::command::{Operand, Place};
use crate::error::Result;
use crate::memory::{Fit, Want};
use crate::plan::claims::{Claim, Touch};
use crate::plan::ring::Busy;
use crate::stats::Site;
use crate::stream::{Lease, Staging};
use crate::vulkan::Mapped;

/// Part of the staging ring that is this thread's alone. A thread holds one at a time, and takes
/// no memory meanwhile, so leases cannot wait for each other in a circle.
pub struct Staged<'a> {
    engine: &'a Engine,
    lease: Lease,
    mapped: Mapped,
}

impl Staged<'_> {
    pub fn operand(&self) -> Operand {
        Operand::new(Place::Block(self.lease.block), self.lease.range.clone())
    }

    pub fn len(&self) -> usize {
        self.operand().len() as usize
    }

    /// Valid for `len` bytes, while no command that was issued on them is running.
    pub fn pointer(&self) -> *mut u8 {
        self.mapped.0.as_ptr()
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if let Some(mut guard) = self.engine.lock() {
            let state = &mut *guard;
            state.staging.end(&self.lease, &mut state.pool);
            self.engine.wake(state);
        }
    }
}

/// Keeps replays off a range that the host is using.
pub struct Pin<'a> {
    _claim: Claimed<'a>,
    /// The address of the block, if the host can use it in place.
    pub mapped: Option<Mapped>,
    /// The command that must end before it does.
    pub due: u64,
}

impl Engine {
    /// Leases between `wanted.start` and `wanted.end` bytes; both are 1 or more.
    pub fn stage(&self, wanted: Range<u64>, site: Site) -> Result<Staged<'_>> {
        let mut guard = self.lock_checked()?;
        loop {
            let state = &mut *guard;
            match state.staging.lease(wanted.clone(), self.timeline.seen(), &mut state.pool) {
                Some(Ok(lease)) => {
                    let ring = state.pool.blocks[lease.block].mapped.expect("staging is mapped");
                    // SAFETY: the lease lies in the ring.
                    let mapped = unsafe { ring.add(lease.range.start) };
                    return Ok(Staged { engine: self, lease, mapped });
                }
                Some(Err(Busy::Leased)) => guard = self.sleep(guard),
                Some(Err(Busy::Until(due))) => {
                    drop(guard);
                    self.wait_for(due)?;
                    guard = self.lock_checked()?;
                }
                None => {
                    let bytes = wanted.start.next_power_of_two().max(state.pool.pages.headroom());
                    (guard, ()) = self.insist(guard, (bytes, site), |state, fit| {
                        if state.staging.capacity() < bytes {
                            let block = state.pool.create(Want::Staging(bytes), fit)?;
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
            && let Ok(block) = state.pool.create(Want::Staging(ideal), Fit::Exact)
        {
            state.staging.install(block, ideal, &mut state.pool);
        }
        Ok(())
    }

    /// `lent` says that a user's closure will run meanwhile.
    pub fn pin(&self, touch: Touch, lent: bool) -> Result<Pin<'_>> {
        let state = self.enter()?;
        state.check_host_access(&touch)?;
        let Touch { block, range, writes } = touch.clone();
        // A kernel may stray past its binding, and must not do so under a Rust reference: up to
        // the next word if bounds are exact, and else anywhere in the block.
        let range = match (lent, self.device.abilities.exact_bounds) {
            (false, _) => range,
            (true, true) => range.start / 4 * 4..range.end,
            (true, false) => 0..u64::MAX,
        };
        let claim = if lent { Claim::Map(touch) } else { Claim::Transfer(touch) };
        let (claim, (mapped, due)) = self.claim(state, claim, |state| {
            let block = &state.pool.blocks[block];
            (block.mapped, block.hazards.past(range).due(writes))
        })?;
        Ok(Pin { _claim: claim, mapped, due })
    }

    /// Waits for a command whose results the host is about to use.
    pub fn wait_as_host(&self, due: u64) -> Result<()> {
        if self.device.quirks.no_host_waits { Ok(()) } else { self.wait_for(due) }
    }
}
