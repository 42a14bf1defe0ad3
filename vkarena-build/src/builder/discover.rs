//! Lists the kernels that a builder is to make.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::Builder;
use crate::error::{Error, Result, bail};
use crate::generic::Bound;
use crate::names::KernelPath;

/// A limit on folder depth, which only a cycle of symbolic links would reach.
const MAX_DEPTH: usize = 32;

/// One kernel, and so one Rust struct.
pub(super) struct Plan {
    /// The shader's path within the builder's folder.
    pub file: PathBuf,
    pub path: KernelPath,
    /// A second path for the same struct.
    pub alias: Option<KernelPath>,
    /// The variant's name, as the build script spells it.
    pub variant: Option<String>,
    pub bound: Option<Bound>,
    pub defines: Vec<(String, String)>,
    pub clamp: bool,
}

/// Lists the kernels, sorted by file name.
pub(super) fn plans(builder: &Builder) -> Result<Vec<Plan>> {
    let mut files = Vec::new();
    walk(builder, Path::new(""), &mut files)?;
    let patterns: Vec<_> = builder.extensions.iter().map(|it| format!("*.{it}")).collect();
    let (patterns, folder) = (patterns.join(" or "), builder.folder.display());
    if files.is_empty() {
        bail!("there is no {patterns} file under {folder}{}", hint(builder));
    }
    for named in builder.variants.iter().map(|variant| &variant.file).chain(&builder.unclamped) {
        if !files.iter().any(|(file, _)| *file == clean(named)) {
            bail!("{} is no {patterns} file within {folder}{}", named.display(), hint(builder));
        }
    }
    let bounds = bounds(builder)?;
    for (named, _) in &bounds {
        if !files.iter().any(|(file, _)| file.starts_with(named)) {
            bail!(
                "{} is no {patterns} file within {folder}, nor a folder of them",
                named.display()
            );
        }
    }
    let mut plans = Vec::new();
    for (file, stem) in &files {
        let within = |error: Error| error.within(builder.folder.join(file).display());
        plans.extend(plans_of(builder, file, stem, &bounds).map_err(within)?);
    }
    move_variants(&mut plans);
    Ok(plans)
}

fn plans_of(
    builder: &Builder,
    file: &Path,
    stem: &str,
    bounds: &[(PathBuf, Bound)],
) -> Result<Vec<Plan>> {
    let mut matching = bounds.iter().filter(|(named, _)| file.starts_with(named)).map(|it| &it.1);
    let bound = matching.next();
    if let Some((first, other)) = bound.zip(matching.find(|other| Some(*other) != bound)) {
        bail!("it is generic over both {} and {}; list it only once", first.name, other.name);
    }
    let plan = |variant: Option<&str>, own: &[(String, String)]| {
        let folders = file.parent().into_iter().flatten().map(|part| part.to_string_lossy());
        let modules = folders.map(|folder| checked(&folder)).collect::<Result<_>>()?;
        let defines = merge(&builder.defines, own)?;
        if let Some(bound) = bound.filter(|_| defines.iter().any(|(name, _)| name == "T")) {
            bail!("`T` cannot be a define of its own, since it is generic over {}", bound.name);
        }
        Ok(Plan {
            file: file.into(),
            path: KernelPath { modules, name: checked(variant.unwrap_or(stem))? },
            alias: None,
            variant: variant.map(String::from),
            bound: bound.cloned(),
            defines,
            clamp: !builder.unclamped.iter().any(|named| clean(named) == file),
        })
    };
    let variants = builder.variants.iter().filter(|variant| clean(&variant.file) == file);
    let plans: Vec<_> = variants.map(|it| plan(Some(&it.name), &it.defines)).collect();
    if plans.is_empty() { Ok(vec![plan(None, &[])?]) } else { plans.into_iter().collect() }
}

/// Each file or folder of generic kernels, and its bound.
fn bounds(builder: &Builder) -> Result<Vec<(PathBuf, Bound)>> {
    let mut bounds: Vec<(PathBuf, Bound)> = Vec::new();
    for generic in &builder.generics {
        let bound = Bound::new(&generic.bound, &generic.types)?;
        if generic.files.is_empty() {
            bail!("{}: its list of files is empty; \".\" stands for all of them", bound.name);
        }
        if bounds.iter().any(|(_, old)| old.name == bound.name && *old != bound) {
            bail!("{} has two different lists of types; give each list its own name", bound.name);
        }
        bounds.extend(generic.files.iter().map(|file| (clean(file), bound.clone())));
    }
    Ok(bounds)
}

/// Puts each variant whose name is a path, such as `km/matmul_f32`, at that path. Existing programs
/// use the name that joins all its parts, `KmMatmulF32`, so that name stays as an alias. If another
/// kernel is already at the path, the joined name is the only one.
fn move_variants(plans: &mut [Plan]) {
    for at in 0..plans.len() {
        let Some(name) = plans[at].variant.as_ref().filter(|name| name.contains(['/', '\\']))
        else {
            continue;
        };
        let parts = name.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
        let Ok(mut modules) = parts.map(checked).collect::<Result<Vec<_>>>() else { continue };
        let Some(name) = modules.pop() else { continue };
        let path = KernelPath { modules, name };
        let taken = plans.iter().flat_map(|plan| plan.alias.iter().chain([&plan.path]));
        if taken.into_iter().all(|other| !other.clashes_with(&path)) {
            plans[at].alias = Some(std::mem::replace(&mut plans[at].path, path));
        }
    }
}

fn clean(named: &Path) -> PathBuf {
    named.components().filter(|part| *part != Component::CurDir).collect()
}

/// Adds the path of each shader, and its name without the extension.
fn walk(builder: &Builder, within: &Path, files: &mut Vec<(PathBuf, String)>) -> Result<()> {
    let folder = builder.folder.join(within);
    if within.iter().count() > MAX_DEPTH {
        bail!("{} is over {MAX_DEPTH} folders deep; is a link in it a loop?", folder.display());
    }
    let list = |entries: fs::ReadDir| entries.map(|entry| Ok(entry?.file_name())).collect();
    let mut names: Vec<_> =
        fs::read_dir(&folder).and_then(list).map_err(|error| Error::io("list", &folder, error))?;
    names.sort();
    // Editors and archivers leave hidden files such as `.#axpy.comp` and `._axpy.comp`.
    for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".")) {
        let (path, name) = (within.join(name), name.to_string_lossy());
        let stem = |extension: &String| {
            let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
            stem.strip_suffix('.').filter(|_| end.eq_ignore_ascii_case(extension))
        };
        if builder.folder.join(&path).is_dir() {
            walk(builder, &path, files)?;
        } else if let Some(stem) = builder.extensions.iter().filter_map(stem).min() {
            files.push((path, stem.into()));
        }
    }
    Ok(())
}

/// Points to [`Builder::extension`], if that would find more kernels.
fn hint(builder: &Builder) -> &'static str {
    let mut files = Vec::new();
    let other = Builder { extensions: vec!["comp.glsl".into()], ..builder.clone() };
    _ = walk(&other, Path::new(""), &mut files);
    match files.is_empty() || builder.extensions.contains(&other.extensions[0]) {
        true => "",
        false => "; for *.comp.glsl files, call `.extension(\"comp.glsl\")` on a Builder",
    }
}

/// Checks that a Rust identifier can be made from the name.
fn checked(name: &str) -> Result<String> {
    if !name.is_ascii() || !name.contains(|c: char| c.is_ascii_alphanumeric()) {
        bail!("{name:?} cannot name a kernel or a module: use ASCII letters and digits");
    }
    Ok(name.into())
}

/// Merges two lists of defines. If a name is defined twice, the last definition wins.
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
