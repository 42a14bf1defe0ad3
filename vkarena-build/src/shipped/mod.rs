//! Kernels that a crate keeps compiled beside their GLSL, so that it builds with no compiler.
//!
//! A file holds the compiler's output from before reflection and guarding. Those two run in every
//! build, so a fix to them also reaches the kernels that were stored before it.

mod format;
mod sources;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use format::Stored;
pub(crate) use sources::{Origin, Sources};

use crate::error::{Error, Result};
use crate::glsl;
use format::Unreadable;
use sources::Difference;

pub(crate) const EXTENSION: &str = "vka";

/// Whether a kernel's stored file is up to date. Each reason is a fragment of a sentence about the
/// shader.
pub(crate) enum Status {
    Fresh(Stored),
    /// A foreign include has changed. The stored kernel works as it did.
    Outdated(Stored, String),
    /// It must be compiled again. The old contents are given if they are readable.
    Stale(Option<Stored>, String),
}

/// Opens the file at `path`, and compares it with the present sources.
pub(crate) fn open(path: &Path, sources: &Sources, missing: &BTreeSet<String>) -> Result<Status> {
    let unusable = |why: &str| Ok(Status::Stale(None, format!("{} {why}", path.display())));
    if !path.exists() {
        return unusable("is missing");
    }
    let stored = match format::decode(&glsl::read(path)?) {
        Ok(stored) => stored,
        Err(Unreadable::Damaged) => return unusable("is damaged"),
        Err(Unreadable::Newer(version)) => {
            let ours = env!("CARGO_PKG_VERSION");
            return unusable(&format!(
                "has format {version}, which needs a later vkarena-build than {ours}; \
                 `cargo update vkarena vkarena-build` may be enough"
            ));
        }
    };
    Ok(match stored.sources.compare(sources, missing) {
        None => Status::Fresh(stored),
        Some(Difference::Foreign(reason)) => Status::Outdated(stored, reason),
        Some(Difference::Own(reason)) => Status::Stale(Some(stored), reason),
    })
}

/// Replaces the file at `path` in one step, since another build may be reading it.
pub(crate) fn save(path: &Path, stored: &Stored) -> Result<()> {
    let partial = path.with_extension(format!("{}.partial", std::process::id()));
    (fs::create_dir_all(path.with_file_name("")))
        .and_then(|()| fs::write(&partial, format::encode(stored)))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(|error| {
            _ = fs::remove_file(&partial);
            Error::io("write", path, error)
        })
}

/// The stored kernels in `folder` that are not among `used`.
pub(crate) fn unused(folder: &Path, used: &HashSet<PathBuf>) -> Vec<PathBuf> {
    let is_kernel = |path: &Path| {
        path.extension().is_some_and(|it| it == EXTENSION)
            && glsl::read(path).is_ok_and(|text| text.starts_with(format::MAGIC))
    };
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| !used.contains(path) && is_kernel(path)).collect()
}
