//! Shows where time and memory went.
//!
//! ```
//! # fn main() -> vkarena::Result<()> {
//! let gpu = vkarena::Context::new()?;
//! let profile = gpu.profile()?;
//! let x = gpu.zeros::<f32>(1 << 20)?;
//! let report = profile.finish()?;
//! println!("{report}");
//! assert_eq!(report.lines()[0].at_end, 4 << 20);
//! # Ok(()) }
//! ```
//!
//! `VKARENA_PROFILE=FILE` profiles a program with no change to it. The file is written as by
//! [`Report::save`], when the device closes or the program exits.

use std::fmt;

use crate::profiler::report::Subject;
pub use crate::profiler::report::{Line, Report, Timing};

use crate::engine::{Engine, OwnedBlockRef};
use crate::profiler::SharedData;
use crate::types::error::Result;
use crate::types::stats::Site;

/// A profile that is running, from [`Context::profile`](crate::Context::profile). Its memory is
/// bounded, however long it runs. Dropping it discards it.
///
/// It keeps its context open, as a clone of that would.
#[must_use = "a profile ends when it is dropped"]
pub struct Profile {
    block_ref: OwnedBlockRef,
    data: SharedData,
}

impl Profile {
    pub(crate) fn start(engine: &Engine, site: Site) -> Result<Self> {
        let block_ref = OwnedBlockRef::new(engine.register_holder(site)?);
        Ok(Self { data: engine.start_profile()?, block_ref })
    }

    /// Waits for the work issued so far, and reports on it.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn finish(self) -> Result<Report> {
        let engine = self.block_ref.engine();
        engine.complete_profile(&self.data)?;
        Ok(Report::new(Subject::of(&engine.device), &self.data))
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        self.block_ref.engine().stop_profile(&self.data);
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile").finish_non_exhaustive()
    }
}
