//! What users call first: the context, its life, and its reports.

mod builder;
mod create;
mod streams;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use builder::{ContextBuilder, devices};

use crate::api::frame::{Arena, Frame};
use crate::api::graph::Graph;
use crate::api::kernel::{Arguments, Compiled};
use crate::api::profile::Profile;
use crate::engine::{Engine, OwnedBlockRef};
use crate::types::error::{Error, Result};
use crate::types::info::DeviceInfo;
use crate::types::stats::{Activity, Holder, MemoryStats, Table};

/// One open device and a stream of work on it. Clones share both, and [`stream`](Self::stream)
/// opens another stream on the same device.
///
/// Work appears to run in the order of the calls that issue it, from any thread. It starts no
/// later than the next [`flush`](Self::flush), [`wait`](Self::wait) or read. The device closes
/// when the last clone and the last handle made from it are gone.
pub struct Context {
    pub(crate) engine: Arc<Engine>,
    /// Its entry in the ledger, by which another clone's `shutdown` names it.
    _holder: Option<OwnedBlockRef>,
}

impl Context {
    /// Opens the best device, or the one whose name holds `VKARENA_DEVICE`.
    ///
    /// # Errors
    /// As [`ContextBuilder::build`].
    #[track_caller]
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Opens a context with other than the defaults.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::new()
    }

    #[track_caller]
    pub(crate) fn of(engine: Arc<Engine>) -> Self {
        Self {
            _holder: engine.register_holder(Location::caller()).ok().map(OwnedBlockRef::new),
            engine,
        }
    }

    /// The device that it has open, with its limits and features.
    pub fn device(&self) -> &DeviceInfo {
        &self.engine.device.abilities.info
    }

    /// Takes `bytes` now and never grows: its frames cannot lose memory to anyone else.
    ///
    /// # Errors
    /// [`OutOfMemory`](Error::OutOfMemory) if they do not fit, and
    /// [`TooLarge`](Error::TooLarge) if they are more than the device has.
    #[track_caller]
    pub fn arena(&self, bytes: u64) -> Result<Arena> {
        let (name, memory_bytes) = (&self.device().name, self.engine.device.usable_bytes());
        if bytes > memory_bytes {
            return Err(Error::too_large(format!(
                "an arena of {bytes} bytes is more than the {memory_bytes} that {name} has"
            )));
        }
        Arena::new(Self { engine: self.engine.clone(), _holder: None }, bytes, Location::caller())
    }

    /// A frame on a growing arena that the context lends. Any number may be open.
    ///
    /// The arena's memory stays reserved for the next frame, until [`trim`](Self::trim) or until
    /// something else needs it.
    #[inline]
    #[track_caller]
    pub fn frame(&self) -> Frame<'_> {
        Frame::growing(self, Location::caller())
    }

    /// Records what `work` issues, and runs none of it.
    ///
    /// The work may use buffers, textures and its own temporaries. Making a buffer or a texture
    /// inside it happens at once. Other work that this thread issues meanwhile is an error, and
    /// so is host access to anything that the recording has used.
    ///
    /// # Errors
    /// Whatever `work` returns, and [`OutOfMemory`](Error::OutOfMemory) if the temporaries do not
    /// fit.
    #[track_caller]
    pub fn record(&self, work: impl FnOnce(&Frame<'_>) -> Result<()>) -> Result<Graph> {
        Graph::record(self, work, Location::caller())
    }

    /// Builds a kernel's pipeline now, so that its first run does not pause for that. It is kept
    /// until [`trim`](Self::trim). Pass `Default::default()` for the shader's own constants.
    ///
    /// # Errors
    /// Those of [`Frame::run`] that do not depend on the arguments.
    pub fn prepare<K: Compiled>(&self, constants: K::Constants) -> Result<()> {
        let [mut given, mut defaults] = [Arguments::new(), Arguments::new()];
        K::__constants(&constants, &mut given);
        K::__constants(&K::Constants::default(), &mut defaults);
        // SAFETY: `Compiled` promises a valid shader.
        unsafe { self.engine.pipeline(K::__shader(), &given.constants) }?;
        if given.constants == defaults.constants {
            // A run that does not specialize finds its pipeline under no constants.
            // SAFETY: as above.
            unsafe { self.engine.pipeline(K::__shader(), &[]) }?;
        }
        Ok(())
    }

    /// Starts all the work issued on this stream.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn flush(&self) -> Result<()> {
        self.engine.flush().map(drop)
    }

    /// Returns when all the work issued on this stream is done. That includes the host's writes and
    /// downloads of the memory that was made on it.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn wait(&self) -> Result<()> {
        self.engine.wait_for_stream(None)?;
        self.engine.check_finished_accesses()
    }

    /// As [`wait`](Self::wait), for at most `timeout`. `false` if work is still running; that is
    /// no error.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        let done = self.engine.wait_for_stream(Instant::now().checked_add(timeout))?;
        if done { self.engine.check_finished_accesses().map(|()| true) } else { Ok(false) }
    }

    /// How much memory the device's streams hold together, and have held.
    pub fn memory(&self) -> MemoryStats {
        self.engine.memory()
    }

    /// Who holds memory now, by call site, largest first.
    pub fn holders(&self) -> Vec<Holder> {
        self.engine.holders()
    }

    /// How much work the device's streams have issued together.
    pub fn activity(&self) -> Activity {
        self.engine.activity()
    }

    /// Starts a profile of all that the device's streams do until [`Profile::finish`].
    /// It starts the work issued so far, which it leaves out. Any number may be open.
    ///
    /// # Errors
    /// Only those that any call can give.
    #[track_caller]
    pub fn profile(&self) -> Result<Profile> {
        Profile::start(&self.engine, Location::caller())
    }

    /// Waits for every stream, then hands every idle byte back to the driver, and empties the caches. Live buffers
    /// and textures are moved closer together, if that frees memory.
    ///
    /// # Errors
    /// Only those that any call can give.
    pub fn trim(&self) -> Result<()> {
        self.engine.trim()
    }

    /// Waits, then closes the device and the instance. Afterwards the process holds nothing on
    /// the GPU, and can open it again.
    ///
    /// # Errors
    /// [`StillInUse`](Error::StillInUse) if a handle, a clone or another stream is alive; they go on working, and
    /// the device closes when the last is dropped. If the wait fails, the device still closes.
    pub fn shutdown(self) -> Result<()> {
        let waited = self.wait();
        let Self { engine, _holder: holder } = self;
        drop(holder);
        let validation_errors = engine.device.instance.validation_errors.clone();
        if let Err(holders) = engine.close() {
            crate::vulkan::process::check()?;
            let message =
                format!("the context cannot shut down until these are dropped:{}", Table(&holders));
            return Err(Error::StillInUse { holders, message });
        }
        waited.and_then(|()| validation_errors.check())
    }
}

impl Clone for Context {
    #[track_caller]
    fn clone(&self) -> Self {
        Self::of(self.engine.clone())
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("device", &self.device().name).finish_non_exhaustive()
    }
}
