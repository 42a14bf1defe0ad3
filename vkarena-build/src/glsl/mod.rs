//! Compiles GLSL with shaderc, as a linked library or as the program `glslc`.

#[cfg(feature = "glsl")]
mod budget;
mod directives;
mod explain;
mod glslc;
mod includes;
#[cfg(feature = "glsl")]
mod linked;
#[cfg(feature = "glsl")]
mod macros;
mod outline;
mod source;
pub(crate) mod stand_in;
#[cfg(feature = "glsl")]
mod string;

use vkarena_spirv::spirv::LoopControl;

pub(crate) use directives::require_extension;
pub(crate) use glslc::Glslc;
pub(crate) use includes::{Scan, SearchPath};
#[cfg(feature = "glsl")]
pub(crate) use linked::Linked;
pub(crate) use outline::doc_comment;
pub(crate) use source::{prepare, read};
#[cfg(feature = "glsl")]
pub use string::compile_string;

use crate::error::{Error, Result};
use crate::kernel::{Kernel, MAX_INSTRUCTIONS};
use crate::reflect::reflect;
use crate::spirv::{self, Decoration, Module, Op, check_weight};

/// glslang recurses once for each operator of an expression. Stack that is never touched uses no
/// memory.
const STACK_BYTES: usize = 256 << 20;

const NOT_ASCII: &str =
    "a character outside a comment is not ASCII, such as a pasted dash or quote";

/// A shader, and everything else that affects what it compiles to.
pub(crate) struct Source<'a> {
    /// Its name in messages. For a file it is the path, from which quoted includes are found.
    pub name: &'a str,
    pub text: &'a str,
    pub defines: &'a [(String, String)],
    /// `None` if no file may be read.
    pub search_path: Option<&'a SearchPath>,
}

impl Source<'_> {
    /// The error for a message of the compiler.
    fn error(&self, message: &str) -> Error {
        Error::new(explain::explain(self, message))
    }
}

pub(crate) trait Compiler: Send + Sync {
    /// One line that identifies the compiler and its version.
    fn version(&self) -> &str;

    /// The source with its includes and macros expanded.
    fn preprocess(&self, source: &Source<'_>) -> Result<String>;

    /// The module and the warnings. Only an optimized module has been validated.
    fn compile(&self, source: &Source<'_>, optimize: bool) -> Result<(Vec<u32>, String)>;
}

/// What the compiler makes of one source.
pub(crate) struct Compiled {
    /// The result of [`preprocess`].
    pub preprocessed: String,
    /// Not optimized: it has the names, and declarations that are never used.
    pub declared: Vec<u32>,
    /// Validated and optimized.
    pub optimized: Vec<u32>,
    pub warnings: String,
}

/// The preprocessed source without blank lines and `#line`, which holds this machine's paths.
/// Sources that give the same text give the same modules.
pub(crate) fn preprocess(compiler: &dyn Compiler, source: &Source<'_>) -> Result<String> {
    let text = compiler.preprocess(source)?;
    let lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with("#line"));
    Ok(lines.flat_map(|line| [line, "\n"]).collect())
}

impl Compiled {
    pub fn new(compiler: &dyn Compiler, source: &Source<'_>, preprocessed: String) -> Result<Self> {
        let (declared, warnings) = compiler.compile(source, false)?;
        // The validator would refuse some of these too, but its messages do not say what to do.
        let check = || {
            let module = spirv::parse(&declared)?;
            check_weight(&module, MAX_INSTRUCTIONS)?;
            reflect(&module, &outline::hints(""))
        };
        check().map_err(|error| error.within(source.name))?;
        // shaderc validates only when it optimizes, so this runs even if its result is not used.
        let (optimized, _) = compiler.compile(source, true)?;
        spirv::parse(&optimized).map_err(|error| error.within(source.name))?;
        Ok(Self { preprocessed, declared, optimized, warnings })
    }

    /// Reflects the modules and adds the guards. This needs no compiler.
    pub fn kernel(&self, clamp: bool) -> Result<Kernel> {
        let hints = outline::hints(&self.preprocessed);
        let declared = spirv::parse(&self.declared)?;
        match survives_optimizer(&declared) {
            true => Kernel::new(&declared, &spirv::parse(&self.optimized)?, &hints, clamp),
            false => Kernel::new(&declared, &declared, &hints, clamp),
        }
    }
}

/// The optimizer drops `precise` from the copies that it makes of an unrolled loop, and then fuses
/// their arithmetic. So a shader with both stays unoptimized, and the driver unrolls it correctly.
fn survives_optimizer(module: &Module<'_>) -> bool {
    let precise = module.all(Op::Decorate).any(|it| it.word(2) == Decoration::NoContraction as u32);
    let unrolls = module.all(Op::LoopMerge).any(|it| it.word(3) & LoopControl::UNROLL.bits() != 0);
    !(precise && unrolls)
}

/// Runs `work` on `threads` threads that have room for the compiler's recursion.
pub(crate) fn on_compiler_threads<T: Send>(
    threads: usize,
    work: impl Fn() -> T + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let spawn = |_| {
            (std::thread::Builder::new().stack_size(STACK_BYTES))
                .spawn_scoped(scope, &work)
                .map_err(|error| Error::new(format!("cannot start the compiler's thread: {error}")))
        };
        let threads = (0..threads).map(spawn).collect::<Result<Vec<_>>>()?;
        let results = threads.into_iter().map(|thread| thread.join());
        Ok(results.map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect())
    })
}
