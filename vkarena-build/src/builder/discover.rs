//! Lists the kernels that a builder is to make.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Builder;
use crate::error::{Error, Result, bail};

/// Only a link to one of its own parents makes a folder this deep.
const MAX_DEPTH: usize = 32;

/// One kernel.
pub(super) struct Job {
    /// Within the builder's folder.
    pub file: PathBuf,
    /// Its subfolders.
    pub modules: Vec<String>,
    /// The stem of its file, or the name of the variant.
    pub name: String,
    pub is_variant: bool,
    pub defines: Vec<(String, String)>,
    pub clamp: bool,
}

impl Job {
    /// Adds the variant's name to an error.
    pub fn locate(&self, error: Error) -> Error {
        if self.is_variant { error.within(format!("in the variant {}", self.name)) } else { error }
    }
}

/// In the order of their files' names.
pub(super) fn jobs(builder: &Builder) -> Result<Vec<Job>> {
    let mut files = Vec::new();
    walk(&builder.folder, Path::new(""), &mut files)?;
    if files.is_empty() {
        bail!("there is no *.comp file under {}", builder.folder.display());
    }
    for named in builder.variants.iter().map(|variant| &variant.file).chain(&builder.unclamped) {
        if !files.iter().any(|file| same(file, named)) {
            bail!("{} is no *.comp file within {}", named.display(), builder.folder.display());
        }
    }
    let mut jobs = Vec::new();
    for file in files {
        let job = |name: &str, own: Option<&[(String, String)]>| {
            let folders = file.parent().into_iter().flatten();
            Ok(Job {
                file: file.clone(),
                modules: folders
                    .map(|part| checked(&part.to_string_lossy()))
                    .collect::<Result<_>>()?,
                name: checked(name)?,
                is_variant: own.is_some(),
                defines: merge(&builder.defines, own.unwrap_or_default())?,
                clamp: !builder.unclamped.iter().any(|named| same(&file, named)),
            })
        };
        let variants = builder.variants.iter().filter(|variant| same(&file, &variant.file));
        let mut made: Vec<_> = variants.map(|it| job(&it.name, Some(&it.defines))).collect();
        if made.is_empty() {
            made.push(job(&file.file_stem().unwrap_or_default().to_string_lossy(), None));
        }
        for job in made {
            jobs.push(job.map_err(|e: Error| e.within(builder.folder.join(&file).display()))?);
        }
    }
    Ok(jobs)
}

fn same(found: &Path, named: &Path) -> bool {
    found.components().eq(named.components().filter(|part| *part != Component::CurDir))
}

fn walk(root: &Path, within: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    let folder = root.join(within);
    if within.iter().count() > MAX_DEPTH {
        bail!("{} is over {MAX_DEPTH} folders deep; is a link in it a loop?", folder.display());
    }
    let list = |entries: fs::ReadDir| entries.map(|entry| Ok(entry?.file_name())).collect();
    let mut names: Vec<_> =
        fs::read_dir(&folder).and_then(list).map_err(|error| Error::io("list", &folder, error))?;
    names.sort();
    // Editors and archivers leave hidden files such as `.#axpy.comp` and `._axpy.comp`.
    for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".")) {
        let path = within.join(name);
        if root.join(&path).is_dir() {
            walk(root, &path, files)?;
        } else if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("comp")) {
            files.push(path);
        }
    }
    Ok(())
}

/// A name that a Rust identifier can be made from.
fn checked(name: &str) -> Result<String> {
    if !name.is_ascii() || !name.contains(|c: char| c.is_ascii_alphanumeric()) {
        bail!("{name:?} cannot name a kernel or a module: use ASCII letters and digits");
    }
    Ok(name.into())
}

/// The last definition of a name holds.
fn merge(common: &[(String, String)], own: &[(String, String)]) -> Result<Vec<(String, String)>> {
    let mut defines: Vec<(String, String)> = Vec::new();
    for (name, value) in common.iter().chain(own) {
        if name.is_empty() || [name, value].iter().any(|text| text.contains(['\n', '\r', '\0'])) {
            bail!("the define {name:?} = {value:?} must have a name, and fit on one line");
        }
        defines.retain(|(earlier, _)| earlier != name);
        defines.push((name.clone(), value.clone()));
    }
    Ok(defines)
}
