//! Ends a small read as soon as its bytes are in host memory. NVIDIA's driver signals the timeline
//! about 5 µs after that, which is a fifth of a round trip.
//!
//! The host fills the destination with a marker before it issues the copy. The copy writes each byte
//! once, so a byte that is no longer the marker has its final value. If the data has a byte that
//! equals the marker, the read waits for the timeline like any other. Everything else, such as the
//! reuse of the destination, always goes by the timeline.

use std::sync::atomic::{AtomicU8, Ordering};

use super::Engine;
use super::host::StagingGuard;
use crate::types::SyncPoint;
use crate::types::error::Result;

/// Small integers and round floats rarely have this byte.
const MARKER: u8 = 0xa7;
/// In longer reads, some byte too often equals the marker.
const MOST_BYTES: usize = 64;

/// The destination of a small copy, filled with the marker.
pub(super) struct Marked<'a>(&'a [AtomicU8]);

impl Engine {
    /// Makes every later read wait for its whole batch. Other code that has commands in our batches
    /// may take a read as proof that those have ended, and destroy what they use.
    #[cfg(feature = "interop")]
    pub fn read_by_the_timeline(&self) {
        self.reads_on_arrival.store(false, Ordering::Relaxed);
    }

    /// Marks the destination of a read, if this read may end on arrival.
    ///
    /// # Safety
    /// No command may have been issued on `staged` yet, and each byte may be copied to once.
    #[inline]
    pub(super) unsafe fn mark<'a>(&self, staged: &'a StagingGuard<'_>) -> Option<Marked<'a>> {
        // Printed text and a profile's times are collected only once the timeline has moved.
        let suits = self.reads_on_arrival.load(Ordering::Relaxed)
            && !self.device.abilities.prints
            && !self.profiler.is_on();
        let pointer = staged.coherent_pointer().filter(|_| suits && staged.len() <= MOST_BYTES)?;
        // SAFETY: the range is this thread's alone while `staged` lives, and atomics allow the
        // device to write it meanwhile.
        let bytes = unsafe { std::slice::from_raw_parts(pointer.cast::<AtomicU8>(), staged.len()) };
        bytes.iter().for_each(|byte| byte.store(MARKER, Ordering::Relaxed));
        Some(Marked(bytes))
    }

    /// Waits for the copy that ends at `due`, and gives its bytes.
    #[inline]
    pub(super) fn read_on_arrival(
        &self,
        Marked(bytes): Marked<'_>,
        due: SyncPoint,
        into: &mut [u8],
    ) -> Result<()> {
        let load = |byte: &AtomicU8| byte.load(Ordering::Acquire);
        self.wait_until(due, None, || bytes.iter().all(|byte| load(byte) != MARKER))?;
        into.iter_mut().zip(bytes).for_each(|(to, byte)| *to = load(byte));
        Ok(())
    }
}
