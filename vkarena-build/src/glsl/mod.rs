//! Compiles GLSL with shaderc.

mod budget;
mod macros;
mod outline;
mod source;
mod string;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::LazyLock;

use shaderc::{CompileOptions, EnvVersion, OptimizationLevel, ResourceKind, ShaderKind, TargetEnv};
use spirq::spirv::LoopControl;

pub(crate) use outline::doc_comment;
pub(crate) use source::read;
pub use string::compile_string;

use crate::error::{Error, Result};
use crate::kernel::{Kernel, MAX_INSTRUCTIONS};
use crate::reflect::reflect;
use crate::spirv::{self, Decoration, Module, Op, check_weight};

/// glslang recurses once for each operator of an expression. Untouched stack costs nothing.
const STACK_BYTES: usize = 256 << 20;

const NOT_ASCII: &str =
    "a character outside a comment is not ASCII, such as a pasted dash or quote";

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
    /// Validated, and optimized unless the optimizer would change its results.
    pub optimized: Vec<u32>,
    pub warnings: String,
}

pub(crate) struct Compiler {
    shaderc: &'static shaderc::Compiler,
    /// Every file that an `#include` has opened.
    pub included: RefCell<BTreeSet<PathBuf>>,
}

impl Compiler {
    pub fn new() -> Result<Self> {
        // Kept for the life of the process: glslang takes 0.1 s to set up its built-in names, and
        // does so again after the last compiler is dropped.
        static SHADERC: LazyLock<Option<shaderc::Compiler>> =
            LazyLock::new(|| shaderc::Compiler::new().ok());
        let shaderc = SHADERC.as_ref().ok_or_else(|| Error::new("shaderc did not start"))?;
        Ok(Self { shaderc, included: RefCell::default() })
    }

    /// The source with its includes and macros expanded.
    pub fn preprocess(&self, source: &Source<'_>) -> Result<String> {
        let options = self.options(source)?;
        let text = self.shaderc.preprocess(source.text, source.name, "main", Some(&options));
        let text = text.map_err(message)?;
        // The bindings panic on broken UTF-8, and offer no other way to the text.
        catch_unwind(AssertUnwindSafe(|| text.as_text()))
            .map_err(|_| Error::new(NOT_ASCII).within(source.name))
    }

    fn compile(&self, source: &Source<'_>, level: OptimizationLevel) -> Result<(Vec<u32>, String)> {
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
        // The validator and the optimizer name no file.
        let made = made.map_err(|error| match message(error) {
            error if error.to_string().contains(name) => error,
            error => error.within(name),
        })?;
        Ok((made.as_binary().to_vec(), made.get_warning_messages()))
    }

    pub fn compile_both(&self, source: &Source<'_>) -> Result<Compiled> {
        let (declared, warnings) = self.compile(source, OptimizationLevel::Zero)?;
        // The validator would refuse some of this too, but name no remedy.
        let check = || -> Result<bool> {
            let module = spirv::parse(&declared)?;
            check_weight(&module, MAX_INSTRUCTIONS)?;
            reflect(&module, &outline::hints(""))?;
            Ok(survives_optimizer(&module))
        };
        let use_optimized = check().map_err(|error| error.within(source.name))?;
        // shaderc validates only when it optimizes, so this runs even if its result is not used.
        let (optimized, _) = self.compile(source, OptimizationLevel::Performance)?;
        let optimized = if use_optimized { optimized } else { declared.clone() };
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
        let hints = outline::hints(preprocessed);
        Kernel::new(&spirv::parse(&self.declared)?, &spirv::parse(&self.optimized)?, &hints, clamp)
    }
}

/// The optimizer drops `precise` from the copies that it makes of an unrolled loop, and then fuses
/// their arithmetic. A shader with both is left to the driver, which unrolls it soundly.
fn survives_optimizer(module: &Module<'_>) -> bool {
    let precise = module.all(Op::Decorate).any(|it| it.word(2) == Decoration::NoContraction as u32);
    let unrolls = module.all(Op::LoopMerge).any(|it| it.word(3) & LoopControl::UNROLL.bits() != 0);
    !(precise && unrolls)
}

/// The compiler's own words, which hold the file and the line.
fn message(error: shaderc::Error) -> Error {
    let text = match error {
        shaderc::Error::CompilationError(_, text) => text,
        other => other.to_string(),
    };
    // glslang quotes one byte of such a character, and the bindings cut the message off there.
    Error::new(text.trim_end().replace("' (followed by invalid UTF-8 characters)", NOT_ASCII))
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
