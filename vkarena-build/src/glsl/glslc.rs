//! shaderc as the program `glslc`, which needs no Cargo feature and no C++ linker.
//!
//! glslc reads its includes from disk and by its own rules. So each run gets a scratch folder with
//! a copy of every file, in which each `#include` names another copy.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::includes::{self, Include, SearchPath};
use super::{Compiler, NOT_ASCII, Source, directives};
use crate::error::{Error, Result, bail};

/// The same options as `linked::options`.
const OPTIONS: &str = "-fshader-stage=compute --target-env=vulkan1.2 -fauto-bind-uniforms \
    -fubo-binding-base 1 -fimage-binding-base 1 -fsampler-binding-base 1 -fssbo-binding-base 1 \
    -ftexture-binding-base 1";

const NOT_FOUND: &str = "Cannot find or open include file. for header name: ";

pub(crate) struct Glslc {
    program: PathBuf,
    version: String,
    scratch: PathBuf,
    runs: AtomicUsize,
}

impl Glslc {
    /// Asks `program` for its version. It will work in subfolders of `scratch`.
    pub fn new(program: &Path, scratch: PathBuf) -> Result<Self> {
        // glslc runs in the scratch folder, so a relative path to it must be made absolute.
        let program = match program.components().count() {
            1 => program.into(),
            _ => std::path::absolute(program).map_err(|error| Error::io("run", program, error))?,
        };
        let output = Command::new(&program).arg("--version").output();
        let output = output.map_err(|error| Error::io("run", &program, error))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.lines().next().unwrap_or_default().trim().to_owned();
        if !output.status.success() || !text.contains("SPIR-V") {
            let errors = String::from_utf8_lossy(&output.stderr);
            bail!("{} is not a working glslc: {version} {}", program.display(), errors.trim());
        }
        Ok(Self { program, version, scratch, runs: AtomicUsize::new(0) })
    }

    /// Runs glslc once with the option `mode`, and returns its output and its warnings.
    fn run(&self, source: &Source<'_>, mode: &str) -> Result<(Vec<u8>, String)> {
        let folder = self.scratch.join(self.runs.fetch_add(1, Relaxed).to_string());
        let copies = Copies::write(folder, source)?;
        let output = Command::new(&self.program)
            .current_dir(&copies.folder)
            .args(OPTIONS.split(' '))
            .args(source.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
            .args([mode, "-o", "output", &copy_name(0)])
            .output()
            .map_err(|error| Error::io("run", &self.program, error))?;
        let messages = copies.translate(&output.stderr);
        if !output.status.success() {
            let stopped = format!("{} stopped with {}", self.program.display(), output.status);
            let text = if messages.is_empty() { stopped } else { messages };
            return Err(source.error(&text));
        }
        let path = copies.folder.join("output");
        Ok((fs::read(&path).map_err(|error| Error::io("read", &path, error))?, messages))
    }
}

impl Compiler for Glslc {
    fn version(&self) -> &str {
        &self.version
    }

    fn preprocess(&self, source: &Source<'_>) -> Result<String> {
        String::from_utf8(self.run(source, "-E")?.0)
            .map_err(|_| Error::new(NOT_ASCII).within(source.name))
    }

    fn compile(&self, source: &Source<'_>, optimize: bool) -> Result<(Vec<u32>, String)> {
        let (bytes, warnings) = self.run(source, if optimize { "-O" } else { "-O0" })?;
        Ok((bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect(), warnings))
    }
}

/// A scratch folder with copies of a shader and of its includes. Dropping it deletes the folder.
struct Copies<'a> {
    folder: PathBuf,
    search: &'a SearchPath,
    /// For each copy, the name of its original in messages.
    labels: Vec<String>,
    /// The copy of each file at each depth of nesting. glslc has no limit on that depth, so a
    /// cycle of includes is unrolled, and ends in an `#error`.
    indices: HashMap<(Include, usize), usize>,
}

fn copy_name(index: usize) -> String {
    format!("vkarena-copy-{index}.glsl")
}

impl<'a> Copies<'a> {
    fn write(folder: PathBuf, source: &Source<'a>) -> Result<Self> {
        static NOWHERE: SearchPath = SearchPath { folders: Vec::new(), crates: Vec::new() };
        fs::create_dir_all(&folder).map_err(|error| Error::io("create", &folder, error))?;
        let search = source.search_path.unwrap_or(&NOWHERE);
        let mut copies = Self { folder, search, labels: Vec::new(), indices: HashMap::new() };
        copies.add(&Include::File(source.name.into()), source.text.into(), 0)?;
        Ok(copies)
    }

    fn add(&mut self, file: &Include, text: String, depth: usize) -> Result<usize> {
        let index = self.labels.len();
        self.labels.push(file.label());
        self.indices.insert((file.identity(), depth), index);
        let (mut copy, mut copied) = (String::new(), 0);
        for directive in directives::includes(&text) {
            let Some(include) = self.search.find(directive.name, directive.quoted, file.path())
            else {
                continue;
            };
            let target = match self.indices.get(&(include.identity(), depth + 1)) {
                Some(&target) => target,
                None => self.add(&include, text_at(&include, depth + 1), depth + 1)?,
            };
            copy += &format!("{}\"{}\"", &text[copied..directive.span.start], copy_name(target));
            copied = directive.span.end;
        }
        let path = self.folder.join(copy_name(index));
        fs::write(&path, copy + &text[copied..]).map_err(|e| Error::io("write", &path, e))?;
        Ok(index)
    }

    /// glslc's messages, with the names of the original files.
    fn translate(&self, messages: &[u8]) -> String {
        let mut lines = Vec::new();
        for line in String::from_utf8_lossy(messages).lines() {
            let mut line = match (line.split_once(NOT_FOUND), line.split_once("'\u{fffd}")) {
                (Some((place, name)), _) => format!("{place}{}", self.search.not_found(name)),
                (_, Some((place, _))) => format!("{place}{NOT_ASCII}"),
                _ if line.ends_with(" generated.") => continue,
                _ => line.into(),
            };
            for (index, label) in self.labels.iter().enumerate() {
                line = line.replace(&copy_name(index), label);
            }
            lines.push(line);
        }
        lines.join("\n")
    }
}

/// The text of an include. A failure becomes an `#error`, so that it is ignored if an `#if` leaves
/// the include out.
fn text_at(include: &Include, depth: usize) -> String {
    let text = match depth > includes::MAX_DEPTH {
        true => Err(Error::new(includes::too_deep())),
        false => include.prepared(),
    };
    let plain = |error: Error| error.to_string().replace(['"', '\\', '\n'], "/");
    text.unwrap_or_else(|error| format!("#error \"{}\"\n", plain(error)))
}

impl Drop for Copies<'_> {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.folder);
    }
}
