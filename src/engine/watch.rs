//! Opens and closes captures at the end of a batch, so that each command is in one or out of it.

use super::Engine;
use crate::capture::{Capture, Lines, Shared};
use crate::error::Result;

impl Engine {
    pub fn open_capture(&self) -> Result<Shared> {
        let mut state = self.enter()?;
        state.submit()?;
        let held = state.pool.holds().filter_map(|hold| hold.for_capture());
        let lines = Lines::new(held, state.pool.stats().reserved);
        let capture = Capture::new(state.stream.issued(), state.stream.activity, lines);
        Ok(self.device.tap.attach(capture))
    }

    /// Waits for all that is issued, and has its times entered in the capture.
    pub fn complete_capture(&self, capture: &Shared) -> Result<()> {
        let mut state = self.enter()?;
        state.submit()?;
        let last = state.stream.issued();
        capture.lock().end_with(last);
        drop(state);
        self.wait_for(last)?;
        self.lock_checked()?.stream.timer.read(last);
        self.check()
    }

    pub fn close_capture(&self, capture: &Shared) {
        if let Some(mut state) = self.lock() {
            self.device.tap.detach(capture);
            state.stream.timer.trim(self.timeline.seen());
        }
    }
}
