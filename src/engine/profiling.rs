//! Starts and stops profiles. Both happen between batches, so a batch is timed whole or not at all.

use super::Engine;
use crate::profiler::{MemoryHistory, ProfileData, SharedData};
use crate::types::error::Result;

impl Engine {
    pub fn start_profile(&self) -> Result<SharedData> {
        let mut state = self.enter()?;
        state.submit()?;
        let held = state.pool.ledger().filter_map(|entry| entry.for_profile());
        let lines = MemoryHistory::new(held, state.pool.stats().reserved);
        let profile = ProfileData::new(state.stream.issued(), state.stream.activity, lines);
        Ok(self.profiler.attach(profile))
    }

    /// Waits for all that is issued, and has its times entered in the profile.
    pub fn complete_profile(&self, profile: &SharedData) -> Result<()> {
        let mut state = self.enter()?;
        state.submit()?;
        let last = state.stream.issued();
        profile.lock().end_with(last);
        drop(state);
        self.wait_for(last)?;
        self.lock_checked()?.stream.timer.read(last);
        self.check()
    }

    pub fn stop_profile(&self, profile: &SharedData) {
        if let Some(mut state) = self.lock() {
            self.profiler.detach(profile);
            state.stream.timer.trim(self.timeline.seen());
        }
    }
}
