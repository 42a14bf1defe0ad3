//! Plain data that every layer uses. Nothing here calls the driver.

pub mod area;
pub mod barrier;
mod command_number;
pub mod cuboid;
pub mod error;
pub mod format;
pub mod info;
pub mod log;
pub mod padded;
pub mod settings;
pub mod shader;
pub mod stats;
pub mod sync_point;
pub mod texture_desc;

pub use command_number::CommandNumber;
pub use sync_point::{QueueId, SyncPoint};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// The largest alignment that Vulkan lets a device require of a buffer binding. Using it on every
/// device means that a program needs the same amount of memory everywhere.
pub const ALIGNMENT: u64 = 256;

/// Locks a mutex even if it is poisoned. No code of the user's runs while the library holds a lock,
/// so a panic cannot have left the data half changed.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
