//! The files of one set of kernels in `OUT_DIR`. Each is named by a hash of its inputs.
//!
//! Cargo reruns a build script when any shader changes. The unchanged shaders are then loaded from
//! this cache.

use std::collections::HashSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::error::{Error, Result};
use crate::glsl::Compiled;

pub(super) struct Cache {
    folder: PathBuf,
    /// The files that this build has asked for.
    used: Mutex<HashSet<String>>,
}

impl Cache {
    pub fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(|error| Error::io("create", &folder, error))?;
        Ok(Self { folder, used: Mutex::default() })
    }

    /// The modules that an earlier build compiled from this preprocessed text.
    pub fn load(&self, preprocessed: &str) -> Option<Compiled> {
        decode(&fs::read(self.compiled_path(preprocessed)).ok()?, preprocessed)
    }

    pub fn store(&self, compiled: &Compiled) -> Result<()> {
        write(&self.compiled_path(&compiled.preprocessed), &encode(compiled))
    }

    fn compiled_path(&self, preprocessed: &str) -> PathBuf {
        let key = hash(&(env!("CARGO_PKG_VERSION"), preprocessed));
        self.folder.join(self.keep(format!("{key:016x}.compiled")))
    }

    /// Saves a finished module in the target's byte order, and returns the name of its file.
    pub fn store_spirv(&self, words: &[u32], big: bool) -> Result<String> {
        let bytes = to_bytes(words, if big { u32::to_be_bytes } else { u32::to_le_bytes });
        let name = self.keep(format!("{:016x}.spv", hash(&bytes)));
        write(&self.folder.join(&name), &bytes)?;
        Ok(name)
    }

    /// Deletes the files that this build did not use. A failure is ignored, since it only wastes
    /// space.
    pub fn sweep(self) {
        let used = self.used.into_inner().unwrap_or_else(PoisonError::into_inner);
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if !used.contains(&*entry.file_name().to_string_lossy()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    fn keep(&self, name: String) -> String {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone());
        name
    }
}

/// Writes a file, unless it already has these contents.
pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    fs::write(path, bytes).map_err(|error| Error::io("write", path, error))
}

fn hash(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn to_bytes(words: &[u32], order: fn(u32) -> [u8; 4]) -> Vec<u8> {
    words.iter().map(|&word| order(word)).collect::<Vec<_>>().into_flattened()
}

/// A checksum, the lengths of the two modules, the modules, and the warnings.
fn encode(Compiled { declared, optimized, warnings, .. }: &Compiled) -> Vec<u8> {
    let lengths = [declared.len() as u32, optimized.len() as u32];
    let mut body = to_bytes(&[&lengths[..], declared, optimized].concat(), u32::to_le_bytes);
    body.extend(warnings.bytes());
    [&hash(&body[..]).to_le_bytes()[..], &body].concat()
}

/// Returns `None` for an incomplete file, such as one left by an interrupted build.
fn decode(bytes: &[u8], preprocessed: &str) -> Option<Compiled> {
    let (checksum, mut rest) = bytes.split_first_chunk()?;
    if u64::from_le_bytes(*checksum) != hash(rest) {
        return None;
    }
    let mut words = |count: u32| {
        let bytes = rest.split_off(..4 * count as usize)?;
        Some(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>())
    };
    let lengths = words(2)?;
    let (declared, optimized) = (words(lengths[0])?, words(lengths[1])?);
    let warnings = String::from_utf8_lossy(rest).into();
    Some(Compiled { preprocessed: preprocessed.into(), declared, optimized, warnings })
}
