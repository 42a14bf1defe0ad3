//! Writes the structs of a kernel's module.

use std::collections::HashMap;

use super::code::{Code, emit};
use crate::error::{Result, bail};
use crate::interface::{Scalar, Struct, Type};
use crate::names::{camel, escape, snake};

/// The path at which each struct was first written. Other kernels that have one of the same name
/// and layout re-export it, so that their buffers fit together.
pub(super) type Homes = HashMap<Struct, String>;

/// The structs that one kernel names.
pub(super) struct Types<'a> {
    /// From the root of the generated code.
    module: &'a [String],
    homes: &'a mut Homes,
    /// With their Rust names, each after those that it holds.
    structs: Vec<(Struct, String)>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a [String], homes: &'a mut Homes) -> Self {
        Self { module, homes, structs: Vec::new() }
    }

    /// Takes in the structs within `ty`. If a struct has a second layout here, as it may in a
    /// `uniform` block, that one's name ends in `suffix`.
    pub fn add(&mut self, ty: &Type, suffix: &str) -> Result<()> {
        match ty {
            Type::Array(element, _) => self.add(element, suffix),
            Type::Struct(new) if self.structs.iter().all(|(old, _)| old != new) => {
                for member in &new.members {
                    self.add(&member.ty, suffix)?;
                }
                let plain = camel(&new.name);
                if let Some(old) = self.named(&plain).filter(|old| old.name != new.name) {
                    bail!("`{}` and `{}` would both be `{plain}`; rename one", old.name, new.name);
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

    pub fn named(&self, name: &str) -> Option<&Struct> {
        self.structs.iter().find(|(_, taken)| taken == name).map(|(it, _)| it)
    }

    /// Spells a type that was added. `prefix` leads to the kernel's module.
    pub fn spell(&self, ty: &Type, prefix: &str) -> String {
        match ty {
            Type::Scalar(it) => scalar(*it),
            Type::Array(element, len) => format!("[{}; {len}]", self.spell(element, prefix)),
            Type::Padded(it) => format!("::vkarena::Padded<[{}; 3]>", scalar(*it)),
            Type::Struct(it) => {
                let (_, name) = self.structs.iter().find(|(old, _)| old == it).expect("was added");
                format!("{prefix}{}", escape(name))
            }
        }
    }

    pub fn write(&mut self, code: &mut Code) {
        for (it, name) in &self.structs {
            let name = escape(name);
            if let Some(home) = self.homes.get(it) {
                emit!(code, "pub use {}{home} as {name};", "super::".repeat(self.module.len()));
            } else {
                self.write_struct(code, it, &name);
                self.homes.insert(it.clone(), format!("{}::{name}", self.module.join("::")));
            }
        }
    }

    fn write_struct(&self, code: &mut Code, it: &Struct, name: &str) {
        let fields: Vec<_> = (it.members.iter())
            .map(|member| (escape(&snake(&member.name)), self.spell(&member.ty, ""), member))
            .collect();
        code.doc(&format!("`{}`, laid out as the shader has it: {} bytes.", it.name, it.bytes));
        match struct_alignment(it) {
            packed if packed < widest_member(it) => emit!(code, "#[repr(C, packed({packed}))]"),
            _ => emit!(code, "#[repr(C)]"),
        }
        emit!(
            code,
            "#[derive(Clone, Copy, ::vkarena::bytemuck::Pod, ::vkarena::bytemuck::Zeroable)]"
        );
        emit!(code, "#[bytemuck(crate = \"::vkarena::bytemuck\")]");
        emit!(code, "pub struct {name} {{");
        let (mut end, mut padding) = (0, String::new());
        let mut pad = |code: &mut Code, from: u32, to: u32| {
            if from < to {
                emit!(code, "#[doc(hidden)]");
                emit!(code, "pub _pad{from}: [u8; {}],", to - from);
                padding += &format!("_pad{from}: [0; {}], ", to - from);
            }
        };
        for (field, ty, member) in &fields {
            pad(code, end, member.offset);
            code.doc(&format!("`{}`, at byte {}.", member.name, member.offset));
            emit!(code, "pub {field}: {ty},");
            end = member.offset + member.ty.bytes();
        }
        pad(code, end, it.bytes);
        emit!(code, "}}");

        let each = |text: &dyn Fn(&str, &str) -> String| -> String {
            fields.iter().map(|(field, ty, _)| text(field, ty)).collect()
        };
        emit!(code, "impl {name} {{");
        code.doc("From its members, with any padding zeroed.");
        emit!(
            code,
            "pub const fn new({}) -> Self {{",
            each(&|field, ty| format!("{field}: {ty}, "))
        );
        emit!(code, "Self {{ {}{padding}}}", each(&|field, _| format!("{field}, ")));
        emit!(code, "}}");
        emit!(code, "}}");
        // These leave the padding out. Braces copy a field, which a packed struct cannot lend.
        let packed = struct_alignment(it) < widest_member(it);
        let get = |of: &str, field: &str| match packed {
            true => format!("({{ {of}.{field} }})"),
            false => format!("{of}.{field}"),
        };
        let equal =
            each(&|field, _| format!(" && {} == {}", get("self", field), get("_other", field)));
        let shown = each(&|field, _| format!(".field({field:?}, &{})", get("self", field)));
        emit!(code, "impl ::core::default::Default for {name} {{");
        emit!(code, "fn default() -> Self {{ ::vkarena::bytemuck::Zeroable::zeroed() }}");
        emit!(code, "}}");
        emit!(code, "impl ::core::cmp::PartialEq for {name} {{");
        emit!(code, "fn eq(&self, _other: &Self) -> bool {{ true{equal} }}");
        emit!(code, "}}");
        emit!(code, "impl ::core::fmt::Debug for {name} {{");
        emit!(code, "fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{");
        emit!(code, "f.debug_struct({name:?}){shown}.finish()");
        emit!(code, "}}");
        emit!(code, "}}");

        emit!(code, "const _: () = {{");
        emit!(code, "::core::assert!(::core::mem::size_of::<{name}>() == {});", it.bytes);
        for (field, _, member) in &fields {
            let offset = member.offset;
            emit!(code, "::core::assert!(::core::mem::offset_of!({name}, {field}) == {offset});");
        }
        emit!(code, "}};");
    }
}

pub(super) fn scalar(scalar: Scalar) -> String {
    match scalar {
        Scalar::Float(2) => "::vkarena::half::f16".into(),
        _ => scalar.to_string(),
    }
}

/// The alignment of its Rust type.
fn alignment(ty: &Type) -> u32 {
    match ty {
        Type::Scalar(scalar) | Type::Padded(scalar) => scalar.bytes(),
        Type::Array(element, _) => alignment(element),
        Type::Struct(inner) => struct_alignment(inner),
    }
}

fn widest_member(it: &Struct) -> u32 {
    it.members.iter().map(|member| alignment(&member.ty)).max().unwrap_or(1)
}

/// Less than its widest member's where the size is no multiple of that, as in a header of a
/// `double` and a `float` before an array of floats.
fn struct_alignment(it: &Struct) -> u32 {
    let mut bits = widest_member(it) | it.bytes;
    for member in it.members.iter().filter(|it| it.offset % alignment(&it.ty) != 0) {
        bits |= member.offset;
    }
    1 << bits.trailing_zeros()
}
