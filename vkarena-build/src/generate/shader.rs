//! Writes the statics that hold a module's SPIR-V and tell the library what it binds.

use super::Instance;
use super::code::{Code, emit};
use super::operation::Operation;
use crate::interface::{Descriptor, Interface, Resource};
use crate::names::snake;

/// Writes the statics. The last is `__SHADER`, and `name` identifies it in errors and profiles.
pub(super) fn write(code: &mut Code, Instance { kernel, spirv_file }: &Instance, name: &str) {
    let Interface { descriptors, constants, push_bytes, .. } = &kernel.interface;
    let (words, is_operation) = (kernel.spirv.len(), Operation::of(&kernel.interface).is_some());
    emit!(code, "use ::vkarena::__private as __vka;");
    emit!(code, "static __SPIRV: [u32; {words}] =");
    emit!(code, "    ::vkarena::__words!(::core::include_bytes!({spirv_file:?}), {words});");
    emit!(code, "static __BINDINGS: [__vka::Binding; {}] = [", descriptors.len());
    for Descriptor { name, count, resource, .. } in descriptors {
        let field = snake(name);
        let name = if is_operation { Operation::public_name(&field) } else { &field };
        emit!(code, "__vka::Binding {{");
        emit!(code, "name: __vka::Cow::Borrowed({name:?}),");
        emit!(code, "count: {},", count.unwrap_or(1));
        emit!(code, "kind: __vka::BindingKind::{},", binding_kind(resource));
        emit!(code, "}},");
    }
    emit!(code, "];");
    emit!(code, "static __SHADER: __vka::Shader = __vka::Shader {{");
    emit!(code, "name: __vka::Cow::Borrowed({name:?}),");
    emit!(code, "spirv: __vka::Cow::Borrowed(&__SPIRV),");
    emit!(code, "bindings: __vka::Cow::Borrowed(&__BINDINGS),");
    emit!(code, "push_bytes: {push_bytes},");
    emit!(code, "constants: __vka::Cow::Borrowed(&[");
    for it in constants {
        emit!(code, "__vka::Constant {{ id: {}, bytes: {} }},", it.id, it.scalar.bytes());
    }
    emit!(code, "]),");
    emit!(code, "folds: {},", kernel.folds);
    emit!(code, "id: __vka::ShaderId::new(),");
    emit!(code, "}};");
}

fn binding_kind(resource: &Resource) -> String {
    let image = |shape, number| {
        format!("shape: __vka::Shape::{shape:?}, number: __vka::Number::{number:?}")
    };
    match resource {
        Resource::Storage { writes, min_bytes, .. } => {
            format!("Storage {{ writes: {writes}, min_bytes: {min_bytes} }}")
        }
        Resource::Uniform(block) => format!("Uniform {{ bytes: {} }}", block.bytes),
        Resource::Sampled { shape, number, plain } => {
            format!("Sampled {{ {}, plain: {plain} }}", image(shape, number))
        }
        Resource::Image { shape, number, format, writes } => {
            format!("Image {{ {}, format: {format}, writes: {writes} }}", image(shape, number))
        }
        Resource::Texels { number } => format!("Texels {{ number: __vka::Number::{number:?} }}"),
    }
}
