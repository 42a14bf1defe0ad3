//! Finds the file that an `#include` names.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::{directives, source};
use crate::error::Result;

/// The name and text of each file under `include/`. Every shader can include them.
pub(super) const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

pub(super) const MAX_DEPTH: usize = 64;

/// Where `#include` looks, besides the built-in includes.
#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath {
    pub folders: Vec<PathBuf>,
    /// The name of each crate that offers includes, and their folder.
    pub crates: Vec<(String, PathBuf)>,
}

/// A file that an `#include` leads to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Include {
    /// An entry of [`BUILT_IN`].
    BuiltIn(&'static (&'static str, &'static str)),
    File(PathBuf),
}

impl SearchPath {
    /// Looks beside `from` if the name is quoted, then among the built-in includes, then in the
    /// folders, and last among the includes of other crates.
    pub(super) fn find(&self, name: &str, quoted: bool, from: Option<&Path>) -> Option<Include> {
        let beside = from.filter(|_| quoted).map(|from| from.with_file_name("").join(name));
        let in_folders = self.folders.iter().map(|folder| folder.join(name));
        let in_crates = self.crates.iter().filter_map(|(package, folder)| {
            let (prefix, rest) = name.split_once('/')?;
            (prefix.replace('-', "_") == package.replace('-', "_")).then(|| folder.join(rest))
        });
        (beside.filter(|path| path.is_file()).map(Include::File))
            .or_else(|| Include::built_in(name))
            .or_else(|| in_folders.chain(in_crates).find(|path| path.is_file()).map(Include::File))
    }

    pub(super) fn not_found(&self, name: &str) -> String {
        let folders = self.folders.iter().map(|folder| folder.display().to_string());
        let crates = self.crates.iter().map(|(package, _)| format!("<{package}/…>"));
        let places: Vec<_> = folders.chain(crates).collect();
        format!("{name} is not in the include paths ({})", places.join(", "))
    }

    /// Every file that the shader at `path` may include, directly or not. No `#if` is evaluated.
    pub fn scan(&self, path: &Path, text: &str) -> Scan {
        let mut scan = Scan::default();
        let mut seen = HashSet::new();
        let mut pending = vec![(Include::File(path.into()), text.to_owned())];
        while let Some((from, text)) = pending.pop() {
            for directive in directives::includes(&text) {
                let name = directive.name.to_owned();
                let found = self.find(&name, directive.quoted, from.path());
                // The compiler reports a file that is missing or unreadable, if it needs that file.
                let Some((text, include)) = found.and_then(|it| Some((it.text().ok()?, it))) else {
                    scan.missing.insert(name);
                    continue;
                };
                if seen.insert((name.clone(), include.identity())) {
                    pending.push((include.clone(), text.clone()));
                    let within = |folder| include.path().is_some_and(|it| it.starts_with(folder));
                    let offered = self.crates.iter().any(|(_, folder)| within(folder));
                    scan.found.push(Found { name, include, offered, text });
                }
            }
        }
        scan
    }
}

/// The result of [`SearchPath::scan`].
#[derive(Default)]
pub(crate) struct Scan {
    pub found: Vec<Found>,
    /// The names that lead to no file.
    pub missing: BTreeSet<String>,
}

pub(crate) struct Found {
    /// As the `#include` spells it.
    pub name: String,
    pub include: Include,
    /// Whether another crate offers it.
    pub offered: bool,
    pub text: String,
}

impl Include {
    pub(super) fn built_in(name: &str) -> Option<Self> {
        BUILT_IN.iter().find(|(file, _)| *file == name).map(Self::BuiltIn)
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::BuiltIn(_) => None,
            Self::File(path) => Some(path),
        }
    }

    /// Its name in messages.
    pub(super) fn label(&self) -> String {
        match self {
            Self::BuiltIn((name, _)) => format!("<{name}>"),
            Self::File(path) => path.to_string_lossy().into(),
        }
    }

    /// A key that is the same for every path that leads to this file.
    pub(super) fn identity(&self) -> Self {
        let canonical = self.path().and_then(|path| path.canonicalize().ok());
        canonical.map_or_else(|| self.clone(), Self::File)
    }

    fn text(&self) -> Result<String> {
        match self {
            Self::BuiltIn((_, text)) => Ok(source::normalize(text)),
            Self::File(path) => source::read(path),
        }
    }

    /// The text that the compiler gets.
    pub(super) fn prepared(&self) -> Result<String> {
        let text = source::prepare(&self.text()?).map_err(|error| error.within(self.label()))?;
        let mut hasher = DefaultHasher::new();
        self.identity().hash(&mut hasher);
        Ok(directives::expand_pragma_once(&text, &format!("VKA_ONCE_{:x}", hasher.finish())))
    }
}

pub(super) fn too_deep() -> String {
    format!("includes nest deeper than {MAX_DEPTH}; add an include guard or #pragma once")
}
