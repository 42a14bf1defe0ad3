//! The engine's one lock.

use std::ops::{Deref, DerefMut};
use std::sync::{MutexGuard, PoisonError};

use super::{Shared, State};
use crate::types::error::Result;
use crate::types::lock;
use crate::types::log::Deferral;
use crate::vulkan::process;

/// The locked state. What is logged meanwhile reaches the logger once it is unlocked.
pub(super) struct Guard<'a> {
    state: MutexGuard<'a, State>,
    // After `state`, so that it is dropped once the lock is released.
    deferral: Deferral,
}

impl Deref for Guard<'_> {
    type Target = State;
    #[inline]
    fn deref(&self) -> &State {
        &self.state
    }
}

impl DerefMut for Guard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

impl Shared {
    /// Locks, unless this is a forked child. For drops and reports, which work on a lost device.
    #[inline]
    pub(super) fn lock(&self) -> Option<Guard<'_>> {
        process::check()
            .ok()
            .map(|()| Guard { state: lock(&self.state), deferral: Deferral::new() })
    }

    /// Locks for a call that needs the device.
    #[inline]
    pub(super) fn lock_checked(&self) -> Result<Guard<'_>> {
        self.check().map(|()| Guard { state: lock(&self.state), deferral: Deferral::new() })
    }

    /// As `lock_checked`, and frees the memory that was only waiting for the device.
    #[inline]
    pub(super) fn enter(&self) -> Result<Guard<'_>> {
        let mut state = self.lock_checked()?;
        self.collect(&mut state);
        Ok(state)
    }

    /// Reads the state, even if the device is lost. A forked child gets the default.
    pub(super) fn report<T: Default>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.lock().map_or_else(T::default, |mut state| {
            self.collect(&mut state);
            read(&state)
        })
    }

    /// Releases the lock until another thread calls `wake`.
    pub(super) fn sleep<'a>(&'a self, guard: Guard<'a>) -> Guard<'a> {
        let Guard { mut state, deferral } = guard;
        state.sleepers += 1;
        let mut state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        Guard { state, deferral }
    }

    #[inline]
    pub(super) fn wake(&self, state: &State) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }
}
