//! The choices that a context is opened with.

use std::path::PathBuf;

use crate::types::info::{Features, Limits};

/// Which device to open.
#[derive(Clone, Debug)]
pub(crate) enum Choice {
    Best,
    Name(String),
    Index(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub choice: Choice,
    pub idle_limit: u64,
    pub memory_limit: Option<u64>,
    pub validation: bool,
    pub printf: bool,
    pub check_access: bool,
    /// `None` names objects when a tool is attached.
    pub debug_names: Option<bool>,
    pub spin: bool,
    pub copy_threads: usize,
    pub pipeline_cache: Option<PathBuf>,
    /// The file to write a profile of the context's whole life to.
    pub profile: Option<PathBuf>,
    pub quirks: Quirks,
}

impl Settings {
    /// The defaults, overridden by environment variables.
    pub fn from_environment() -> Self {
        let on = |name| variable(name).map(|value| value != "0");
        Self {
            choice: variable("VKARENA_DEVICE").map_or(Choice::Best, Choice::Name),
            idle_limit: 256 << 20,
            memory_limit: None,
            validation: on("VKARENA_VALIDATION").unwrap_or(false),
            printf: on("VKARENA_PRINTF").unwrap_or(false),
            check_access: on("VKARENA_CHECK").unwrap_or(false),
            debug_names: on("VKARENA_DEBUG_NAMES"),
            spin: true,
            copy_threads: 8,
            pipeline_cache: None,
            profile: variable("VKARENA_PROFILE")
                .filter(|value| value != "0")
                .and_then(|_| std::env::var_os("VKARENA_PROFILE"))
                .map(PathBuf::from),
            quirks: Quirks::default(),
        }
    }
}

/// An environment variable that is set and not blank.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// Makes one device behave like others, or like a faulty library, for this repository's tests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// Bind through descriptor pools.
    pub no_push_descriptors: bool,
    /// Use the barriers of Vulkan 1.0.
    pub no_sync2: bool,
    /// Do without exact bounds checks and null descriptors.
    pub no_robustness2: bool,
    /// Ignore the driver's budget.
    pub no_budget: bool,
    /// Treat device memory as not mappable by the host.
    pub force_staging: bool,
    /// Whether push constants go into the descriptor set, whatever the driver.
    pub inline_push_constants: Option<bool>,
    /// Copy with a kernel from this many bytes on, whatever the driver.
    pub kernel_copy_bytes: Option<u64>,
    /// Spin, and end small reads when their bytes arrive, on any driver.
    pub reads_on_arrival: bool,
    /// Let the exit of the process wait for submitted work, on any driver.
    pub finish_before_exit: bool,
    /// Leave barriers out, to show that the tests notice.
    pub no_barriers: bool,
    /// Let the host read without waiting, to show that the tests notice.
    pub no_host_waits: bool,
    /// Leave out the waits between queues, to show that the tests notice.
    pub no_queue_waits: bool,
    /// Open at most this many compute queues, which is 1 or more.
    pub compute_queues: Option<u32>,
    /// Send copies of this many bytes to the transfer queues, in place of 1 MiB.
    pub large_copy_bytes: Option<u64>,
    /// Lowers the size of the driver's largest allocation, to a multiple of 64 KiB.
    pub allocation_bytes: Option<u64>,
    /// Lowers the number of valid bits in a timestamp. 0 simulates a queue without timestamps.
    pub timestamp_bits: Option<u32>,
    /// Distrust the driver's `length()` for bindings of at least this size, instead of 2 GiB.
    pub lengths_fail_from: Option<u64>,
    /// Lowers limits, or raises the alignment up to 256.
    pub limits: Option<fn(&mut Limits)>,
    /// Takes features away.
    pub features: Option<fn(&mut Features)>,
    /// Replaces the Vulkan loader.
    pub loader: Option<ash::vk::PFN_vkGetInstanceProcAddr>,
}
