//! Compiles GLSL with shaderc.

mod outline;
mod source;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use shaderc::{CompileOptions, EnvVersion, OptimizationLevel, ResourceKind, ShaderKind, TargetEnv};

pub(crate) use outline::doc_comment;
pub(crate) use source::read;

use crate::error::{Error, Result};
use crate::kernel::Kernel;
use crate::reflect::Hints;
use crate::spirv::Module;

/// glslang recurses once for each operator of an expression. Untouched stack costs nothing.
const STACK_BYTES: usize = 256 << 20;

/// A shader, and all else that decides what it compiles to.
pub(crate) struct Source<'a> {
    /// Stands in messages. For a file it is the path, from which quoted includes are found.
    pub name: &'a str,
    pub text: &'a str,
    pub defines: &'a [(String, String)],
    /// `None` if no file may be read.
    pub include_paths: Option<&'a [PathBuf]>,
}

/// What the compiler makes of one source.
pub(crate) struct Compiled {
    /// Not optimized: it has the names, and declarations that are never used.
    pub declared: Vec<u32>,
    /// Validated and optimized.
    pub optimized: Vec<u32>,
    pub warnings: String,
}

pub(crate) struct Compiler {
    shaderc: shaderc::Compiler,
    /// Every file that an `#include` has opened.
    pub included: RefCell<BTreeSet<PathBuf>>,
}

impl Compiler {
    pub fn new() -> Result<Self> {
        Ok(Self {
            shaderc: shaderc::Compiler::new().map_err(message)?,
            included: RefCell::default(),
        })
    }

    /// The source with its includes and macros expanded.
    pub fn preprocess(&self, source: &Source<'_>) -> Result<String> {
        let options = self.options(source)?;
        let text = self.shaderc.preprocess(source.text, source.name, "main", Some(&options));
        Ok(text.map_err(message)?.as_text())
    }

    pub fn compile(
        &self,
        source: &Source<'_>,
        level: OptimizationLevel,
    ) -> Result<(Vec<u32>, String)> {
        let mut options = self.options(source)?;
        options.set_optimization_level(level);
        let Source { text, name, .. } = source;
        let made = self.shaderc.compile_into_spirv(
            text,
            ShaderKind::Compute,
            name,
            "main",
            Some(&options),
        );
        let made = made.map_err(|error| match error {
            shaderc::Error::CompilationError(..) => message(error),
            _ => message(error).within(name),
        })?;
        Ok((made.as_binary().to_vec(), made.get_warning_messages()))
    }

    /// `check` sees the module before the optimizer spends time on it.
    pub fn compile_both(
        &self,
        source: &Source<'_>,
        check: impl FnOnce(&[u32]) -> Result<()>,
    ) -> Result<Compiled> {
        let (declared, warnings) = self.compile(source, OptimizationLevel::Zero)?;
        check(&declared)?;
        let (optimized, _) = self.compile(source, OptimizationLevel::Performance)?;
        Ok(Compiled { declared, optimized, warnings })
    }

    fn options<'a>(&'a self, source: &'a Source<'_>) -> Result<CompileOptions<'a>> {
        use ResourceKind::{Buffer, Image, Sampler, StorageBuffer, Texture};
        let mut options = CompileOptions::new().map_err(message)?;
        options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
        // An unused resource with no binding gets binding 0. Counting the others from 1 keeps it
        // from being taken for their alias.
        options.set_auto_bind_uniforms(true);
        for kind in [Buffer, Image, Sampler, StorageBuffer, Texture] {
            options.set_binding_base(kind, 1);
        }
        for (name, value) in source.defines {
            options.add_macro_definition(name, Some(value));
        }
        options.set_include_callback(|name, kind, from, depth| {
            let mut opened = self.included.borrow_mut();
            source::include(name, kind, from, depth, source.include_paths, &mut opened)
        });
        Ok(options)
    }
}

impl Compiled {
    pub fn kernel(&self, preprocessed: &str, clamp: bool) -> Result<Kernel> {
        let hints = Hints { unbound: Some(0), ..outline::hints(preprocessed) };
        Kernel::new(
            &Module::parse(&self.declared)?,
            &Module::parse(&self.optimized)?,
            &hints,
            clamp,
        )
    }
}

/// The compiler's own words, which hold the file and the line.
fn message(error: shaderc::Error) -> Error {
    match error {
        shaderc::Error::CompilationError(_, text) => Error::new(text.trim_end()),
        other => Error::new(other.to_string().trim_end()),
    }
}

/// Runs `work` on `threads` threads that have room for the compiler's recursion.
pub(crate) fn on_compiler_threads<T: Send>(
    threads: usize,
    work: impl Fn(Compiler) -> T + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let spawn = |_| {
            (std::thread::Builder::new().stack_size(STACK_BYTES))
                .spawn_scoped(scope, || Compiler::new().map(&work))
                .map_err(|error| Error::new(format!("cannot start the compiler's thread: {error}")))
        };
        let threads = (0..threads).map(spawn).collect::<Result<Vec<_>>>()?;
        (threads.into_iter())
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// Compiles a string that may include the shipped files, and no others.
///
/// # Errors
/// If it does not compile, or declares what the library cannot bind.
pub fn compile_string(name: &str, text: &str) -> std::result::Result<Kernel, Error> {
    let source = Source { name, text, defines: &[], include_paths: None };
    let compile = |compiler: Compiler| {
        let preprocessed = compiler.preprocess(&source)?;
        compiler.compile_both(&source, |_| Ok(()))?.kernel(&preprocessed, true)
    };
    on_compiler_threads(1, compile)?.remove(0)
}
