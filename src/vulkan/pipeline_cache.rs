//! Compiled pipelines kept in a file. It is only a cache: a file that is stale, damaged or not
//! writable costs time and nothing else.
//!
//! Drivers trust the data, so it sits behind a header of ours: a magic line, the device's key,
//! and a checksum of the rest.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use super::{Device, Owned};
use crate::error::{Error, Result};

const MAGIC: &[u8] = b"vkarena pipeline cache 1\n";
const LARGEST: u64 = 1 << 30;

/// Its drop saves it.
pub struct PipelineCache {
    owned: Owned<vk::PipelineCache>,
    path: PathBuf,
    /// What the file held. `None` if it is some other file, which must not be replaced.
    loaded: Option<Vec<u8>>,
}

impl PipelineCache {
    pub fn open(device: &Arc<Device>, path: &Path) -> Result<Self> {
        let loaded = read(path);
        let file = loaded.as_deref().unwrap_or_default();
        let data = file
            .get(header(device, &[]).len()..)
            .filter(|data| file.starts_with(&header(device, data)));
        if data.is_none() && !file.is_empty() {
            log::info!(target: "vkarena", "ignoring the stale or damaged cache {}", path.display());
        }
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data.unwrap_or_default());
        // SAFETY: the header shows that this driver wrote the data, and that it is whole.
        let owned = device
            .create("a pipeline cache", |raw| unsafe { raw.create_pipeline_cache(&info, None) })?;
        Ok(Self { owned, path: path.into(), loaded })
    }

    pub fn raw(&self) -> vk::PipelineCache {
        self.owned.raw()
    }

    fn save(&self) -> Result<()> {
        static SAVES: AtomicU64 = AtomicU64::new(0);
        let Some(loaded) = &self.loaded else {
            return Err(Error::other("something other than a cache is there"));
        };
        let device = self.owned.device();
        // SAFETY: the cache is alive.
        let data = device
            .call("the pipeline cache", |raw| unsafe { raw.get_pipeline_cache_data(self.raw()) })?;
        let file = [header(device, &data), data].concat();
        if file == *loaded {
            return Ok(());
        }
        // Renamed into place, so that no other process sees half a file.
        let mut draft = self.path.clone().into_os_string();
        draft.push(format!(".{}-{}.tmp", std::process::id(), SAVES.fetch_add(1, Relaxed)));
        let folder = self.path.parent().map_or(Ok(()), std::fs::create_dir_all);
        let written = folder.and_then(|()| std::fs::write(&draft, file));
        written.and_then(|()| std::fs::rename(&draft, &self.path)).map_err(|error| {
            _ = std::fs::remove_file(&draft);
            Error::other(error)
        })
    }
}

/// The bytes of a cache file; none if there is no file, and `None` if it is no regular one.
fn read(path: &Path) -> Option<Vec<u8>> {
    match std::fs::metadata(path) {
        Err(_) => Some(Vec::new()),
        Ok(found) if found.is_file() && found.len() <= LARGEST => std::fs::read(path).ok(),
        Ok(_) => None,
    }
}

fn header(device: &Device, data: &[u8]) -> Vec<u8> {
    // FNV-1a.
    let sum = data.iter().fold(0xcbf2_9ce4_8422_2325_u64, |sum, &byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    let sizes = [size_of::<usize>() as u64, data.len() as u64, sum].map(u64::to_le_bytes);
    [MAGIC, &device.abilities.cache_key, sizes.as_flattened()].concat()
}

impl Drop for PipelineCache {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            log::warn!(target: "vkarena", "the cache {} was not saved: {error}", self.path.display());
        }
    }
}
