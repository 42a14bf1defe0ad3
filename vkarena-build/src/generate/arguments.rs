//! The fields of a kernel's struct, and the statements that hand them to the library.

use super::code::{Code, emit};
use super::types::{RustType, Scope, Types};
use crate::error::{Result, bail};
use crate::interface::{Contents, Descriptor, Interface, Resource, Scalar, Type};
use crate::names::{camel, escape, snake};

/// One field of the kernel's struct.
pub(super) struct Field {
    pub name: String,
    pub ty: String,
    pub doc: String,
    /// The type of its value or of its elements, if the shader declares one.
    pub data: Option<RustType>,
    /// For a buffer with a header: the types of the header and of the array after it.
    headed: Option<[RustType; 2]>,
}

/// Fails unless all instances of a generic kernel have the same arguments, apart from their types.
pub(super) fn check_alike(all: &[&Interface], types: &[Type]) -> Result<()> {
    let outline = |it: &Interface| -> Vec<String> {
        let descriptors = it.descriptors.iter().map(|it| {
            let count = it.count.map(|count| format!("[{count}]")).unwrap_or_default();
            format!("the {} `{}{count}`", outline(&it.resource), it.name)
        });
        let push = it.push.iter().map(|it| format!("the push constant `{}`", it.name));
        let constants = (it.constants.iter())
            .map(|it| format!("the constant `{}` with the id {}", it.name, it.id));
        descriptors.chain(push).chain(constants).collect()
    };
    let first = outline(all[0]);
    for (interface, ty) in all.iter().zip(types).skip(1) {
        let other = outline(interface);
        let differs = (0..first.len().max(other.len())).find(|&at| first.get(at) != other.get(at));
        if let Some(at) = differs {
            let [a, b] = [&first, &other].map(|it| it.get(at).map_or("nothing", String::as_str));
            bail!(
                "a generic kernel needs the same arguments for every T, but where {} has {a}, \
                 {ty} has {b}",
                types[0]
            );
        }
    }
    Ok(())
}

/// A summary of everything that determines the form of a resource's field, for comparing instances.
fn outline(resource: &Resource) -> String {
    use Resource::{Image, Storage};
    let readonly = matches!(resource, Storage { writes: false, .. } | Image { writes: false, .. });
    let headed = matches!(resource, Storage { contents: Contents::Headed { .. }, .. });
    let (before, after) =
        (if readonly { "readonly " } else { "" }, if headed { " with a header" } else { "" });
    format!("{before}{}{after}", resource.kind())
}

/// The types in a resource: that of its field's data, and then those of a header and its array.
fn declared_types(resource: &Resource) -> Vec<Type> {
    match resource {
        Resource::Storage { contents: contents @ Contents::Headed { header, element }, .. } => {
            vec![contents.element(), element.clone(), Type::Struct(header.clone())]
        }
        Resource::Storage { contents, .. } => vec![contents.element()],
        Resource::Uniform(block) => vec![Type::Struct(block.clone())],
        _ => Vec::new(),
    }
}

/// The descriptors, and then the push constants.
pub(super) fn fields(all: &[&Interface], types: &mut Types<'_, '_>) -> Result<Vec<Field>> {
    let descriptors = &all[0].descriptors;
    let mut data = vec![Vec::new(); descriptors.len()];
    // Buffers come first, so that their layout of a struct keeps the plain name.
    for suffix in ["Buffer", "Uniform"] {
        for (at, Descriptor { name, resource, .. }) in descriptors.iter().enumerate() {
            if matches!(resource, Resource::Uniform(_)) != (suffix == "Uniform") {
                continue;
            }
            for part in 0..declared_types(resource).len() {
                let of =
                    |it: &&Interface| declared_types(&it.descriptors[at].resource).remove(part);
                data[at].push(types.add(name, &all.iter().map(of).collect::<Vec<_>>(), suffix)?);
            }
        }
    }
    let mut fields: Vec<_> =
        descriptors.iter().zip(data).map(|(it, data)| descriptor_field(it, &data, types)).collect();
    for (at, member) in all[0].push.iter().enumerate() {
        let each: Vec<_> = all.iter().map(|it| it.push[at].ty.clone()).collect();
        let data = types.add(&member.name, &each, "Push")?;
        fields.push(Field {
            name: escape(&snake(&member.name)),
            ty: types.spell(&data, Scope::Folder),
            doc: format!("The push constant `{}`.", member.name),
            data: Some(data),
            headed: None,
        });
    }
    Ok(fields)
}

fn descriptor_field(descriptor: &Descriptor, data: &[RustType], types: &Types<'_, '_>) -> Field {
    let borrow = |writes: bool| if writes { "&'a mut" } else { "&'a" };
    let spelled = || types.spell(&data[0], Scope::Folder);
    let ty = match &descriptor.resource {
        Resource::Storage { writes, .. } => {
            format!("{} ::vkarena::Slice<{}>", borrow(*writes), spelled())
        }
        Resource::Uniform(_) if descriptor.count.is_some() => format!("&'a {}", spelled()),
        Resource::Uniform(_) => spelled(),
        Resource::Sampled { .. } => "&'a ::vkarena::Image".into(),
        Resource::Image { writes, .. } => format!("{} ::vkarena::Image", borrow(*writes)),
        Resource::Texels { .. } => "::vkarena::Texels<'a>".into(),
    };
    Field {
        name: escape(&snake(&descriptor.name)),
        ty: descriptor.count.map_or(ty.clone(), |count| format!("[{ty}; {count}]")),
        doc: format!("The {} `{}`.", descriptor.resource.kind(), descriptor.name),
        data: data.first().cloned(),
        headed: data.get(1..3).map(|parts| [parts[1].clone(), parts[0].clone()]),
    }
}

/// Writes the items in the kernel's module that describe its fields: the offset of each array that
/// follows a header, and an alias for each type that is an associated type of the bound.
pub(super) fn write_items(code: &mut Code, fields: &[Field], types: &Types<'_, '_>) {
    let bound = types.bound(Scope::Module);
    for field in fields {
        let name = field.name.trim_start_matches("r#");
        if let Some([RustType::Struct(header), element]) = &field.headed {
            let element = types.spell(element, Scope::Module).replace("self::", "");
            code.doc(&format!("The byte of `{name}` at which its array of `{element}` starts."));
            let name = snake(name);
            if header.bound.is_some() {
                let header = types.spell(&RustType::Struct(header.clone()), Scope::Module);
                emit!(code, "pub const fn {name}_array_offset<T: {bound}>() -> usize {{");
                emit!(code, "::core::mem::size_of::<{header}>()");
                emit!(code, "}}");
            } else {
                let (name, bytes) = (name.to_uppercase(), header.layouts[0].bytes);
                emit!(code, "pub const {name}_ARRAY_OFFSET: usize = {bytes};");
            }
        }
        let alias = escape(&camel(name));
        if let Some(ty @ RustType::Associated(_)) = &field.data
            && types.named(&alias).is_none()
            && alias != "Constants"
        {
            code.doc(&format!("The type that `{name}` holds for each `T`."));
            emit!(code, "pub type {alias}<T> = {};", types.spell(ty, Scope::Module));
        }
    }
}

/// Writes the statements that pass the fields of `this` to `arguments`.
pub(super) fn write_binding(code: &mut Code, interface: &Interface) {
    for Descriptor { name, count, resource, .. } in &interface.descriptors {
        let (method, by_value) = match resource {
            Resource::Storage { .. } => ("buffer", false),
            Resource::Uniform(_) => ("uniform", count.is_none()),
            Resource::Sampled { .. } | Resource::Image { .. } => ("image", false),
            Resource::Texels { .. } => ("texels", true),
        };
        let (name, pass) = (escape(&snake(name)), if by_value { "&" } else { "&*" });
        match count {
            None => emit!(code, "arguments.{method}({pass}this.{name});"),
            Some(_) => emit!(code, "for one in &this.{name} {{ arguments.{method}({pass}*one); }}"),
        }
    }
    for member in &interface.push {
        let field = format!("this.{}", escape(&snake(&member.name)));
        match member.ty {
            Type::Scalar(Scalar::Bool) => {
                emit!(code, "arguments.push({}, &({field} as u32));", member.offset)
            }
            _ => emit!(code, "arguments.push({}, &{field});", member.offset),
        }
    }
}
