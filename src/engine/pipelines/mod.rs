//! The bounded cache of pipelines. A pipeline is built with no lock held.

mod matrices;
mod needs;
mod prepare;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use super::Engine;
use crate::profiler::HostCall;
use crate::types::error::{Error, Result};
use crate::types::lock;
use crate::types::log::{Level, log};
use crate::types::shader::Shader;
use crate::vulkan::{Device, Pipeline, PipelineCache, process};

const MAX_PIPELINES: usize = 512;

/// A shader's id, and a hash of the rest of a [`Variant`].
type Key = (u64, u64);

/// A shader's constants, and the sizes in bytes of the bindings whose lengths are written into its
/// code.
type Variant<'a> = (&'a [u64], &'a [(u32, u64)]);

struct Entry {
    constants: Box<[u64]>,
    sizes: Box<[(u32, u64)]>,
    pipeline: Arc<Pipeline>,
    /// The value of the cache's `clock` at its last use.
    last_use: u64,
}

/// Two variants with one hash only take each other's place in the cache.
#[inline]
fn hash((constants, sizes): Variant<'_>) -> u64 {
    let sizes = sizes.iter().flat_map(|&(binding, bytes)| [binding.into(), bytes]);
    let words = constants.iter().copied().chain(sizes);
    words.fold(0, |hash, word| (hash.rotate_left(26) ^ !word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

#[derive(Default)]
struct Cache {
    entries: BTreeMap<Key, Entry>,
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
        let key = (shader.id.get(), hash((constants, sizes)));
        let mut guard = lock(&self.pipelines.cache);
        let Cache { entries, clock, .. } = &mut *guard;
        if let Some(entry) = entries.get_mut(&key)
            && entry.constants.iter().eq(constants)
            && entry.sizes.iter().eq(sizes)
        {
            *clock += 1;
            entry.last_use = *clock;
            return Ok(entry.pipeline.clone());
        }
        drop(guard);
        // SAFETY: the caller's promise.
        unsafe { self.build_pipeline(shader, key, (constants, sizes)) }
    }

    /// # Safety
    /// As [`pipeline`](Self::pipeline).
    #[cold]
    unsafe fn build_pipeline(
        &self,
        shader: &Shader,
        key: Key,
        (constants, sizes): Variant<'_>,
    ) -> Result<Arc<Pipeline>> {
        self.device.check()?;
        let start = self.profiler.begin();
        let desc = prepare::prepare(&self.device.abilities, shader, constants, sizes)?;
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
            let oldest = cache.entries.values().map(|entry| entry.last_use).min();
            cache.entries.retain(|_, entry| Some(entry.last_use) != oldest);
        }
        cache.clock += 1;
        let (constants, sizes) = (constants.into(), sizes.into());
        let entry = Entry { constants, sizes, pipeline: pipeline.clone(), last_use: cache.clock };
        cache.entries.insert(key, entry);
        Ok(pipeline)
    }
}
