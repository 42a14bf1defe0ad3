//! For this repository's tests. Not part of the API.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

thread_local! {
    static FUSES: Cell<bool> = const { Cell::new(true) };
    static ASSUMES_NVIDIA: Cell<bool> = const { Cell::new(false) };
    static OVERRUNS: Cell<bool> = const { Cell::new(false) };
}

static INSPECTOR: OnceLock<fn(&[u8])> = OnceLock::new();

/// Switches fusion on or off for this thread.
pub fn set_fusion(on: bool) {
    FUSES.set(on);
}

/// Gives this thread the code for NVIDIA's GPUs, on any device.
pub fn assume_nvidia(on: bool) {
    ASSUMES_NVIDIA.set(on);
}

/// Makes this thread bind only the first half of each input, so that its kernels read past the end.
pub fn set_overruns(on: bool) {
    OVERRUNS.set(on);
}

/// Shows `inspector` each module that is generated from now on. Only the first call counts.
pub fn set_inspector(inspector: fn(&[u8])) {
    INSPECTOR.get_or_init(|| inspector);
}

pub(crate) fn to_bind(bytes: Range<usize>) -> Range<usize> {
    if OVERRUNS.get() { bytes.start..bytes.end / 2 } else { bytes }
}

pub(crate) fn assumes_nvidia() -> bool {
    ASSUMES_NVIDIA.get()
}

pub(crate) fn fuses() -> bool {
    FUSES.get()
}

pub(crate) fn inspect(module: &[u8]) {
    INSPECTOR.get().inspect(|inspector| inspector(module));
}
