//! What a build script calls.

mod cache;
mod discover;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs};

use crate::error::{Error, Result, bail};
use crate::generate::{Item, generate};
use crate::glsl::{self, Compiler, Source};
use cache::Cache;
use discover::Job;

/// Compiles every `*.comp` file under `folder`, for `vkarena::include_kernels!()`.
///
/// # Errors
/// As [`Builder::compile`].
pub fn compile(folder: impl AsRef<Path>) -> std::result::Result<(), Error> {
    Builder::new(folder).compile()
}

/// [`compile`], with options.
///
/// ```no_run
/// # fn main() -> Result<(), vkarena_build::Error> {
/// vkarena_build::Builder::new("shaders")
///     .include("../common/glsl")
///     .define("TILE", "16")
///     .variant("scale.comp", "scale_f32", [("T", "float")])
///     .variant("scale.comp", "scale_u32", [("T", "uint")])
///     .compile()
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    folder: PathBuf,
    name: String,
    include_paths: Vec<PathBuf>,
    defines: Vec<(String, String)>,
    variants: Vec<Variant>,
    unclamped: Vec<PathBuf>,
    out_dir: Option<PathBuf>,
}

#[derive(Clone, Debug)]
struct Variant {
    file: PathBuf,
    name: String,
    defines: Vec<(String, String)>,
}

impl Builder {
    /// For the `*.comp` files under `folder`, which is also the first include path. Relative
    /// paths start at the package's root.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().into(),
            name: "kernels".into(),
            include_paths: vec![folder.as_ref().into()],
            defines: Vec::new(),
            variants: Vec::new(),
            unclamped: Vec::new(),
            out_dir: None,
        }
    }

    /// Names this set of kernels, for `vkarena::include_kernels!("name")`. A crate with several
    /// sets needs it. The default is `kernels`.
    pub fn name(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Adds a folder in which `#include` looks.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.include_paths.push(folder.as_ref().into());
        self
    }

    /// Defines a macro in every shader.
    pub fn define(mut self, name: &str, value: &str) -> Self {
        self.defines.push((name.into(), value.into()));
        self
    }

    /// Compiles `file`, a path within the folder, as if it were `name.comp` and had these macros
    /// defined. A file that has variants gives those kernels alone.
    pub fn variant(
        mut self,
        file: impl AsRef<Path>,
        name: &str,
        defines: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let defines =
            defines.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        self.variants.push(Variant { file: file.as_ref().into(), name: name.into(), defines });
        self
    }

    /// Leaves the indices and divisions of `file`, a path within the folder, unguarded.
    ///
    /// # Safety
    /// Whatever its arguments, the shader must keep every index into a shared, local, private or
    /// push-constant value, or an array of descriptors, in range. It must not divide a signed
    /// integer by zero, nor the least one by -1.
    #[allow(unsafe_code)]
    pub unsafe fn unclamped(mut self, file: impl AsRef<Path>) -> Self {
        self.unclamped.push(file.as_ref().into());
        self
    }

    /// Stands in for `OUT_DIR`, in tests.
    #[doc(hidden)]
    pub fn out_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.out_dir = Some(folder.as_ref().into());
        self
    }

    /// Compiles the shaders, writes the Rust code, and tells Cargo when to do so again.
    ///
    /// # Errors
    /// If a file cannot be read or written, a shader does not compile or declares what `vkarena`
    /// cannot bind, or two names would be one in Rust. The message names the file.
    pub fn compile(&self) -> std::result::Result<(), Error> {
        let out = self.output_folder()?;
        let jobs = discover::jobs(self)?;
        let cache = Cache::open(out.join(&self.name))?;
        let items = self.compile_all(&jobs, &cache)?;
        let code = generate(&items)?;
        cache.sweep();
        let file = out.join(format!("{}.rs", self.name));
        cache::write(&file, code.as_bytes())
    }

    fn output_folder(&self) -> Result<PathBuf> {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if self.name.is_empty() || !self.name.chars().all(plain) {
            bail!("{:?} cannot name a set of kernels: use letters, digits, _ and -", self.name);
        }
        let Some(out) = self.out_dir.clone().or_else(|| env::var_os("OUT_DIR").map(Into::into))
        else {
            bail!("OUT_DIR is not set; call vkarena_build from a build script");
        };
        let out = out.join("vkarena");
        fs::create_dir_all(&out).map_err(|error| Error::io("create", &out, error))?;
        Ok(out)
    }

    /// In the order of `jobs`; the error is that of the first to fail.
    fn compile_all(&self, jobs: &[Job], cache: &Cache) -> Result<Vec<Item>> {
        let threads = env::var("NUM_JOBS").ok().and_then(|count| count.parse().ok()).unwrap_or(1);
        let next = AtomicUsize::new(0);
        let shares = glsl::on_compiler_threads(jobs.len().min(threads).max(1), |compiler| {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let done: Vec<_> = indices
                .map_while(|at| Some((at, self.compile_one(&compiler, jobs.get(at)?, cache))))
                .collect();
            (done, compiler.included.into_inner())
        })?;
        let (mut done, mut watched) = (Vec::new(), BTreeSet::from([self.folder.clone()]));
        for (share, included) in shares {
            done.extend(share);
            watched.extend(included);
        }
        for path in watched {
            tell_cargo("rerun-if-changed", &path.to_string_lossy());
        }
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, item)| item).collect()
    }

    fn compile_one(&self, compiler: &Compiler, job: &Job, cache: &Cache) -> Result<Item> {
        let path = self.folder.join(&job.file);
        let (name, text) = (path.to_string_lossy(), glsl::read(&path)?);
        let include_paths = Some(&self.include_paths[..]);
        let source = Source { name: &name, text: &text, defines: &job.defines, include_paths };
        let in_variant = |error: Error| match job.is_variant {
            true => error.within(format!("in the variant {}", job.name)),
            false => error,
        };
        let expanded = compiler.preprocess(&source).map_err(in_variant)?;
        let compile = || compiler.compile_both(&source);
        let compiled = cache.compiled(&expanded, compile).map_err(in_variant)?;
        for warning in compiled.warnings.lines() {
            tell_cargo("warning", warning);
        }
        let kernel = compiled.kernel(&expanded, job.clamp);
        let kernel = kernel.map_err(|error| in_variant(error.within(&name)))?;
        Ok(Item {
            modules: job.modules.clone(),
            name: job.name.clone(),
            file: name.into(),
            doc: glsl::doc_comment(&text),
            spirv_file: format!("{}/{}", self.name, cache.store_spirv(&kernel.spirv)?),
            kernel,
        })
    }
}

/// A line break in `value` would start an instruction of its own.
fn tell_cargo(key: &str, value: &str) {
    println!("cargo:{key}={}", value.replace(['\n', '\r'], " "));
}
