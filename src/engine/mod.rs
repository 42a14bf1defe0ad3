//! One open device with its stream, its pool and its pipelines, behind one lock.
//!
//! The lock is never held during a wait, nor while a user's code runs. Nothing that the engine
//! owns holds the engine, or the device would never close.

mod allocate;
pub mod arena;
mod block_ptr;
mod block_ref;
pub mod claims;
mod host;
mod issue;
pub mod memcpy;
pub mod pipelines;
mod profiling;
mod recording;
mod sink;
mod transfer;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

pub use arena::ArenaMemory;
pub use block_ptr::{BlockPtr, Owner};
pub use block_ref::{BlockRef, OwnedBlockRef};
pub use host::StagingGuard;
pub use issue::Replay;
pub use recording::{RecordedWork, Recording, Temporary};
pub use sink::{Scratch, Sink};
pub use transfer::Target;

use crate::engine::claims::Claims;
use crate::memory::Pool;
use crate::profiler::{HostCall, Profiler};
use crate::stream::{Progress, Staging, Stream};
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::types::info::DeviceKind;
use crate::types::lock;
use crate::types::settings::Settings;
use crate::vulkan::{Device, Queue, Timeline, process};

pub struct Engine {
    state: Mutex<State>,
    /// Signals the end of a claim or a lease.
    changed: Condvar,
    pipelines: pipelines::Pipelines,
    timeline: Arc<Timeline>,
    spin: bool,
    copy_threads: usize,
    /// Kernels may print, and the layer keeps one buffer of text for each encoded dispatch.
    prints: bool,
    this: Weak<Engine>,
    pub profiler: Arc<Profiler>,
    pub device: Arc<Device>,
}

pub struct State {
    pub stream: Stream,
    pub pool: Pool,
    staging: Staging,
    claims: Claims,
    recordings: Vec<recording::Open>,
    /// The growing arenas that no frame has on loan.
    #[allow(clippy::vec_box, reason = "frames take and return them by pointer")]
    stores: Vec<Box<ArenaMemory>>,
    /// The threads that wait on `changed`.
    sleepers: usize,
}

pub type Guard<'a> = MutexGuard<'a, State>;

impl Engine {
    pub fn new(device: Arc<Device>, queue: Queue, settings: &Settings) -> Result<Arc<Self>> {
        let timeline = Arc::new(Timeline::new(&device)?);
        let pipelines = pipelines::Pipelines::new(&device, settings.pipeline_cache.as_deref())?;
        device.check()?;
        let profiler = Arc::<Profiler>::default();
        let state = State {
            stream: Stream::new(&device, queue, timeline.clone(), profiler.clone()),
            pool: Pool::new(
                &device,
                profiler.clone(),
                settings.memory_limit.unwrap_or(u64::MAX),
                settings.idle_limit,
            ),
            staging: Staging::default(),
            claims: Claims::default(),
            recordings: Vec::new(),
            stores: Vec::with_capacity(arena::MOST_IDLE),
            sleepers: 0,
        };
        Ok(Arc::new_cyclic(|this| Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            pipelines,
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

    /// A share of the engine, for a handle that keeps it open.
    pub fn share(&self) -> Arc<Self> {
        self.this.upgrade().expect("a caller borrows from a share of the engine")
    }

    /// Locks, unless this is a forked child. For drops and reports, which work on a lost device.
    #[inline]
    pub fn lock(&self) -> Option<Guard<'_>> {
        process::check().ok().map(|()| lock(&self.state))
    }

    /// Fails if the device is out of reach.
    #[inline]
    pub fn check(&self) -> Result<()> {
        process::check()?;
        self.device.check()
    }

    /// Locks for a call that needs the device.
    #[inline]
    fn lock_checked(&self) -> Result<Guard<'_>> {
        self.check().map(|()| lock(&self.state))
    }

    /// As `lock_checked`, and frees what has fallen due.
    #[inline]
    pub fn enter(&self) -> Result<Guard<'_>> {
        let mut state = self.lock_checked()?;
        self.reap(&mut state);
        Ok(state)
    }

    /// Looks at the state as of now. A forked child sees nothing.
    pub fn report<T: Default>(&self, look: impl FnOnce(&State) -> T) -> T {
        self.lock().map_or_else(T::default, |mut state| {
            self.reap(&mut state);
            look(&state)
        })
    }

    /// Gives the lock up until a claim or a lease ends.
    fn sleep<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        state.sleepers += 1;
        let mut state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        state
    }

    fn wake(&self, state: &State) {
        if state.sleepers > 0 {
            self.changed.notify_all();
        }
    }

    /// Submits all that is issued, and returns the number of the last command.
    pub fn flush(&self) -> Result<CommandNumber> {
        let mut state = self.enter()?;
        state.submit()?;
        self.device.check()?;
        Ok(state.stream.issued())
    }

    /// Whether a command has ended. It submits nothing.
    pub fn is_done(&self, command: CommandNumber) -> Result<bool> {
        Ok(command <= self.timeline.seen() || command <= self.timeline.poll()?)
    }

    /// Submits all that is issued, and tells whether a command has ended, for a user who polls.
    pub fn poll(&self, command: CommandNumber) -> Result<bool> {
        self.flush()?;
        let done = self.is_done(command)?;
        let stream = &mut self.lock_checked()?.stream;
        let end = stream.end_of_batch_with(command);
        stream.time_batches(end, if done { Progress::Ended } else { Progress::Running });
        Ok(done)
    }

    /// Waits for a command to end. `false` if the deadline came first.
    pub fn wait_until(&self, command: CommandNumber, deadline: Option<Instant>) -> Result<bool> {
        if command > self.timeline.seen() {
            let mut state = self.lock_checked()?;
            if command > state.stream.submitted() {
                state.submit()?;
            }
            let end = state.stream.end_of_batch_with(command);
            drop(state);
            let (start, profiled) = (Instant::now(), self.profiler.is_on());
            let done = self.timeline.wait(end, self.spin, deadline)?;
            let progress = Progress::after_wait(done, start.elapsed());
            self.profiler.end(profiled.then_some(start), HostCall::Wait);
            let stream = &mut lock(&self.state).stream;
            stream.time_batches(end, progress);
            if profiled {
                // A profile that is written at exit can ask the driver nothing, so it asks now.
                stream.timer.retire(self.timeline.seen());
            }
            if !done {
                return Ok(false);
            }
        }
        if !self.timeline.is_confirmed(command) {
            self.lock_checked()?.stream.queue.confirm(&self.timeline)?;
        }
        self.device.check().map(|()| true)
    }

    pub fn wait_for(&self, command: CommandNumber) -> Result<()> {
        self.wait_until(command, None).map(drop)
    }

    /// Waits for all that is issued, and frees what that lets go.
    pub fn wait_all(&self, deadline: Option<Instant>) -> Result<bool> {
        let done = self.wait_until(self.flush()?, deadline)?;
        self.enter().map(|_| done)
    }

    /// Waits, then hands every idle byte back and empties the caches.
    pub fn trim(&self) -> Result<()> {
        process::check()?;
        let given_up = self.give_up_idle(0).map(drop);
        self.pipelines.clear();
        self.report(|_| ());
        given_up
    }
}

impl State {
    pub fn submit(&mut self) -> Result<()> {
        self.stream.submit(&mut self.pool.blocks).or_else(|error| self.submit_again(error))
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
