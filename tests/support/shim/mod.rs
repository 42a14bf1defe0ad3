//! A shim between the library and the Vulkan loader. It counts objects, makes calls fail, traces
//! what the driver is told, and makes the real device look like another.
//!
//! Each thread has a shim of its own, so tests run side by side. A context belongs to the shim of
//! the thread that opened it, whichever thread uses it later. The validation layer lies below the
//! shim, so it sees the real device; the shim checks the rules of the simulated one.

#[macro_use]
mod intercept;

mod census;
mod commands;
mod deferred;
mod device;
mod families;
mod faults;
mod memory;
mod queue;
mod shaders;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vkarena::ContextBuilder;

use super::Quirks;
#[allow(unused_imports, reason = "each test program uses a part")]
pub use {
    census::{Census, census},
    commands::{Trace, start_trace, take_trace},
    deferred::{held_dispatches, stall},
    device::{Chain, Device},
    faults::{Fault, failing, heal, inject},
    memory::{Heap, MemoryType, memory_by_type, set_heap},
    queue::{LossReport, lose_next_batch, set_dispatch_time},
};

#[derive(Default)]
struct Shim {
    /// Never locked during a call that may block.
    state: Mutex<State>,
    /// Simulated queues share one real queue, which only one thread at a time may use.
    real_queue: Mutex<()>,
}

#[derive(Default)]
struct State {
    device: Device,
    census: Census,
    faults: faults::Faults,
    memory: memory::Memory,
    commands: commands::Commands,
    queue: queue::Queue,
    deferred: deferred::Deferred,
    /// The real queue family behind all simulated ones.
    real_family: u32,
    calls: BTreeMap<&'static str, u64>,
    violations: Vec<String>,
}

thread_local!(static SHIM: Arc<Shim> = Arc::default());

impl Shim {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_state<T>(work: impl FnOnce(&mut State) -> T) -> T {
    SHIM.with(|shim| work(&mut shim.state()))
}

/// Puts the shim below a context.
pub fn install(builder: ContextBuilder, quirks: &mut Quirks) -> ContextBuilder {
    quirks.loader = Some(intercept::get_instance_proc_addr);
    // Simulated queues cost nothing to open.
    quirks.compute_queues.take_if(|_| with_state(|state| !state.device.queue_families.is_empty()));
    // Threads and spinning would make the order and number of calls depend on timing.
    builder.copy_threads(1).spin(false)
}

/// Makes the contexts that this thread opens through the shim see `device`. Call it while none
/// is open.
pub fn simulate(device: Device) {
    with_state(|state| state.device = device);
}

/// How often the library has called a function that the shim intercepts, such as `vkQueueSubmit`.
pub fn calls(name: &str) -> u64 {
    with_state(|state| state.calls.get(name).copied().unwrap_or(0))
}

/// Takes the list of the simulated device's rules that were broken. The harness fails a test that
/// leaves any, as it does for a validation message.
pub fn take_violations() -> Vec<String> {
    with_state(|state| std::mem::take(&mut state.violations))
}
