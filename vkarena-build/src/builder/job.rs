//! One module to compile: a kernel, or a generic kernel for one of its types.

use std::path::PathBuf;

use super::discover::Plan;
use crate::error::{Error, Result};
use crate::generic::Element;
use crate::glsl::{self, Scan};

/// A kernel and its source text.
pub(super) struct Shader {
    pub plan: Plan,
    pub path: PathBuf,
    pub text: String,
    pub includes: Scan,
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub shader: &'a Shader,
    pub element: Option<Element>,
}

impl Shader {
    /// The modules to compile: one for each type of its bound, in order.
    pub fn jobs(&self) -> Vec<Job<'_>> {
        let job = |element| Job { shader: self, element };
        match &self.plan.bound {
            Some(bound) => bound.elements.iter().map(|&element| job(Some(element))).collect(),
            None => vec![job(None)],
        }
    }
}

impl Job<'_> {
    /// The defines that the build script chose.
    pub fn defines(self) -> Vec<(String, String)> {
        self.shader.plan.defines.iter().cloned().chain(self.element.map(Element::define)).collect()
    }

    /// The defines that the compiler gets.
    pub fn all_defines(self) -> Vec<(String, String)> {
        let mut defines = self.element.map(Element::derived_defines).unwrap_or_default();
        let chosen = self.defines();
        defines.retain(|(name, _)| chosen.iter().all(|(other, _)| other != name));
        [defines, chosen].concat()
    }

    /// The text that the compiler gets.
    pub fn text(self) -> Result<String> {
        let Shader { text, path, .. } = self.shader;
        let text = glsl::prepare(text).map_err(|error| error.within(path.display()))?;
        Ok(match self.element.and_then(Element::extension) {
            Some(extension) => glsl::require_extension(&text, &extension),
            None => text,
        })
    }

    /// Adds the variant and the type to an error.
    pub fn locate(self, mut error: Error) -> Error {
        if let Some(element) = self.element {
            error = error.within(format!("with T = {}", element.ty()));
        }
        match &self.shader.plan.variant {
            Some(variant) => error.within(format!("in the variant {variant}")),
            None => error,
        }
    }
}
