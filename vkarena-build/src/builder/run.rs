//! One run of a builder: from its shaders to the generated code.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cache::{self, Cache};
use super::cargo::{self, Environment};
use super::discover::{self, Job};
use super::ship::Shipping;
use super::{Builder, offer};
use crate::error::{Error, Result, bail};
use crate::generate::{Item, generate};
use crate::glsl::{self, Compiled, Compiler, Glslc, Scan, SearchPath, Source};
use crate::install;

pub(super) struct Run<'a> {
    builder: &'a Builder,
    pub environment: Environment,
    /// The folder of the generated code.
    out: PathBuf,
    search_path: SearchPath,
    cache: Cache,
    /// Found at its first use, since fresh shipped kernels need none.
    compiler: OnceLock<Result<Box<dyn Compiler>>>,
}

/// A job, with what its file holds.
pub(super) struct Shader<'a> {
    pub job: &'a Job,
    pub path: PathBuf,
    pub text: String,
    pub includes: Scan,
}

impl<'a> Run<'a> {
    pub fn new(builder: &'a Builder) -> Result<Self> {
        let plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if builder.name.is_empty() || !builder.name.chars().all(plain) {
            bail!("{:?} cannot name a set of kernels: use letters, digits, _ and -", builder.name);
        }
        let environment = Environment::new(&builder.environment);
        let out = environment.out_dir()?.join("vkarena");
        fs::create_dir_all(&out).map_err(|error| Error::io("create", &out, error))?;
        let cache = Cache::open(out.join(&builder.name))?;
        let (folders, crates) = (builder.include_paths.clone(), offer::received(&environment));
        let search_path = SearchPath { folders, crates };
        Ok(Self { builder, environment, out, search_path, cache, compiler: OnceLock::new() })
    }

    pub fn finish(self) -> Result<()> {
        let jobs = discover::jobs(self.builder)?;
        let shaders = jobs.iter().map(|job| self.read(job)).collect::<Result<Vec<_>>>()?;
        let included = shaders.iter().flat_map(|shader| &shader.includes.found);
        let included = included.filter_map(|found| found.include.path());
        for path in included.chain([&*self.builder.folder]).collect::<BTreeSet<_>>() {
            cargo::tell("rerun-if-changed", &path.to_string_lossy());
        }

        let shipping = Shipping::new(self.builder, &self.environment);
        let items = self.in_parallel(&shaders, |shader| {
            let compiled = match &shipping {
                Some(shipping) => shipping.load(&self, shader)?,
                None => self.compile(shader, |preprocessed| self.cache.load(preprocessed))?,
            };
            self.item(shader, &compiled)
        })?;
        let code = generate(&items, shipping.is_some().then_some(&self.builder.name))?;
        if let Some(shipping) = shipping {
            shipping.finish(&jobs)?;
        }
        self.cache.sweep();
        cache::write(&self.out.join(format!("{}.rs", self.builder.name)), code.as_bytes())
    }

    fn read<'j>(&self, job: &'j Job) -> Result<Shader<'j>> {
        let path = self.builder.folder.join(&job.file);
        let text = glsl::read(&path)?;
        Ok(Shader { job, includes: self.search_path.scan(&path, &text), path, text })
    }

    /// The results are in the order of `shaders`, and the error is that of the first to fail.
    fn in_parallel(
        &self,
        shaders: &[Shader<'_>],
        work: impl Fn(&Shader<'_>) -> Result<Item> + Sync,
    ) -> Result<Vec<Item>> {
        let threads = self.environment.text("NUM_JOBS").parse().unwrap_or(1);
        let next = AtomicUsize::new(0);
        let shares = glsl::on_compiler_threads(shaders.len().min(threads).max(1), || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            indices.map_while(|at| Some((at, work(shaders.get(at)?)))).collect::<Vec<_>>()
        })?;
        let mut done: Vec<_> = shares.into_iter().flatten().collect();
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, item)| item).collect()
    }

    /// Compiles a shader, unless `reuse` has what its preprocessed text compiles to.
    pub fn compile(
        &self,
        shader: &Shader<'_>,
        reuse: impl FnOnce(&str) -> Option<Compiled>,
    ) -> Result<Compiled> {
        let compiler = self.compiler()?;
        let name = shader.path.to_string_lossy();
        let text = glsl::prepare(&shader.text).map_err(|error| error.within(&name))?;
        let (defines, search_path) = (&shader.job.defines, Some(&self.search_path));
        let source = Source { name: &name, text: &text, defines, search_path };
        let in_variant = |error| shader.job.locate(error);
        let preprocessed = glsl::preprocess(compiler, &source).map_err(in_variant)?;
        let compiled = match reuse(&preprocessed) {
            Some(compiled) => compiled,
            None => {
                let compiled =
                    Compiled::new(compiler, &source, preprocessed).map_err(in_variant)?;
                self.cache.store(&compiled)?;
                compiled
            }
        };
        for warning in compiled.warnings.lines() {
            cargo::tell("warning", warning);
        }
        Ok(compiled)
    }

    fn item(
        &self,
        Shader { job, path, text, .. }: &Shader<'_>,
        compiled: &Compiled,
    ) -> Result<Item> {
        let kernel = compiled.kernel(job.clamp);
        let kernel = kernel.map_err(|error| job.locate(error.within(path.display())))?;
        let big_endian = self.environment.text("CARGO_CFG_TARGET_ENDIAN") == "big";
        let spirv_file = self.cache.store_spirv(&kernel.spirv, big_endian)?;
        Ok(Item {
            modules: job.modules.clone(),
            name: job.name.clone(),
            file: path.to_string_lossy().into(),
            doc: glsl::doc_comment(text),
            spirv_file: format!("{}/{spirv_file}", self.builder.name),
            kernel,
        })
    }

    pub fn compiler(&self) -> Result<&dyn Compiler> {
        match self.compiler.get_or_init(|| self.find_compiler()) {
            Ok(compiler) => Ok(&**compiler),
            Err(error) => Err(Error::new(error.to_string())),
        }
    }

    /// Shipped kernels prefer glslc, so that what is stored does not depend on whether some other
    /// crate has turned the feature `glsl` on.
    fn find_compiler(&self) -> Result<Box<dyn Compiler>> {
        let glslc = self.environment.glslc();
        #[cfg(feature = "glsl")]
        if !self.builder.shipped || glslc.is_none() {
            return Ok(Box::new(glsl::Linked::new()?));
        }
        let Some(program) = glslc else { bail!("{}", self.no_compiler()) };
        let scratch = self.out.join(format!("{}.scratch", self.builder.name));
        Ok(Box::new(Glslc::new(&program, scratch)?))
    }

    fn no_compiler(&self) -> String {
        let mut message = format!(
            "the shaders in {} need a GLSL compiler, and glslc is not on PATH. {}\n\
             Or name the program in VKARENA_GLSLC.",
            self.builder.folder.display(),
            install::advice(&[install::Tool::Glslc]),
        );
        if !self.builder.shipped {
            message += " Or turn on the default features of vkarena-build, which link shaderc.";
        }
        message
    }
}
