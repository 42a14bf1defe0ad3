//! From the names in a shader to those in Rust.

use std::collections::HashMap;

use crate::error::{Result, bail};

/// Where a kernel lies in the generated code. The names are spelled as its files are.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct KernelPath {
    pub modules: Vec<String>,
    pub name: String,
}

impl KernelPath {
    /// The modules that lead to it, each with `::` after it.
    pub fn folder(&self) -> String {
        self.modules.iter().map(|name| escape(&snake(name)) + "::").collect()
    }

    pub fn struct_name(&self) -> String {
        escape(&camel(&self.name))
    }

    /// The name of the module that holds its types.
    pub fn module_name(&self) -> String {
        escape(&snake(&self.name))
    }

    /// Its modules and its own name, in snake case.
    pub fn parts(&self) -> Vec<String> {
        self.modules.iter().chain([&self.name]).map(|name| snake(name)).collect()
    }

    /// Whether two kernels at these paths would define one name twice.
    pub fn clashes_with(&self, other: &Self) -> bool {
        let same_struct = |it: &Self| (it.folder(), it.struct_name());
        same_struct(self) == same_struct(other)
            || self.parts().iter().zip(&other.parts()).all(|(own, other)| own == other)
    }
}

/// The name of a field or module, before keywords are escaped.
pub(crate) fn snake(name: &str) -> String {
    start_well(heck::ToSnakeCase::to_snake_case(name))
}

/// The name of a type, before keywords are escaped.
pub(crate) fn camel(name: &str) -> String {
    start_well(heck::ToUpperCamelCase::to_upper_camel_case(name))
}

fn start_well(name: String) -> String {
    match name.chars().next() {
        None => "unnamed".into(),
        Some('0'..='9') => format!("_{name}"),
        Some(_) => name,
    }
}

/// Makes a keyword usable as an identifier.
pub(crate) fn escape(name: &str) -> String {
    const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else \
        enum extern false final fn for gen if impl in let loop macro match mod move mut override \
        priv pub ref return static struct trait true try type typeof unsafe unsized use virtual \
        where while yield";
    if matches!(name, "self" | "Self" | "super" | "crate") {
        // These four have no raw form.
        format!("{name}_")
    } else if KEYWORDS.split(' ').any(|keyword| keyword == name) {
        format!("r#{name}")
    } else {
        name.into()
    }
}

/// Fails if two of these would be one field of a Rust struct. Each is a kind of thing, such as
/// "buffer", and its name.
pub(crate) fn check_distinct<'a>(all: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
    let mut seen = HashMap::new();
    for (kind, name) in all {
        let field = escape(&snake(name));
        let Some((first_kind, first)) = seen.insert(field.clone(), (kind, name)) else { continue };
        let both = match (first_kind, first) == (kind, name) {
            true => format!("two {kind}s are named `{name}`, and"),
            false => format!("the {first_kind} `{first}` and the {kind} `{name}`"),
        };
        bail!("{both} would be the same field `{field}` in Rust; rename one");
    }
    Ok(())
}
