//! Ends a small read as soon as its bytes are in host memory. NVIDIA's driver signals the timeline
//! about 5 µs after that, and such a read can often do without the signal altogether.
//!
//! The host fills the destination with a marker before it issues the copy. The copy writes each byte
//! once, so a byte that is no longer the marker has its final value. If the data has a byte that
//! equals the marker, the read waits for the timeline like any other.
//!
//! The next such read may use the same destination, so that the turns of a loop are alike. Everything
//! else always goes by the timeline.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::time::{Duration, Instant};

use super::Engine;
use super::host::StagingGuard;
use crate::types::SyncPoint;
use crate::types::error::Result;
use crate::vulkan::SPIN;

/// Small integers and round floats rarely have these bytes.
const MARKERS: [u8; 2] = [0xa7, 0xad];
/// In longer reads, some byte too often equals the marker.
const MOST_BYTES: usize = 64;
/// The bytes of one copy arrive within this time of each other.
const SCATTER: Duration = Duration::from_micros(1);

pub(super) struct Arrival {
    is_on: AtomicBool,
    /// It changes whenever a read's data holds it, so that a constant is not slow each time.
    uses_second_marker: AtomicBool,
}

impl Arrival {
    pub fn new(is_on: bool) -> Self {
        Self { is_on: is_on.into(), uses_second_marker: false.into() }
    }
}

/// The destination of a small copy, filled with a marker.
pub(super) struct Marked<'a> {
    bytes: &'a [AtomicU8],
    marker: u8,
}

impl Marked<'_> {
    /// Spins until every byte has arrived, and returns true. It gives up at `stop`, or as soon as
    /// the data seems to hold the marker.
    fn spin(&self, mut stop: Instant) -> bool {
        let is_missing = |byte: &&AtomicU8| byte.load(Ordering::Acquire) == self.marker;
        loop {
            let (now, missing) = (Instant::now(), self.bytes.iter().filter(is_missing).count());
            if missing == 0 || now >= stop {
                return missing == 0;
            }
            if missing < self.bytes.len() {
                stop = stop.min(now + SCATTER);
            }
            std::hint::spin_loop();
        }
    }
}

impl Engine {
    /// Makes every later read wait for its whole batch. Other code that has commands in our batches
    /// may take a read as proof that those have ended, and destroy what they use.
    #[cfg(feature = "interop")]
    pub fn read_by_the_timeline(&self) {
        self.arrival.is_on.store(false, Ordering::Relaxed);
    }

    /// Whether a read of that many bytes may end on arrival.
    #[inline]
    pub(super) fn may_end_on_arrival(&self, bytes: usize) -> bool {
        // Printed text and a profile's times are collected only once the timeline has moved.
        bytes <= MOST_BYTES
            && self.arrival.is_on.load(Ordering::Relaxed)
            && !self.device.abilities.prints
            && !self.profiler.is_on()
    }

    /// Marks the destination of a read that may end on arrival. `None` if its memory does not suit.
    ///
    /// # Safety
    /// No command may have been issued on this reservation yet, and each byte may be copied to once.
    #[inline]
    pub(super) unsafe fn mark<'a>(&self, staged: &'a StagingGuard<'_>) -> Option<Marked<'a>> {
        let pointer = staged.coherent_pointer()?.cast::<AtomicU8>();
        // SAFETY: the range is this thread's alone while `staged` lives, and atomics allow the
        // device to write it meanwhile.
        let bytes = unsafe { std::slice::from_raw_parts(pointer, staged.len()) };
        let marker = MARKERS[usize::from(self.arrival.uses_second_marker.load(Ordering::Relaxed))];
        bytes.iter().for_each(|byte| byte.store(marker, Ordering::Relaxed));
        Some(Marked { bytes, marker })
    }

    /// Waits for the copy that ends at `due`, and gives its bytes.
    #[inline]
    pub(super) fn read_on_arrival(
        &self,
        marked: Marked<'_>,
        due: SyncPoint,
        into: &mut [u8],
    ) -> Result<()> {
        let spin_end = Instant::now() + SPIN;
        let is_over = marked.spin(spin_end) && {
            let scheduler = &mut self.lock_checked()?.scheduler;
            due.commands().all(|(queue, command)| scheduler[queue].end_on_arrival(command))
        };
        if !is_over {
            self.wait_until(due, spin_end, None)?;
        }
        into.iter_mut().zip(marked.bytes).for_each(|(to, byte)| *to = byte.load(Ordering::Acquire));
        if into.contains(&marked.marker) {
            self.arrival.uses_second_marker.store(marked.marker == MARKERS[0], Ordering::Relaxed);
        }
        Ok(())
    }
}
