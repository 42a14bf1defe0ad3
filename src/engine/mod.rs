//! The engine: one open device with its scheduler, its pool and its pipelines.
//!
//! Each stream has an [`Engine`], and all of them point to one [`Shared`]. Its state is behind one
//! lock, which the layers above never see. No code of the user's runs under that lock, and waits for
//! the device release it, with four exceptions: defragmentation, the bind of a sparse buffer, a
//! short spin to free memory after a small read, and the drain of a device that is lost or closing.
//!
//! Nothing that `Shared` owns holds an engine, or the device would never close.

mod allocate;
pub mod arena;
mod arrival;
mod block_ptr;
mod block_ref;
mod bulk;
mod cache;
mod checked;
mod claims;
mod defragment;
mod download;
#[cfg(feature = "interop")]
mod foreign;
mod futures;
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
mod waiter;

use std::ops::Deref;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};

pub use block_ptr::{BlockPtr, Owner};
pub use block_ref::{BlockRef, OwnedBlockRef};
pub use bulk::Bulk;
pub use download::PendingDownload;
pub use host::HostUse;
use lock::Guard;
pub use recording::{RecordedWork, Recording, Temporary};
pub use replay::Replay;
pub use sink::{Scratch, Sink};
pub use transfer::Target;
pub use waiter::Wakeup;

use crate::memory::Pool;
use crate::profiler::Profiler;
use crate::stream::{Scheduler, Staging, StreamId};
use crate::types::QueueId;
use crate::types::error::Result;
use crate::types::info::DeviceKind;
use crate::types::settings::Settings;
use crate::types::stats::{Activity, Holder, MemoryStats};
use crate::vulkan::{Device, Queue, Timelines, process};

/// One stream's way to the device. Each buffer, texture and graph keeps the engine that made it, and
/// so the host's transfers and replays go to that stream.
pub struct Engine {
    shared: Arc<Shared>,
    stream: StreamId,
    /// The stream's compute queue.
    queue: QueueId,
    this: Weak<Engine>,
}

/// What all the streams of a device have in common.
pub struct Shared {
    state: Mutex<State>,
    /// Signals the end of a claim, of a staging reservation or of a mapping.
    changed: Condvar,
    pipelines: pipelines::Pipelines,
    /// Declared after `state`, so that the device is idle when it is dropped.
    checker: checked::Checker,
    timelines: Arc<Timelines>,
    waiter: waiter::Waiter,
    spin: bool,
    arrival: arrival::Arrival,
    copy_threads: usize,
    pub profiler: Arc<Profiler>,
    pub device: Arc<Device>,
}

struct State {
    scheduler: Scheduler,
    pool: Pool,
    staging: Staging,
    claims: claims::Claims,
    recordings: Vec<recording::Open>,
    arenas: arena::Arenas,
    cache: cache::Cache,
    /// Blocks that a move has left in host memory, because the driver failed halfway.
    spilled: Option<defragment::Spilled>,
    /// The host copies that are under way. Each ends by itself, and until then pins some memory.
    host_copies: usize,
    /// The threads that wait on `changed`.
    sleepers: usize,
}

impl Engine {
    /// The engine of a device's first stream.
    pub fn new(device: Arc<Device>, queues: Vec<Queue>, settings: &Settings) -> Result<Arc<Self>> {
        let timelines = Arc::new(Timelines::new(&device)?);
        let pipelines = pipelines::Pipelines::new(&device, settings.pipeline_cache.as_deref())?;
        let profiler = Arc::<Profiler>::default();
        let state = State {
            scheduler: Scheduler::new(&device, queues, timelines.clone(), profiler.clone()),
            pool: Pool::new(&device, timelines.clone(), profiler.clone(), settings),
            staging: Staging::default(),
            claims: claims::Claims::default(),
            recordings: Vec::new(),
            arenas: arena::Arenas::new(),
            cache: cache::Cache::default(),
            spilled: None,
            host_copies: 0,
            sleepers: 0,
        };
        // A software device needs the core that would spin.
        let spin = settings.quirks.reads_on_arrival
            || (settings.spin && device.abilities.info.kind != DeviceKind::Software);
        let reads_on_arrival =
            spin && device.abilities.copies_write_once && !settings.quirks.no_host_waits;
        Self::on(Arc::new(Shared {
            state: Mutex::new(state),
            changed: Condvar::new(),
            pipelines,
            checker: Default::default(),
            waiter: waiter::Waiter::new(&timelines),
            timelines,
            spin,
            arrival: arrival::Arrival::new(reads_on_arrival),
            copy_threads: settings.copy_threads,
            profiler,
            device,
        }))
    }

    /// The engine of a new stream on the same device.
    pub fn open_stream(&self) -> Result<Arc<Self>> {
        Self::on(self.shared.clone())
    }

    fn on(shared: Arc<Shared>) -> Result<Arc<Self>> {
        let mut state = shared.lock_checked()?;
        let stream = state.scheduler.open_stream();
        let queue = state.scheduler[stream].queue;
        drop(state);
        Ok(Arc::new_cyclic(|this| Self { shared, stream, queue, this: this.clone() }))
    }

    /// A counted reference to the engine, for an object that keeps the device open.
    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("the caller borrows from a counted reference")
    }

    /// Whether both are streams of one open device.
    #[inline]
    pub fn shares_device_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// Drops the engine. If nothing else keeps the device open, it closes and the waiter threads
    /// end. Otherwise this returns who keeps it open.
    pub fn close(self: Arc<Self>) -> Result<(), Vec<Holder>> {
        let shared = self.shared.clone();
        drop(self);
        let shared = Arc::try_unwrap(shared)
            .map_err(|shared| shared.report(|state| state.pool.holders(|_| true)))?;
        let threads = shared.waiter.take_threads();
        drop(shared);
        threads.into_iter().for_each(|thread| _ = thread.join());
        Ok(())
    }
}

impl Deref for Engine {
    type Target = Shared;
    #[inline]
    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // Nobody is left to flush this stream, and its memory is freed only once its work has run.
        _ = self.start_work();
        if let Some(mut state) = self.lock() {
            state.scheduler.close_stream(self.stream);
        }
    }
}

impl Shared {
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

    #[cfg(feature = "testing")]
    pub fn moves(&self) -> u64 {
        self.report(|state| state.pool.moves())
    }

    pub fn activity(&self) -> Activity {
        self.report(|state| state.scheduler.activity)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let state = self.state.get_mut().unwrap_or_else(PoisonError::into_inner);
        // Other code may share the device, and expect the work that it issued through us.
        if !self.device.is_lost() {
            _ = state.submit_all(state.scheduler.issued());
        }
        state.scheduler.abandon();
        self.waiter.stop();
    }
}
