//! Compiles GLSL that a running program supplies.
//!
//! Only the driver optimizes it. shaderc's optimizer would run in the user's process, which a long
//! unrolled loop would stall, and which folding `INT_MIN / -1` would crash.

use vkarena_spirv::spirv::LoopControl;

use super::{Compiler, Linked, Source, budget, on_compiler_threads, outline, source};
use crate::error::{Error, bail};
use crate::kernel::Kernel;
use crate::spirv::{self, Editor, Op, check_weight};

/// The limit on instructions after inlining. A driver takes seconds to compile this many.
const MAX_INSTRUCTIONS: u64 = 100_000;

/// Compiles a string that may include the built-in includes, and no other file.
///
/// # Errors
/// If it is too large, does not compile, or declares what the library cannot bind safely.
pub fn compile_string(name: &str, text: &str) -> Result<Kernel, Error> {
    if name.contains('\0') {
        bail!("the name {name:?} holds a NUL character");
    }
    let named = |error: Error| error.within(name);
    let text = source::prepare(&source::normalize(text)).map_err(named)?;
    budget::check_source(&text).map_err(named)?;
    let source = Source { name, text: &text, defines: &[], search_path: None };
    let compile = || {
        let compiler = Linked::new()?;
        let expanded = compiler.preprocess(&source)?;
        budget::check_expanded(&expanded).map_err(named)?;
        let (words, _) = compiler.compile(&source, false)?;
        let kernel = unoptimized_kernel(&words, &expanded).map_err(named)?;
        validate(&compiler, &source, &expanded)?;
        Ok(kernel)
    };
    let kernel = on_compiler_threads(1, compile)?.remove(0)?;
    if let Some(what) = kernel.unchecked {
        bail!("{name}: it uses {what}, which no check covers; load it as SPIR-V, which is unsafe");
    }
    Ok(kernel)
}

fn unoptimized_kernel(words: &[u32], expanded: &str) -> Result<Kernel, Error> {
    let module = spirv::parse(words)?;
    check_weight(&module, MAX_INSTRUCTIONS)?;
    // Some drivers obey `[[unroll]]` however long the loop is.
    let mut editor = Editor::new(&module);
    for (index, it) in module.instructions.iter().enumerate() {
        if let (Op::LoopMerge, &[first, merge, next, control, ref rest @ ..]) = (it.op, it.words) {
            let control = control & !LoopControl::UNROLL.bits();
            editor.replace(index, [&[first, merge, next, control], rest].concat());
        }
    }
    let words = editor.finish();
    let module = spirv::parse(&words)?;
    Kernel::new(&module, &module, &outline::hints(expanded), true)
}

/// shaderc validates a module only as a step of optimizing it. So this puts the whole shader behind
/// a branch that is never taken: it is validated, and then removed before the optimizer works on
/// it.
fn validate(compiler: &Linked, source: &Source<'_>, expanded: &str) -> Result<(), Error> {
    let text = format!("{}\n\n#undef main\nvoid main() {{ if (false) vka_main(); }}", source.text);
    let defines = [("main".into(), "vka_main".into())];
    let hidden = Source { text: &text, defines: &defines, ..*source };
    // With `#ifdef main`, the code that is validated could differ from the code that runs.
    let [expanded, renamed] =
        [expanded, &compiler.preprocess(&hidden)?].map(|text| text.replace("vka_main", "main"));
    let mut validated = outline::tokens(&renamed);
    if !outline::tokens(&expanded).all(|token| validated.next() == Some(token)) {
        bail!("{}: it cannot define or test a macro named `main`", source.name);
    }
    compiler.compile(&hidden, true).map(drop)
}
