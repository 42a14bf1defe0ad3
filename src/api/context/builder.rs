//! Opens a context.

use std::path::PathBuf;
use std::sync::Arc;

use super::Context;
use crate::engine::Engine;
use crate::profiler::profile_to_file;
use crate::types::error::Result;
use crate::types::info::DeviceInfo;
use crate::types::settings::{Choice, Settings};
use crate::vulkan::{self, Device, Queue};

/// The choices for a new context, from [`Context::builder`]. What is set here wins over the
/// environment variable that each method names.
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build`"]
pub struct ContextBuilder {
    pub(crate) settings: Settings,
}

impl ContextBuilder {
    pub(super) fn new() -> Self {
        Self { settings: Settings::from_environment() }
    }

    /// The best device with this in its name, in any letter case. `VKARENA_DEVICE`.
    pub fn device(mut self, name: &str) -> Self {
        self.settings.choice = Choice::Name(name.into());
        self
    }

    /// An index into [`devices`].
    pub fn device_index(mut self, index: usize) -> Self {
        self.settings.choice = Choice::Index(index);
        self
    }

    /// Dropped buffers and textures past this many bytes go back to the driver. Default 256 MiB.
    pub fn idle_limit(mut self, bytes: u64) -> Self {
        self.settings.idle_limit = bytes;
        self
    }

    /// A hard cap on [`MemoryStats::reserved`](crate::MemoryStats::reserved). A sixteenth of it,
    /// and at most 256 KiB, is kept back so that results can always be read.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.settings.memory_limit = Some(bytes);
        self
    }

    /// Khronos validation with synchronization checks; its findings become
    /// [`Error::Validation`](crate::Error::Validation). `VKARENA_VALIDATION=1`.
    pub fn validation(mut self, on: bool) -> Self {
        self.settings.validation = on;
        self
    }

    /// Checked mode, which finds faults in kernels. It needs no rebuild and no layer, and makes
    /// kernels slower. `VKARENA_CHECK=1`.
    ///
    /// - The first access past a buffer, an image, or a shared or local array becomes an
    ///   [`Error::BadAccess`](crate::Error::BadAccess) at the next wait or read.
    /// - New buffers and temporaries hold a pattern that is NaN as a float.
    pub fn check_access(mut self, on: bool) -> Self {
        self.settings.check_access = on;
        self
    }

    /// Shows what kernels print with `debugPrintfEXT`: through `log`, or on standard error if no
    /// logger takes it. It needs the validation layer, and is slow. `VKARENA_PRINTF=1`.
    pub fn shader_printf(mut self, on: bool) -> Self {
        self.settings.printf = on;
        self
    }

    /// Names objects and dispatches for RenderDoc and Nsight. By default they are named when
    /// Vulkan reports that a tool is attached. `VKARENA_DEBUG_NAMES=1`.
    pub fn debug_names(mut self, on: bool) -> Self {
        self.settings.debug_names = Some(on);
        self
    }

    /// Whether a wait spins for up to 150 µs before it sleeps. That shortens a round trip
    /// severalfold. Default on; a software device never spins.
    pub fn spin(mut self, on: bool) -> Self {
        self.settings.spin = on;
        self
    }

    /// The most threads that share a transfer of 8 MiB or more, the caller's included. With 0 or
    /// 1 a transfer starts none. Default 8.
    pub fn copy_threads(mut self, threads: usize) -> Self {
        self.settings.copy_threads = threads;
        self
    }

    /// Keeps compiled pipelines in this file, which is written when the device closes. A file
    /// that is stale or damaged is ignored and replaced; one that is no cache at all is left alone.
    pub fn pipeline_cache(mut self, file: impl Into<PathBuf>) -> Self {
        self.settings.pipeline_cache = Some(file.into());
        self
    }

    /// Opens the device.
    ///
    /// # Errors
    /// - [`NoDevice`](crate::Error::NoDevice) if there is no loader, no driver, or no device of
    ///   Vulkan 1.2 that matches.
    /// - [`Unsupported`](crate::Error::Unsupported) if validation is on and its layer is missing.
    /// - [`Other`](crate::Error::Other) if the file that `VKARENA_PROFILE` names cannot be written.
    #[track_caller]
    pub fn build(self) -> Result<Context> {
        let (device, queues) = vulkan::open(&self.settings)?;
        self.open(device, queues)
    }

    #[track_caller]
    pub(crate) fn open(&self, device: Arc<Device>, queues: Vec<Queue>) -> Result<Context> {
        let engine = Engine::new(device, queues, &self.settings)?;
        if let Some(path) = &self.settings.profile {
            profile_to_file(path, &engine.device, &engine.profiler, || engine.start_profile())?;
        }
        Ok(Context::of(engine))
    }
}

/// Every Vulkan device on this machine, in the order of
/// [`device_index`](ContextBuilder::device_index).
///
/// # Errors
/// [`NoDevice`](crate::Error::NoDevice) if there is no Vulkan loader or driver.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    vulkan::devices(&Settings { validation: false, printf: false, ..Settings::from_environment() })
}
