//! Writes a struct or a block of a shader as a Rust struct with the same layout.

use std::ops::Range;

use super::code::{Code, emit};
use super::types::{RustStruct, Scope, Types, plain};
use crate::interface::{Struct, Type};
use crate::names::{escape, snake};

struct Field {
    name: String,
    ty: String,
    /// `None` for padding.
    doc: Option<String>,
}

/// The padding before the member at `index`, or after the last member.
pub(super) fn gap(layout: &Struct, index: usize) -> Range<u32> {
    let start = layout.members[..index].last().map_or(0, |it| it.offset + it.ty.bytes());
    start..layout.members.get(index).map_or(layout.bytes, |it| it.offset)
}

pub(super) fn write(code: &mut Code, types: &Types<'_, '_>, it: &RustStruct, name: &str) {
    let fields = fields(types, it);
    let (parameter, ty) = match it.bound {
        Some(_) => (format!("<T: {}>", types.bound(Scope::Module)), format!("self::{name}<T>")),
        None => (String::new(), name.to_owned()),
    };
    let is_packed = |it: &&Struct| struct_alignment(it) < widest_member(it);
    let packed = it.layouts.iter().filter(is_packed).map(struct_alignment).min();

    code.doc(&match it.bound {
        Some(_) => format!("`{}`, laid out as the shader has it for each `T`.", it.name),
        None => {
            format!("`{}`, laid out as the shader has it: {} bytes.", it.name, it.layouts[0].bytes)
        }
    });
    emit!(code, "#[repr(C{})]", packed.map(|it| format!(", packed({it})")).unwrap_or_default());
    if it.bound.is_some() {
        emit!(code, "#[derive(Clone, Copy)]");
    } else {
        let pod = "::vkarena::bytemuck::Pod, ::vkarena::bytemuck::Zeroable";
        emit!(code, "#[derive(Clone, Copy, {pod})]");
        emit!(code, "#[bytemuck(crate = \"::vkarena::bytemuck\")]");
    }
    emit!(code, "pub struct {name}{parameter} {{");
    for field in &fields {
        match &field.doc {
            Some(doc) => code.doc(doc),
            None => code.line("#[doc(hidden)]"),
        }
        emit!(code, "pub {}: {},", field.name, field.ty);
    }
    emit!(code, "}}");
    if it.bound.is_some() {
        emit!(code, "::vkarena::__pod!({ty}, T: {});", types.bound(Scope::Module));
    }

    emit!(code, "impl{parameter} {ty} {{");
    write_new(code, &fields);
    emit!(code, "}}");
    write_traits(code, &fields, name, [&parameter, &ty], packed.is_some());
    write_layout_checks(code, types, it, name);
}

fn fields(types: &Types<'_, '_>, it: &RustStruct) -> Vec<Field> {
    let (layout, mut fields) = (&it.layouts[0], Vec::new());
    for (at, padding) in it.padding.iter().enumerate() {
        if let Some(ty) = padding {
            let name = format!("_pad{}", gap(layout, at).start);
            fields.push(Field { name, ty: types.spell(ty, Scope::Module), doc: None });
        }
        if let Some(member) = layout.members.get(at) {
            fields.push(Field {
                name: escape(&snake(&member.name)),
                ty: types.spell(&it.members[at], Scope::Module),
                doc: Some(match it.bound {
                    Some(_) => format!("`{}`.", member.name),
                    None => format!("`{}`, at byte {}.", member.name, member.offset),
                }),
            });
        }
    }
    fields
}

fn write_new(code: &mut Code, fields: &[Field]) {
    let (mut parameters, mut values) = (String::new(), String::new());
    for Field { name, ty, doc } in fields {
        if doc.is_some() {
            parameters += &format!("{name}: {ty}, ");
            values += &format!("{name}, ");
        } else {
            values += &format!("{name}: ::vkarena::__private::zeroed(), ");
        }
    }
    code.doc("From its members, with any padding zeroed.");
    emit!(code, "pub const fn new({parameters}) -> Self {{");
    emit!(code, "Self {{ {values}}}");
    emit!(code, "}}");
}

/// `PartialEq` and `Debug` leave the padding out.
fn write_traits(code: &mut Code, fields: &[Field], name: &str, header: [&str; 2], packed: bool) {
    // Braces copy a field, since a field of a packed struct cannot be borrowed.
    let get = |of: &str, field: &str| match packed {
        true => format!("({{ {of}.{field} }})"),
        false => format!("{of}.{field}"),
    };
    let (mut equal, mut shown) = (String::new(), String::new());
    for Field { name, .. } in fields.iter().filter(|field| field.doc.is_some()) {
        equal += &format!(" && {} == {}", get("self", name), get("_other", name));
        shown += &format!(".field({name:?}, &{})", get("self", name));
    }
    let [parameter, ty] = header;
    emit!(code, "impl{parameter} ::core::default::Default for {ty} {{");
    emit!(code, "fn default() -> Self {{ ::vkarena::__private::zeroed() }}");
    emit!(code, "}}");
    emit!(code, "impl{parameter} ::core::cmp::PartialEq for {ty} {{");
    emit!(code, "fn eq(&self, _other: &Self) -> bool {{ true{equal} }}");
    emit!(code, "}}");
    emit!(code, "impl{parameter} ::core::fmt::Debug for {ty} {{");
    emit!(code, "fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{");
    emit!(code, "f.debug_struct({name:?}){shown}.finish()");
    emit!(code, "}}");
    emit!(code, "}}");
}

/// The fields' sizes add up to the size that is checked here, so rustc has added no padding.
fn write_layout_checks(code: &mut Code, types: &Types<'_, '_>, it: &RustStruct, name: &str) {
    emit!(code, "const _: () = {{");
    for (at, layout) in it.layouts.iter().enumerate() {
        let ty = match types.generic.as_ref().filter(|_| it.bound.is_some()) {
            Some(generic) => format!("{name}<{}>", plain(&generic.bound.elements[at].ty())),
            None => name.into(),
        };
        emit!(code, "::core::assert!(::core::mem::size_of::<{ty}>() == {});", layout.bytes);
        for member in &layout.members {
            let (field, offset) = (escape(&snake(&member.name)), member.offset);
            emit!(code, "::core::assert!(::core::mem::offset_of!({ty}, {field}) == {offset});");
        }
    }
    emit!(code, "}};");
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

/// The alignment of the Rust struct. It is less than that of the widest member if the size is not a
/// multiple of that, as in a header of a `double` and a `float` before an array of floats.
fn struct_alignment(it: &Struct) -> u32 {
    let mut bits = widest_member(it) | it.bytes;
    for member in it.members.iter().filter(|it| it.offset % alignment(&it.ty) != 0) {
        bits |= member.offset;
    }
    1 << bits.trailing_zeros()
}
