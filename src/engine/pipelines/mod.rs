//! The bounded cache of pipelines. A pipeline is built with no lock held.

mod matrices;
mod needs;
mod prepare;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::Engine;
use crate::profiler::HostCall;
use crate::types::error::{Error, Result};
use crate::types::lock;
use crate::types::log::{Level, log};
use crate::types::shader::Shader;
use crate::vulkan::{Device, Pipeline, PipelineCache, process};

const MAX_PIPELINES: usize = 512;

/// A shader's id, its constants, and the sizes in bytes of the bindings whose lengths are written
/// into its code.
type Key = (u64, SmallVec<[u64; 16]>, SmallVec<[(u32, u64); 4]>);

#[derive(Default)]
struct Cache {
    /// Each pipeline, and the value of `clock` at its last use.
    entries: BTreeMap<Key, (Arc<Pipeline>, u64)>,
    clock: u64,
    has_built: bool,
}

pub struct Pipelines {
    cache: Mutex<Cache>,
    file: Option<PipelineCache>,
}

impl Pipelines {
    pub fn new(device: &Arc<Device>, file: Option<&Path>) -> Result<Self> {
        let file = file.map(|path| PipelineCache::open(device, path)).transpose()?;
        Ok(Self { cache: Mutex::default(), file })
    }

    /// Empties the cache. A pipeline lives on while a batch or a graph uses it.
    pub fn clear(&self) {
        lock(&self.cache).entries.clear();
    }
}

impl Engine {
    /// `constants` has a value for each of the shader's constants, or is empty for their defaults.
    ///
    /// # Safety
    /// The shader's SPIR-V must be valid, and its other fields must describe it truly.
    #[inline]
    pub unsafe fn pipeline(&self, shader: &Shader, constants: &[u64]) -> Result<Arc<Pipeline>> {
        // SAFETY: the caller's promise.
        unsafe { self.pipeline_with_lengths(shader, constants, &[]) }
    }

    /// As `pipeline`, for a run with bindings too large for the driver's `length()`. `sizes` pairs
    /// those bindings with their sizes in bytes.
    ///
    /// # Safety
    /// As [`pipeline`](Self::pipeline).
    #[inline]
    pub unsafe fn pipeline_with_lengths(
        &self,
        shader: &Shader,
        constants: &[u64],
        sizes: &[(u32, u64)],
    ) -> Result<Arc<Pipeline>> {
        process::check()?;
        let key = (shader.id.get(), SmallVec::from_slice(constants), SmallVec::from_slice(sizes));
        let mut guard = lock(&self.pipelines.cache);
        let Cache { entries, clock, .. } = &mut *guard;
        if let Some((pipeline, last_use)) = entries.get_mut(&key) {
            *clock += 1;
            *last_use = *clock;
            return Ok(pipeline.clone());
        }
        drop(guard);
        // SAFETY: the caller's promise.
        unsafe { self.build_pipeline(shader, key) }
    }

    /// # Safety
    /// As [`pipeline`](Self::pipeline).
    #[cold]
    unsafe fn build_pipeline(&self, shader: &Shader, key: Key) -> Result<Arc<Pipeline>> {
        self.device.check()?;
        let start = self.profiler.begin();
        let desc = prepare::prepare(&self.device.abilities, shader, &key.1, &key.2)?;
        // SAFETY: the shader is valid by the promise of `Bind`, and its needs were just checked.
        let build = || unsafe { Pipeline::new(&self.device, &desc, self.pipelines.file.as_ref()) };
        let pipeline = Arc::new(self.with_reclaim(build).map_err(|error| match error {
            Error::Other { error } => Error::unsupported(format!(
                "{} could not compile kernel {} ({error}): try smaller local arrays, less shared \
                 memory or a smaller group",
                self.device.abilities.info.name, shader.name
            )),
            error => error,
        })?);
        self.device.check()?;
        self.profiler.end(start, HostCall::Build);
        log(Level::Debug, "vkarena", format_args!("built the pipeline of {}", shader.name));

        let mut cache = lock(&self.pipelines.cache);
        if !std::mem::replace(&mut cache.has_built, true) {
            // A driver's compiler registers exit hooks of its own at its first use.
            process::watch_exit();
        }
        if cache.entries.len() >= MAX_PIPELINES {
            let oldest = cache.entries.values().map(|&(_, last_use)| last_use).min();
            cache.entries.retain(|_, &mut (_, last_use)| Some(last_use) != oldest);
        }
        cache.clock += 1;
        let entry = (pipeline.clone(), cache.clock);
        cache.entries.insert(key, entry);
        Ok(pipeline)
    }
}
