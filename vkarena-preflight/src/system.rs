//! The facts about the machine that the checks use. Tests fill them in to simulate other machines.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The machine that a build script runs on.
#[derive(Clone, Debug)]
pub struct System {
    /// Its environment variables, Cargo's among them.
    pub variables: HashMap<OsString, OsString>,
    /// The folder that holds `etc` and `usr`.
    pub root: PathBuf,
    /// The operating system, as `std::env::consts::OS` names it.
    pub os: &'static str,
}

impl System {
    /// Describes this machine, with the target of the package whose build script is running.
    pub fn of_build_script() -> Self {
        // Windows ignores the case of variable names, and spells `PATH` as `Path`.
        let name = |name: OsString| if cfg!(windows) { name.to_ascii_uppercase() } else { name };
        let variables = env::vars_os().map(|(key, value)| (name(key), value)).collect();
        Self { variables, root: "/".into(), os: env::consts::OS }
    }

    /// Describes this machine as its own target, even when Cargo is cross-compiling.
    pub fn of_host() -> Self {
        let mut system = Self::of_build_script();
        let own = [
            ("CARGO_CFG_TARGET_OS", env::consts::OS),
            ("CARGO_CFG_TARGET_ARCH", env::consts::ARCH),
            ("TARGET", ""),
            ("HOST", ""),
        ];
        system.variables.extend(own.map(|(name, value)| (name.into(), value.into())));
        system
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.variable(name).and_then(OsStr::to_str).unwrap_or_default()
    }

    /// The first of these programs that is on `PATH`.
    pub(crate) fn program(&self, names: &[&str]) -> Option<PathBuf> {
        let folders: Vec<_> = env::split_paths(self.variable("PATH")?).collect();
        let paths = names.iter().flat_map(|name| folders.iter().map(move |it| it.join(name)));
        // On Windows, Python may be a link that only `symlink_metadata` can see.
        let exists =
            |it: &Path| it.is_file() || it.with_extension("exe").symlink_metadata().is_ok();
        paths.into_iter().find(|path| exists(path))
    }

    /// Whether `/etc/os-release` has one of `words` under one of `keys`.
    pub(crate) fn release_says(&self, keys: &[&str], words: &[&str]) -> bool {
        let release = fs::read_to_string(self.root.join("etc/os-release")).unwrap_or_default();
        let lines = release.lines().filter_map(|line| line.split_once('='));
        let values = lines.filter(|(key, _)| keys.contains(key)).map(|(_, value)| value);
        values.flat_map(|value| value.split(['"', '\'', ' '])).any(|word| words.contains(&word))
    }
}
