//! The shaderc library, which the feature `glsl` links.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::LazyLock;

use shaderc::{
    CompileOptions, EnvVersion, IncludeCallbackResult, IncludeType, OptimizationLevel,
    ResolvedInclude, ResourceKind, ShaderKind, TargetEnv,
};

use super::includes::{self, Include};
use super::{Compiler, NOT_ASCII, Source};
use crate::error::{Error, Result};

pub(crate) struct Linked(&'static shaderc::Compiler);

impl Linked {
    pub fn new() -> Result<Self> {
        // Kept for the life of the process: glslang takes 0.1 s to set up its built-in names, and
        // does so again after the last compiler is dropped.
        static SHADERC: LazyLock<Option<shaderc::Compiler>> =
            LazyLock::new(|| shaderc::Compiler::new().ok());
        SHADERC.as_ref().map(Self).ok_or_else(|| Error::new("shaderc did not start"))
    }
}

impl Compiler for Linked {
    fn version(&self) -> &str {
        "shaderc, linked"
    }

    fn preprocess(&self, source: &Source<'_>) -> Result<String> {
        let options = options(source)?;
        let text = self.0.preprocess(source.text, source.name, "main", Some(&options));
        let text = text.map_err(|error| source.error(&message(error)))?;
        // The bindings panic on broken UTF-8, and offer no other way to the text.
        catch_unwind(AssertUnwindSafe(|| text.as_text()))
            .map_err(|_| Error::new(NOT_ASCII).within(source.name))
    }

    fn compile(&self, source: &Source<'_>, optimize: bool) -> Result<(Vec<u32>, String)> {
        let mut options = options(source)?;
        options.set_optimization_level(match optimize {
            true => OptimizationLevel::Performance,
            false => OptimizationLevel::Zero,
        });
        let Source { text, name, .. } = source;
        let made =
            self.0.compile_into_spirv(text, ShaderKind::Compute, name, "main", Some(&options));
        let made = made.map_err(|error| source.error(&message(error)))?;
        Ok((made.as_binary().to_vec(), made.get_warning_messages()))
    }
}

/// The same options as `glslc::OPTIONS`.
fn options<'a>(source: &'a Source<'_>) -> Result<CompileOptions<'a>> {
    use ResourceKind::{Buffer, Image, Sampler, StorageBuffer, Texture};
    let mut options = CompileOptions::new().map_err(|error| Error::new(message(error)))?;
    options.set_target_env(TargetEnv::Vulkan, EnvVersion::Vulkan1_2 as u32);
    // An unused resource with no binding gets binding 0. Numbering the others from 1 keeps it from
    // being mistaken for an alias of one of them.
    options.set_auto_bind_uniforms(true);
    for kind in [Buffer, Image, Sampler, StorageBuffer, Texture] {
        options.set_binding_base(kind, 1);
    }
    for (name, value) in source.defines {
        options.add_macro_definition(name, Some(value));
    }
    options
        .set_include_callback(|name, kind, from, depth| include(source, name, kind, from, depth));
    Ok(options)
}

fn include(
    source: &Source<'_>,
    name: &str,
    kind: IncludeType,
    from: &str,
    depth: usize,
) -> IncludeCallbackResult {
    if depth > includes::MAX_DEPTH {
        return Err(includes::too_deep());
    }
    let include = match source.search_path {
        Some(search) => {
            let from = (!from.starts_with('<')).then(|| Path::new(from));
            search.find(name, kind == IncludeType::Relative, from).ok_or(search.not_found(name))?
        }
        None => Include::built_in(name)
            .ok_or("a kernel compiled at run time can include only the built-in includes")?,
    };
    let content = include.prepared().map_err(|error| error.to_string())?;
    Ok(ResolvedInclude { resolved_name: include.label(), content })
}

/// The compiler's message, which includes the file and the line.
fn message(error: shaderc::Error) -> String {
    let text = match error {
        shaderc::Error::CompilationError(_, text) => text,
        other => other.to_string(),
    };
    // glslang quotes only one byte of a non-ASCII character, and the bindings truncate the message
    // there.
    text.trim_end().replace("' (followed by invalid UTF-8 characters)", NOT_ASCII)
}
