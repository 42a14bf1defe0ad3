//! Finds one Rust type that covers what every instance of a kernel declares, and names the structs.
//!
//! A plain kernel has one instance, and a generic one has an instance for each type of its bound.
//! A `Vec<Type>` or a `Vec<Struct>` here has one entry for each instance.

use std::collections::HashMap;

use super::bound::Trait;
use super::code::{Code, emit, to_root};
use super::structs;
use crate::error::{Result, bail};
use crate::interface::{Scalar, Struct, Type};
use crate::names::{KernelPath, camel, escape};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum RustType {
    Scalar(Scalar),
    /// The parameter `T`.
    Element,
    Array(Box<RustType>, u32),
    /// `Padded<[_; 3]>` with this component type.
    Padded(Box<RustType>),
    Struct(RustStruct),
    /// Any other type that depends on `T`. It is the trait's associated type with this index.
    Associated(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RustStruct {
    /// As the shader spells it.
    pub name: String,
    /// The name of the trait, if it is generic.
    pub bound: Option<String>,
    /// One for each instance; only one if it is not generic.
    pub layouts: Vec<Struct>,
    pub members: Vec<RustType>,
    /// The bytes before each member, and those after the last, where there are any.
    pub padding: Vec<Option<RustType>>,
}

/// The path at which each struct was first written. Other kernels that have one of the same name
/// and layout re-export it, so that their buffers fit together.
pub(super) type Homes = HashMap<RustStruct, String>;

/// Where in the generated code a path is written, which decides how it is spelled.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    /// Beside the kernel's struct.
    Folder,
    /// In the kernel's own module.
    Module,
}

/// The types that one kernel names.
pub(super) struct Types<'a, 'b> {
    path: &'a KernelPath,
    pub generic: Option<&'a mut Trait<'b>>,
    /// The structs and their Rust names. Each comes after the structs that it contains.
    structs: Vec<(RustStruct, String)>,
}

impl RustType {
    pub fn is_generic(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Element | Self::Associated(_) => true,
            Self::Array(inner, _) | Self::Padded(inner) => inner.is_generic(),
            Self::Struct(inner) => inner.bound.is_some(),
        }
    }
}

impl<'a, 'b> Types<'a, 'b> {
    pub fn new(path: &'a KernelPath, generic: Option<&'a mut Trait<'b>>) -> Self {
        Self { path, generic, structs: Vec::new() }
    }

    /// The Rust type of the argument `name`. If a struct in it has a second layout in this kernel,
    /// as it may in a `uniform` block, that one's name ends in `suffix`.
    pub fn add(&mut self, name: &str, all: &[Type], suffix: &str) -> Result<RustType> {
        let Some(ty) = self.unify(all) else {
            let all: Vec<_> = all.iter().map(Type::to_string).collect();
            bail!(
                "no one Rust type fits `{name}` for every T ({}); give it the same members and \
                 array lengths for each, or make variants of the kernel",
                all.join(", ")
            );
        };
        self.name_structs(&ty, suffix)?;
        Ok(ty)
    }

    fn unify(&mut self, all: &[Type]) -> Option<RustType> {
        let elements = self.generic.iter().flat_map(|it| &it.bound.elements).map(|it| it.ty());
        if elements.eq(all.iter().cloned()) {
            return Some(RustType::Element);
        }
        let by_parts = match &all[0] {
            Type::Scalar(one) => is_same(all).then_some(RustType::Scalar(*one)),
            Type::Array(_, len) => each(all, |ty| match ty {
                Type::Array(element, other) if other == len => Some((**element).clone()),
                _ => None,
            })
            .and_then(|elements| Some(RustType::Array(Box::new(self.unify(&elements)?), *len))),
            Type::Padded(_) => each(all, |ty| match ty {
                Type::Padded(scalar) => Some(Type::Scalar(*scalar)),
                _ => None,
            })
            .and_then(|scalars| Some(RustType::Padded(Box::new(self.unify(&scalars)?)))),
            Type::Struct(_) => each(all, |ty| match ty {
                Type::Struct(layout) => Some(layout.clone()),
                _ => None,
            })
            .and_then(|layouts| self.unify_structs(layouts)),
        };
        by_parts.or_else(|| self.associated(all))
    }

    fn unify_structs(&mut self, mut layouts: Vec<Struct>) -> Option<RustType> {
        let names = |it: &Struct| it.members.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
        if !is_same(&layouts.iter().map(names).collect::<Vec<_>>()) {
            return None;
        }
        let count = layouts[0].members.len();
        let member = |at: usize| each(&layouts, |it| Some(it.members[at].ty.clone()));
        let members = (0..count).map(|at| self.unify(&member(at)?)).collect::<Option<Vec<_>>>()?;
        let mut padding = Vec::new();
        for at in 0..=count {
            let gaps: Vec<_> = layouts.iter().map(|it| structs::gap(it, at).len() as u32).collect();
            let byte = Scalar::Uint(1);
            let bytes = |&len: &u32| Some(Type::Array(Box::new(Type::Scalar(byte)), len));
            padding.push(match (is_same(&gaps), gaps[0]) {
                (true, 0) => None,
                (true, len) => Some(RustType::Array(Box::new(RustType::Scalar(byte)), len)),
                (false, _) => Some(self.associated(&each(&gaps, bytes)?)?),
            });
        }
        let is_generic = members.iter().chain(padding.iter().flatten()).any(RustType::is_generic);
        let generic = self.generic.as_ref().filter(|_| is_generic);
        // Reflection names a padded array element after its type: `Padded_f32`, `Padded_f64`.
        let name = match generic.is_some() && layouts[0].name.starts_with("Padded_") {
            true => "Padded_T".into(),
            false => layouts[0].name.clone(),
        };
        layouts.truncate(if is_generic { usize::MAX } else { 1 });
        let bound = generic.map(|it| it.bound.name.clone());
        Some(RustType::Struct(RustStruct { name, bound, layouts, members, padding }))
    }

    fn associated(&mut self, all: &[Type]) -> Option<RustType> {
        fn is_numbers(ty: &Type) -> bool {
            match ty {
                Type::Scalar(Scalar::Bool) | Type::Struct(_) => false,
                Type::Scalar(_) | Type::Padded(_) => true,
                Type::Array(element, _) => is_numbers(element),
            }
        }
        let generic = self.generic.as_mut().filter(|_| all.iter().all(is_numbers))?;
        Some(RustType::Associated(generic.associated_type(all)))
    }

    fn name_structs(&mut self, ty: &RustType, suffix: &str) -> Result<()> {
        match ty {
            RustType::Array(element, _) => self.name_structs(element, suffix),
            RustType::Struct(new) if self.structs.iter().all(|(old, _)| old != new) => {
                for member in &new.members {
                    self.name_structs(member, suffix)?;
                }
                let plain = camel(&new.name);
                if let Some(old) = self.named(&plain).filter(|old| old.name != new.name) {
                    bail!(
                        "the structs or blocks `{}` and `{}` would both be `{plain}` in Rust; \
                         rename one",
                        old.name,
                        new.name
                    );
                }
                let mut name = plain.clone();
                for count in 1.. {
                    match (self.named(&name), count) {
                        (None, _) => break,
                        (Some(_), 1) => name = format!("{plain}{suffix}"),
                        (Some(_), _) => name = format!("{plain}{suffix}{count}"),
                    }
                }
                self.structs.push((new.clone(), name));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub fn named(&self, name: &str) -> Option<&RustStruct> {
        self.structs.iter().find(|(_, taken)| taken == name).map(|(it, _)| it)
    }

    /// The path of the trait. Empty if the kernel is not generic.
    pub fn bound(&self, scope: Scope) -> String {
        let depth = self.path.modules.len() + usize::from(matches!(scope, Scope::Module));
        self.generic.iter().map(|it| format!("{}{}", to_root(depth), it.bound.name)).collect()
    }

    /// Spells a type that was added.
    pub fn spell(&self, ty: &RustType, scope: Scope) -> String {
        match ty {
            RustType::Scalar(it) => plain(&Type::Scalar(*it)),
            RustType::Element => "T".into(),
            RustType::Array(element, len) => format!("[{}; {len}]", self.spell(element, scope)),
            RustType::Padded(it) => format!("::vkarena::Padded<[{}; 3]>", self.spell(it, scope)),
            RustType::Associated(index) => format!("<T as {}>::__Type{index}", self.bound(scope)),
            RustType::Struct(it) => {
                let (_, name) = self.structs.iter().find(|(old, _)| old == it).expect("was added");
                let module = match scope {
                    Scope::Folder => self.path.module_name(),
                    Scope::Module => "self".into(),
                };
                format!("{module}::{}{}", escape(name), if ty.is_generic() { "<T>" } else { "" })
            }
        }
    }

    pub fn write(&self, code: &mut Code, homes: &mut Homes) {
        for (it, name) in &self.structs {
            let name = escape(name);
            if let Some(home) = homes.get(it) {
                emit!(code, "pub use {}{home} as {name};", to_root(self.path.modules.len() + 1));
            } else {
                structs::write(code, self, it, &name);
                let home = format!("{}{}::{name}", self.path.folder(), self.path.module_name());
                homes.insert(it.clone(), home);
            }
        }
    }
}

/// Spells a type that holds no struct.
pub(super) fn plain(ty: &Type) -> String {
    ty.to_string().replace("f16", "::vkarena::half::f16").replace("Padded", "::vkarena::Padded")
}

pub(super) fn is_same<T: PartialEq>(all: &[T]) -> bool {
    all.iter().all(|it| *it == all[0])
}

/// Applies `part` to each item. Returns `None` if it does so for any of them.
fn each<T, U>(all: &[T], part: impl Fn(&T) -> Option<U>) -> Option<Vec<U>> {
    all.iter().map(part).collect()
}
