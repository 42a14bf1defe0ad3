//! Writes the trait of a set of generic kernels, and implements it for each of their types.
//!
//! The trait has a hidden method for each thing that differs between the instances of a kernel. The
//! kernel's generic code calls those methods.

use super::code::{Code, emit};
use super::types::plain;
use crate::generic::Bound;
use crate::interface::{Scalar, Type};
use crate::names::snake;

pub(super) struct Trait<'a> {
    pub bound: &'a Bound,
    /// For each associated type, its definition for each element type.
    types: Vec<Vec<Type>>,
    methods: Vec<Method>,
}

struct Method {
    /// The signature, starting with the method's name.
    signature: String,
    /// One body for each element type.
    bodies: Vec<Code>,
}

impl<'a> Trait<'a> {
    pub fn new(bound: &'a Bound) -> Self {
        Self { bound, types: Vec::new(), methods: Vec::new() }
    }

    /// Returns the index of the associated type that is `all[i]` for element type `i`.
    pub fn associated_type(&mut self, all: &[Type]) -> usize {
        self.types.iter().position(|old| old == all).unwrap_or_else(|| {
            self.types.push(all.into());
            self.types.len() - 1
        })
    }

    /// Adds a method, and returns its name. `signature` is what follows the name, and `body` writes
    /// the body for the element type with that index. Paths in both are relative to the root of the
    /// generated code.
    pub fn method(
        &mut self,
        job: &str,
        signature: &str,
        body: impl Fn(&mut Code, usize),
    ) -> String {
        let name = format!("__{job}_{}", self.methods.len());
        let write = |at| {
            let mut code = Code::default();
            body(&mut code, at);
            code
        };
        let bodies = (0..self.bound.elements.len()).map(write).collect();
        self.methods.push(Method { signature: format!("{name}{signature}"), bodies });
        name
    }

    pub fn write(&self, code: &mut Code) {
        let name = &self.bound.name;
        let elements: Vec<_> = self.bound.elements.iter().map(|it| it.ty()).collect();
        let listed: Vec<_> = elements.iter().map(|ty| format!("`{ty}`")).collect();
        let listed = listed.join(", ");
        // No other type may implement the trait, since safe code relies on its hidden methods.
        let sealed = format!("__sealed_{}", snake(name));
        emit!(code, "");
        code.allow();
        emit!(code, "mod {sealed} {{ pub trait Sealed {{}} }}");

        code.doc(&format!("The types that a set of generic kernels is compiled for: {listed}."));
        code.allow();
        emit!(code, "#[diagnostic::on_unimplemented(");
        emit!(code, "message = \"the kernels of `{name}` are not compiled for `{{Self}}`\",");
        emit!(
            code,
            "note = \"they are compiled for {listed}; generic code needs the bound `{name}`\","
        );
        emit!(code, ")]");
        emit!(code, "pub trait {name}: {sealed}::Sealed + {} {{", supertraits(&elements, "Self"));
        let converts = scalars(&elements).is_some();
        if converts {
            code.doc("Converts as `as` does.");
            emit!(code, "fn from_f64(value: f64) -> Self;");
            code.doc("Converts as `as` does.");
            emit!(code, "fn to_f64(self) -> f64;");
        }
        for (index, all) in self.types.iter().enumerate() {
            let ty = format!("Self::__Type{index}");
            emit!(code, "#[doc(hidden)]");
            emit!(code, "type __Type{index}: {};", supertraits(all, &ty));
        }
        for method in &self.methods {
            emit!(code, "#[doc(hidden)]");
            emit!(code, "fn {};", method.signature);
        }
        emit!(code, "}}");

        for (at, element) in elements.iter().enumerate() {
            let ty = plain(element);
            emit!(code, "impl {sealed}::Sealed for {ty} {{}}");
            code.allow();
            emit!(code, "impl {name} for {ty} {{");
            if converts {
                write_conversions(code, element);
            }
            for (index, all) in self.types.iter().enumerate() {
                emit!(code, "type __Type{index} = {};", plain(&all[at]));
            }
            for method in &self.methods {
                emit!(code, "#[inline]");
                emit!(code, "fn {} {{", method.signature);
                code.append(&method.bodies[at]);
                emit!(code, "}}");
            }
            emit!(code, "}}");
        }
    }
}

fn write_conversions(code: &mut Code, element: &Type) {
    let (from, to) = match element {
        Type::Scalar(Scalar::Float(2)) => ("Self::from_f64(value)", "Self::to_f64(self)"),
        Type::Scalar(Scalar::Float(8)) => ("value", "self"),
        _ => ("value as Self", "self as f64"),
    };
    emit!(code, "#[inline]");
    emit!(code, "fn from_f64(value: f64) -> Self {{ {from} }}");
    emit!(code, "#[inline]");
    emit!(code, "fn to_f64(self) -> f64 {{ {to} }}");
}

fn scalars(all: &[Type]) -> Option<Vec<Scalar>> {
    all.iter().map(|ty| if let Type::Scalar(it) = ty { Some(*it) } else { None }).collect()
}

/// The traits that all these types have, for the bounds of the type `this`.
fn supertraits(all: &[Type], this: &str) -> String {
    let mut traits: Vec<String> = vec!["::vkarena::Pod".into()];
    let mut core = |paths: &[&str]| traits.extend(paths.iter().map(|it| format!("::core::{it}")));
    core(&["fmt::Debug", "cmp::PartialEq", "marker::Send", "marker::Sync"]);
    let Some(scalars) = scalars(all) else { return traits.join(" + ") };
    core(&["default::Default", "fmt::Display", "cmp::PartialOrd"]);
    for operator in ["Add", "Sub", "Mul", "Div"] {
        core(&[&format!("ops::{operator}<Output = {this}>"), &format!("ops::{operator}Assign")]);
    }
    if !scalars.iter().any(|it| matches!(it, Scalar::Uint(_))) {
        core(&[&format!("ops::Neg<Output = {this}>")]);
    }
    if scalars.iter().all(|it| it.bytes() >= 4) {
        let floats = scalars.iter().all(|it| matches!(it, Scalar::Float(_)));
        traits.push(format!(
            "::vkarena::__private::{}",
            if floats { "OpsFloat" } else { "OpsNumber" }
        ));
    }
    traits.join(" + ")
}
