//! GLSL includes that one crate offers to others, by way of Cargo's `links` metadata.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::cargo::{self, Environment};
use crate::error::{Error, Result, bail};

/// The metadata key. Its value is a list of pairs of a crate's name and a folder, all separated by
/// tabs. Other releases of this crate read it too, so the format must not change.
const KEY: &str = "vkarena_includes";

/// Lets the shaders of every crate that depends on this one include the files under `folder`, as
/// `#include <this_crate/file.glsl>`.
///
/// Call it once from `build.rs`. Cargo passes the folder on only if the `[package]` in
/// `Cargo.toml` has a `links` key, such as `links = "this-crate-glsl"`. The includes that this
/// crate's own dependencies offer are passed on too, since its files may include them.
///
/// # Errors
/// If `folder` is not a folder, or the package has no `links` key.
pub fn offer_includes(folder: impl AsRef<Path>) -> std::result::Result<(), Error> {
    cargo::tell(KEY, &metadata(folder.as_ref(), &Environment::new(&[]))?);
    // Without this line Cargo would run the script again after any change to the package.
    cargo::tell("rerun-if-changed", &folder.as_ref().to_string_lossy());
    Ok(())
}

fn metadata(folder: &Path, environment: &Environment) -> Result<String> {
    let (package, folder) = (environment.package_name(), environment.package_root().join(folder));
    if environment.get("CARGO_MANIFEST_LINKS").is_none() {
        bail!("to offer includes, add `links = \"{package}-glsl\"` to [package] in Cargo.toml");
    }
    if !folder.is_dir() {
        bail!("cannot offer the includes in {}: there is no such folder", folder.display());
    }
    if folder.to_str().is_none_or(|text| text.contains(char::is_control)) {
        bail!("cannot offer the includes in {folder:?}: Cargo passes on only plain UTF-8 paths");
    }
    let pairs = [(package.into(), folder)].into_iter().chain(received(environment));
    let pairs: Vec<_> =
        pairs.map(|(name, folder)| format!("{name}\t{}", folder.display())).collect();
    Ok(pairs.join("\t"))
}

/// The name and folder of each crate that offers includes to this one.
pub(super) fn received(environment: &Environment) -> Vec<(String, PathBuf)> {
    let mut offers = BTreeMap::new();
    for value in environment.metadata(KEY) {
        let fields: Vec<_> = value.split('\t').collect();
        for (at, &[name, folder]) in fields.as_chunks().0.iter().enumerate() {
            // If there are two versions of a crate, the direct dependency wins.
            if at == 0 || !offers.contains_key(name) {
                offers.insert(name.to_owned(), PathBuf::from(folder));
            }
        }
    }
    offers.into_iter().collect()
}
