//! The engine: one open device with its stream, its pool and its pipelines.
//!
//! Its state is behind one lock, which the layers above never see. No code of the user's runs under
//! that lock, and waits for the device release it, with two exceptions: defragmentation, and the
//! drain of a device that is lost or closing.
//!
//! Nothing that the engine owns holds the engine, or the device would never close.

mod allocate;
pub mod arena;
mod block_ptr;
mod block_ref;
mod checked;
mod claims;
mod defragment;
#[cfg(feature = "interop")]
mod foreign;
mod host;
mod issue;
mod lock;
pub mod memcpy;
pub mod pipelines;
mod profiling;
mod reclaim;
mod recording;
mod replay;
mod sink;
mod transfer;
mod wait;

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

pub use block_ptr::{BlockPtr, Owner};
pub use block_ref::{BlockRef, OwnedBlockRef};
pub use host::HostUse;
use lock::Guard;
pub use recording::{RecordedWork, Recording, Temporary};
pub use replay::Replay;
pub use sink::{Scratch, Sink};
pub use transfer::Target;

use crate::memory::Pool;
use crate::profiler::Profiler;
use crate::stream::{Staging, Stream};
use crate::types::error::Result;
use crate::types::info::DeviceKind;
use crate::types::settings::Settings;
use crate::types::stats::{Activity, Holder, MemoryStats};
use crate::vulkan::{Device, Queue, Timeline, process};

pub struct Engine {
    state: Mutex<State>,
    /// Signals the end of a claim, of a staging reservation or of a mapping.
    changed: Condvar,
    pipelines: pipelines::Pipelines,
    /// Declared after `state`, so that the device is idle when it is dropped.
    checker: checked::Checker,
    timeline: Arc<Timeline>,
    spin: bool,
    copy_threads: usize,
    /// Kernels may print, and the layer keeps one buffer of text for each encoded dispatch.
    prints: bool,
    this: Weak<Engine>,
    pub profiler: Arc<Profiler>,
    pub device: Arc<Device>,
}

struct State {
    stream: Stream,
    pool: Pool,
    staging: Staging,
    claims: claims::Claims,
    recordings: Vec<recording::Open>,
    arenas: arena::Arenas,
    /// Blocks that a move has left in host memory, because the driver failed halfway.
    spilled: Option<defragment::Spilled>,
    /// The host copies that are under way. Each ends by itself, and until then pins some memory.
    host_copies: usize,
    /// The threads that wait on `changed`.
    sleepers: usize,
}

impl Engine {
    pub fn new(device: Arc<Device>, queue: Queue, settings: &Settings) -> Result<Arc<Self>> {
        let timeline = Arc::new(Timeline::new(&device)?);
        let pipelines = pipelines::Pipelines::new(&device, settings.pipeline_cache.as_deref())?;
        device.check()?;
        let profiler = Arc::<Profiler>::default();
        let state = State {
            stream: Stream::new(&device, queue, timeline.clone(), profiler.clone()),
            pool: Pool::new(&device, timeline.clone(), profiler.clone(), settings),
            staging: Staging::default(),
            claims: claims::Claims::default(),
            recordings: Vec::new(),
            arenas: arena::Arenas::new(),
            spilled: None,
            host_copies: 0,
            sleepers: 0,
        };
        Ok(Arc::new_cyclic(|this| Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            pipelines,
            checker: Default::default(),
            timeline,
            // A software device needs the core that would spin.
            spin: settings.spin && device.abilities.info.kind != DeviceKind::Software,
            copy_threads: settings.copy_threads,
            prints: settings.printf,
            this: this.clone(),
            profiler,
            device,
        }))
    }

    /// A counted reference to the engine, for an object that keeps the device open.
    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("the caller borrows from a counted reference")
    }

    /// Fails if the device is lost, or the process has forked.
    #[inline]
    pub fn check(&self) -> Result<()> {
        process::check()?;
        self.device.check()
    }

    pub fn memory(&self) -> MemoryStats {
        self.report(|state| state.pool.stats())
    }

    /// Who holds memory, largest first.
    pub fn holders(&self) -> Vec<Holder> {
        self.report(State::holders)
    }

    /// As `holders`, with the clones of the context too.
    pub fn all_holders(&self) -> Vec<Holder> {
        self.report(|state| state.pool.holders(|_| true))
    }

    #[cfg(feature = "testing")]
    pub fn moves(&self) -> u64 {
        self.report(|state| state.pool.moves())
    }

    pub fn activity(&self) -> Activity {
        self.report(|state| state.stream.activity)
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        // Other code may share the device, and expect the work that it issued through us.
        if !self.device.is_lost() {
            _ = state.submit();
        }
        state.stream.abandon();
    }
}
