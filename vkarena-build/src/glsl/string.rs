//! Compiles GLSL that a running program supplies.

use super::{Compiler, Source, budget, on_compiler_threads, outline, source};
use crate::error::{Error, bail};
use crate::kernel::Kernel;

/// With every call inlined. The optimizer takes a few seconds over this many.
const MAX_INSTRUCTIONS: u64 = 50_000;

/// Compiles a string that may include the shipped files, and no others.
///
/// # Errors
/// If it is too large, does not compile, or declares what the library cannot bind safely.
pub fn compile_string(name: &str, text: &str) -> Result<Kernel, Error> {
    if name.contains('\0') {
        bail!("the name {name:?} holds a NUL character");
    }
    let named = |error: Error| error.within(name);
    let text = source::tidy(text).map_err(named)?;
    budget::check_source(&text).map_err(named)?;
    let compile = |compiler: Compiler| {
        let mut source = Source { name, text: &text, defines: &[], include_paths: None };
        let expanded = compiler.preprocess(&source)?;
        budget::check_expanded(&expanded).map_err(named)?;
        // The optimizer obeys `[[unroll]]` however long the loop is, and skips an attribute that
        // it does not know. The driver still unrolls what is worth it.
        let no_unroll = [("unroll".to_owned(), "vka_unroll".to_owned())];
        if outline::tokens(&expanded).any(|token| token == "unroll") {
            source.defines = &no_unroll;
        }
        compiler.compile_both(&source, MAX_INSTRUCTIONS)?.kernel(&expanded, true).map_err(named)
    };
    let kernel = on_compiler_threads(1, compile)?.remove(0)?;
    if let Some(what) = kernel.unchecked {
        bail!("{name}: it uses {what}, which no check covers; load it as SPIR-V, which is unsafe");
    }
    Ok(kernel)
}
