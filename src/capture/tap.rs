//! Where events enter the open captures. With none open, an event costs a load and a branch.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::{Call, Capture};
use crate::stats::Site;

/// A capture that both a tap and its reader can reach. No other lock is taken under its own.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Capture>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Capture> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Tap {
    on: AtomicBool,
    open: Mutex<Vec<Shared>>,
    /// Dropped with the device, after its last event.
    pub farewell: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Tap {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn attach(&self, capture: Capture) -> Shared {
        let (shared, mut open) = (Shared(Arc::new(Mutex::new(capture))), self.open());
        open.push(shared.clone());
        self.on.store(true, Relaxed);
        shared
    }

    pub fn detach(&self, capture: &Shared) {
        let mut open = self.open();
        open.retain(|other| !Arc::ptr_eq(&other.0, &capture.0));
        self.on.store(!open.is_empty(), Relaxed);
    }

    /// Tells each open capture.
    #[inline]
    pub fn note(&self, event: impl Fn(&mut Capture)) {
        if self.is_on() {
            self.tell(event);
        }
    }

    /// The start of a call, for `end`. A call that fails is never ended, and leaves no mark.
    #[inline]
    pub fn begin(&self) -> Option<Instant> {
        self.is_on().then(Instant::now)
    }

    #[inline]
    pub fn end(&self, start: Option<Instant>, call: Call) {
        if let Some(start) = start {
            self.tell(move |capture| capture.called(call, None, 0, start));
        }
    }

    #[inline]
    pub fn end_transfer(&self, start: Option<Instant>, call: Call, bytes: u64, site: Site) {
        if let Some(start) = start {
            self.tell(move |capture| capture.called(call, Some(site), bytes, start));
        }
    }

    #[cold]
    #[inline(never)]
    fn tell(&self, event: impl Fn(&mut Capture)) {
        self.open().iter().for_each(|capture| event(&mut capture.lock()));
    }

    fn open(&self) -> MutexGuard<'_, Vec<Shared>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
