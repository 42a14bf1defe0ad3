//! Starts and stops profiles. Both happen between batches, so a batch is timed whole or not at all.

use super::Shared;
use crate::profiler::{MemoryHistory, ProfileData, SharedData};
use crate::types::error::Result;

impl Shared {
    pub fn start_profile(&self) -> Result<SharedData> {
        let mut state = self.enter()?;
        let issued = state.scheduler.issued();
        state.submit_all(issued)?;
        let held = state.pool.ledger().filter_map(|entry| entry.for_profile());
        let lines = MemoryHistory::new(held, state.pool.stats().reserved);
        Ok(self.profiler.attach(ProfileData::new(issued, state.scheduler.activity, lines)))
    }

    /// Waits for all that any stream has issued, and has its times entered in the profile.
    pub fn complete_profile(&self, profile: &SharedData) -> Result<()> {
        let mut state = self.enter()?;
        let issued = state.scheduler.issued();
        state.submit_all(issued)?;
        profile.lock().end_with(issued);
        drop(state);
        self.wait_for(issued)?;
        self.lock_checked()?.scheduler.timer.read(issued);
        self.check()
    }

    pub fn stop_profile(&self, profile: &SharedData) {
        if let Some(mut state) = self.lock() {
            self.profiler.detach(profile);
            state.scheduler.timer.trim(self.timelines.seen());
        }
    }
}
