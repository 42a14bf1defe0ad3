//! One run of a builder: from its shaders to the generated code.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use vkarena_preflight::{System, Tool, advice};

use super::cache::{self, Cache};
use super::cargo::{self, Environment};
use super::discover::{self, Plan};
use super::job::{Job, Shader};
use super::ship::Shipping;
use super::{Builder, offer};
use crate::error::{Error, Result, bail};
use crate::generate::{Instance, Item, generate};
use crate::glsl::{self, Compiled, Compiler, Glslc, SearchPath, Source};

pub(super) struct Run<'a> {
    builder: &'a Builder,
    pub environment: Environment,
    /// The folder of the generated code.
    out: PathBuf,
    search_path: SearchPath,
    cache: Cache,
    /// Looked for at its first use, since up-to-date shipped kernels need no compiler.
    compiler: OnceLock<Result<Box<dyn Compiler>>>,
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
        let plans = discover::plans(self.builder)?;
        let shaders = plans.into_iter().map(|plan| self.read(plan)).collect::<Result<Vec<_>>>()?;
        let included = shaders.iter().flat_map(|shader| &shader.includes.found);
        let included = included.filter_map(|found| found.include.path());
        for path in included.chain([&*self.builder.folder]).collect::<BTreeSet<_>>() {
            cargo::tell("rerun-if-changed", &path.to_string_lossy());
        }

        let shipping = Shipping::new(self.builder, &self.environment);
        let jobs: Vec<_> = shaders.iter().flat_map(Shader::jobs).collect();
        let instances = self.in_parallel(&jobs, |job| {
            let compiled = match &shipping {
                Some(shipping) => shipping.load(&self, job)?,
                None => self.compile(job, |preprocessed| self.cache.load(preprocessed))?,
            };
            self.instance(job, &compiled)
        });
        let mut instances = instances?.into_iter();
        let items: Vec<_> = shaders.iter().map(|shader| item(shader, &mut instances)).collect();
        let code = generate(&items, shipping.is_some().then_some(&self.builder.name))?;
        if let Some(shipping) = shipping {
            shipping.finish(&jobs)?;
        }
        self.cache.sweep();
        cache::write(&self.out.join(format!("{}.rs", self.builder.name)), code.as_bytes())
    }

    fn read(&self, plan: Plan) -> Result<Shader> {
        let path = self.builder.folder.join(&plan.file);
        let text = glsl::read(&path)?;
        Ok(Shader { plan, includes: self.search_path.scan(&path, &text), path, text })
    }

    /// The results are in the order of `jobs`, and the error is that of the first to fail.
    fn in_parallel(
        &self,
        jobs: &[Job<'_>],
        work: impl Fn(Job<'_>) -> Result<Instance> + Sync,
    ) -> Result<Vec<Instance>> {
        let threads = self.environment.text("NUM_JOBS").parse().unwrap_or(1);
        let next = AtomicUsize::new(0);
        let shares = glsl::on_compiler_threads(jobs.len().min(threads).max(1), || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            indices.map_while(|at| Some((at, work(*jobs.get(at)?)))).collect::<Vec<_>>()
        })?;
        let mut done: Vec<_> = shares.into_iter().flatten().collect();
        done.sort_by_key(|(at, _)| *at);
        done.into_iter().map(|(_, instance)| instance).collect()
    }

    /// Compiles a shader, unless `reuse` returns the modules for its preprocessed text.
    pub fn compile(
        &self,
        job: Job<'_>,
        reuse: impl FnOnce(&str) -> Option<Compiled>,
    ) -> Result<Compiled> {
        let compiler = self.compiler()?;
        let (name, text, defines) =
            (job.shader.path.to_string_lossy(), job.text()?, job.all_defines());
        let search_path = Some(&self.search_path);
        let source = Source { name: &name, text: &text, defines: &defines, search_path };
        let locate = |error| job.locate(error);
        let preprocessed = glsl::preprocess(compiler, &source).map_err(locate)?;
        let compiled = match reuse(&preprocessed) {
            Some(compiled) => compiled,
            None => {
                let compiled = Compiled::new(compiler, &source, preprocessed).map_err(locate)?;
                self.cache.store(&compiled)?;
                compiled
            }
        };
        for warning in compiled.warnings.lines() {
            cargo::tell("warning", warning);
        }
        Ok(compiled)
    }

    fn instance(&self, job: Job<'_>, compiled: &Compiled) -> Result<Instance> {
        let kernel = compiled.kernel(job.shader.plan.clamp);
        let kernel = kernel.map_err(|error| job.locate(error.within(job.shader.path.display())))?;
        let big_endian = self.environment.text("CARGO_CFG_TARGET_ENDIAN") == "big";
        let file = self.cache.store_spirv(&kernel.spirv, big_endian)?;
        Ok(Instance { spirv_file: format!("{}/{file}", self.builder.name), kernel })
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
        let scratch = self.out.join(format!("{}.scratch", self.builder.name));
        let rustc = self.environment.get("RUSTC").unwrap_or("rustc".as_ref());
        match glslc.map_or_else(|| glsl::stand_in::build(rustc, &scratch), |it| Ok(Some(it))) {
            Ok(Some(program)) => Ok(Box::new(Glslc::new(&program, scratch)?)),
            Ok(None) => bail!("{}", self.no_compiler()),
            Err(error) => bail!("{}\n{error}", self.no_compiler()),
        }
    }

    fn no_compiler(&self) -> String {
        let mut message = format!(
            "the shaders in {} need a GLSL compiler, and glslc is not on PATH. To install:\n{}\n\
             Or name the program in VKARENA_GLSLC.",
            self.builder.folder.display(),
            advice(&System::of_host(), &[Tool::Glslc]),
        );
        if !self.builder.shipped {
            message += " Or turn on the default features of vkarena-build, which link shaderc.";
        }
        message
    }
}

/// Takes the results of the shader's jobs from `instances`.
fn item(shader: &Shader, instances: impl Iterator<Item = Instance>) -> Item {
    Item {
        path: shader.plan.path.clone(),
        alias: shader.plan.alias.clone(),
        file: shader.path.to_string_lossy().into(),
        variant: shader.plan.variant.clone(),
        doc: glsl::doc_comment(&shader.text),
        bound: shader.plan.bound.clone(),
        instances: instances.take(shader.jobs().len()).collect(),
    }
}
