//! The profiler. The layers above report events to a [`Profiler`], which adds them to the
//! [`ProfileData`] of each running profile; `report` turns that into text, a page or a trace.
//!
//! With no profile running, an event costs one load and one branch.

mod batch;
mod data;
mod environment;
pub mod report;
mod timer;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

pub use batch::BatchTimestamps;
pub use data::{BatchInfo, HostCall, Job, LedgerChange, MemoryHistory, ProfileData, Step};
use environment::WriteOnClose;
pub use environment::profile_to_file;
pub use timer::Timer;

use crate::types::stats::Site;

/// A profile's data, shared by the [`Profiler`] and the code that reads it. No other lock is taken
/// while this one is held.
#[derive(Clone)]
pub struct SharedData(Arc<Mutex<ProfileData>>);

impl SharedData {
    pub fn lock(&self) -> MutexGuard<'_, ProfileData> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Profiler {
    on: AtomicBool,
    open: Mutex<Vec<SharedData>>,
    /// Writes the profile that `VKARENA_PROFILE` asked for, when the last event has been reported.
    write_on_close: OnceLock<WriteOnClose>,
}

impl Profiler {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn attach(&self, profile: ProfileData) -> SharedData {
        let (shared, mut open) = (SharedData(Arc::new(Mutex::new(profile))), self.open());
        open.push(shared.clone());
        self.on.store(true, Relaxed);
        shared
    }

    pub fn detach(&self, profile: &SharedData) {
        let mut open = self.open();
        open.retain(|other| !Arc::ptr_eq(&other.0, &profile.0));
        self.on.store(!open.is_empty(), Relaxed);
    }

    /// Applies an event to each running profile.
    #[inline]
    pub fn note(&self, event: impl Fn(&mut ProfileData)) {
        if self.is_on() {
            self.tell(event);
        }
    }

    /// Returns the start time of a call, to pass to `end`. A call that fails never reaches `end`,
    /// so it is not recorded.
    #[inline]
    pub fn begin(&self) -> Option<Instant> {
        self.is_on().then(Instant::now)
    }

    #[inline]
    pub fn end(&self, start: Option<Instant>, call: HostCall) {
        if let Some(start) = start {
            self.tell(move |profile| profile.called(call, None, 0, start));
        }
    }

    #[inline]
    pub fn end_transfer(&self, start: Option<Instant>, call: HostCall, bytes: u64, site: Site) {
        if let Some(start) = start {
            self.tell(move |profile| profile.called(call, Some(site), bytes, start));
        }
    }

    #[cold]
    #[inline(never)]
    fn tell(&self, event: impl Fn(&mut ProfileData)) {
        self.open().iter().for_each(|profile| event(&mut profile.lock()));
    }

    fn open(&self) -> MutexGuard<'_, Vec<SharedData>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
