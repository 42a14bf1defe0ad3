//! Compiled pipelines, kept in a file. A file that is stale, damaged or not writable only makes
//! pipeline builds slower.
//!
//! Drivers do not validate cache data, so the file starts with our own header: a magic line, the
//! device's key, and a checksum of the rest.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use super::{Device, Owned};
use crate::types::error::{Error, Result};
use crate::types::log::{Level, log};

const MAGIC: &[u8] = b"vkarena pipeline cache 1\n";
const LARGEST: u64 = 1 << 30;

/// A pipeline cache that is saved when it is dropped.
pub struct PipelineCache {
    owned: Owned<vk::PipelineCache>,
    path: PathBuf,
}

impl PipelineCache {
    pub fn open(device: &Arc<Device>, path: &Path) -> Result<Self> {
        // Resolve the path now: the program may change directory before the save, and saving must
        // not replace a symbolic link with a file.
        let path =
            path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.into());
        let file = read(&path).unwrap_or_default();
        let data = file
            .get(header(device, &[]).len()..)
            .filter(|data| file.starts_with(&header(device, data)));
        if data.is_none() && !file.is_empty() {
            log(
                Level::Info,
                "vkarena",
                format_args!("ignoring the stale or damaged cache {}", path.display()),
            );
        }
        let info = vk::PipelineCacheCreateInfo::default().initial_data(data.unwrap_or_default());
        // SAFETY: the header shows that this driver wrote the data, and that it is intact.
        let owned = device
            .create("a pipeline cache", |raw| unsafe { raw.create_pipeline_cache(&info, None) })?;
        Ok(Self { owned, path })
    }

    pub fn raw(&self) -> vk::PipelineCache {
        self.owned.raw()
    }

    fn save(&self) -> Result<()> {
        static SAVES: AtomicU64 = AtomicU64::new(0);
        // Check the file again, since it may have been replaced since it was opened.
        let present = read(&self.path).map_err(Error::other)?;
        let device = self.owned.device();
        // SAFETY: the cache is alive.
        let data = device
            .call("the pipeline cache", |raw| unsafe { raw.get_pipeline_cache_data(self.raw()) })?;
        let file = [header(device, &data), data].concat();
        if file == present {
            return Ok(());
        }
        if self.path.metadata().is_ok_and(|found| found.permissions().readonly()) {
            return Err(Error::other("it is read-only"));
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

/// Reads a cache file, or returns no bytes if there is no file. Fails if the path holds something
/// else, which must not be overwritten.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(bytes),
        Err(error) => return Err(error),
        Ok(found) if found.is_file() && found.len() <= LARGEST => {
            let mut file = File::open(path)?;
            (&mut file).take(256).read_to_end(&mut bytes)?;
            if is_ours(&bytes) {
                return file.read_to_end(&mut bytes).map(|_| bytes);
            }
        }
        Ok(_) => {}
    }
    Err(io::Error::other("something other than a cache is there; name another file"))
}

/// Whether a file that starts with these bytes is one of our caches, even a truncated or damaged
/// one or one of another version. Every header contains zero bytes, which tells it from a text file
/// that happens to start like the magic line.
fn is_ours(start: &[u8]) -> bool {
    let alike = start.iter().zip(MAGIC).filter(|(found, magic)| found == magic).count();
    alike == start.len().min(MAGIC.len()) || (3 * alike >= 2 * MAGIC.len() && start.contains(&0))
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
            log(
                Level::Warn,
                "vkarena",
                format_args!("the cache {} was not saved: {error}", self.path.display()),
            );
        }
    }
}
