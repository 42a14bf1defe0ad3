//! What Cargo tells a build script, and what the script tells Cargo.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use crate::error::{Result, bail};
use crate::shipped::Origin;

/// The environment variables of the build script.
pub(super) struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn new(overrides: &[(OsString, OsString)]) -> Self {
        Self(std::env::vars_os().chain(overrides.iter().cloned()).collect())
    }

    /// `None` if it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        let same = |key: &OsStr| key == name || (cfg!(windows) && key.eq_ignore_ascii_case(name));
        let (_, value) = self.0.iter().find(|(key, _)| same(key))?;
        Some(value.as_os_str()).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> &str {
        self.get(name).and_then(OsStr::to_str).unwrap_or_default()
    }

    pub fn out_dir(&self) -> Result<&Path> {
        match self.get("OUT_DIR") {
            Some(folder) => Ok(Path::new(folder)),
            None => bail!("OUT_DIR is not set; call vkarena_build from a build script"),
        }
    }

    pub fn package_name(&self) -> &str {
        self.text("CARGO_PKG_NAME")
    }

    pub fn package_root(&self) -> &Path {
        self.get("CARGO_MANIFEST_DIR").map_or(Path::new("."), Path::new)
    }

    /// Whether Cargo fetched this package from a registry or from git, or it is vendored. Such a
    /// copy is never written to.
    pub fn is_downloaded(&self) -> bool {
        let root = self.package_root();
        root.join(".cargo-checksum.json").exists()
            || root.ancestors().any(|folder| folder.join(".cargo-ok").exists())
    }

    /// Classifies the file at `path` by who can change it.
    pub fn origin(&self, path: &Path) -> Origin {
        let root = self.package_root();
        if self.out_dir().is_ok_and(|out| path.starts_with(out)) {
            return Origin::Package;
        }
        let path = root.join(path);
        match path.strip_prefix(root) {
            Ok(relative) if !leaves_its_folder(relative) => Origin::Package,
            // The neighbours of a downloaded package are other packages, not its author's files.
            Ok(_) if !self.is_downloaded() => Origin::Nearby,
            _ => Origin::Foreign,
        }
    }

    /// The values of one key of `cargo::metadata`, from all direct dependencies.
    pub fn metadata(&self, key: &str) -> impl Iterator<Item = &str> {
        let suffix = format!("_{}", key.to_uppercase());
        self.0.iter().filter_map(move |(name, value)| {
            name.to_str()?.strip_prefix("DEP_")?.strip_suffix(&suffix)?;
            value.to_str()
        })
    }

    /// The `glslc` that the user named, or else the first on `PATH` or in the Vulkan SDK.
    pub fn glslc(&self) -> Option<PathBuf> {
        let on_path = std::env::split_paths(self.get("PATH").unwrap_or_default());
        let in_sdk = self.get("VULKAN_SDK").map(|sdk| Path::new(sdk).join("bin"));
        let file = format!("glslc{}", std::env::consts::EXE_SUFFIX);
        let mut candidates = on_path.chain(in_sdk).map(|folder| folder.join(&file));
        self.get("VKARENA_GLSLC").map(PathBuf::from).or_else(|| candidates.find(|it| it.is_file()))
    }
}

fn leaves_its_folder(relative: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::ParentDir => depth.checked_sub(1),
        Component::Normal(_) => Some(depth + 1),
        _ => Some(depth),
    };
    relative.components().try_fold(0, step).is_none()
}

/// Prints one instruction for Cargo.
pub(super) fn tell(key: &str, value: &str) {
    // A line break in `value` would start an instruction of its own.
    println!("cargo:{key}={}", value.replace(['\n', '\r'], " "));
}
