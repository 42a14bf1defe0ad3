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

mod chart;
mod environment;
mod page;
pub(crate) mod report;
mod save;
mod table;
mod text;
mod trace;

use std::fmt;

pub(crate) use environment::watch_if_asked;
pub use report::{Line, Report, Timing};

use crate::capture::Shared;
use crate::engine::{Engine, Handle};
use crate::error::Result;
use crate::memory::{Hold, Want};
use crate::stats::{HolderKind, Site};

/// A profile that is running, from [`Context::profile`](crate::Context::profile). Its memory is
/// bounded, however long it runs. Dropping it discards it.
///
/// It keeps its context open, as a clone of that would.
#[must_use = "a profile ends when it is dropped"]
pub struct Profile {
    handle: Handle,
    capture: Shared,
}

impl Profile {
    pub(crate) fn start(engine: &Engine, site: Site) -> Result<Self> {
        let hold = Hold::new(site, HolderKind::Context, 0);
        let handle = Handle::new(engine.allocate(Want::Nothing, Some(hold), site)?);
        Ok(Self { capture: engine.open_capture()?, handle })
    }

    /// Waits for the work issued so far, and reports on it.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn finish(self) -> Result<Report> {
        let engine = &self.handle.engine;
        engine.complete_capture(&self.capture)?;
        Ok(Report::new(report::Subject::of(&engine.device), &self.capture))
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        self.handle.engine.close_capture(&self.capture);
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profile").finish_non_exhaustive()
    }
}
