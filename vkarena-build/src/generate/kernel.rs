//! Writes one kernel: its struct, its module, and what tells the library how to bind it.

use super::code::{Code, emit};
use super::types::{Homes, Types};
use super::{Item, constants};
use crate::error::{Result, bail};
use crate::interface::{Contents, Descriptor, Interface, Resource, Scalar, Type};
use crate::names::{camel, escape, snake};

/// One field of the kernel's struct.
struct Field {
    name: String,
    ty: String,
    doc: String,
    /// The statement that hands it to `arguments`.
    bind: String,
}

pub(super) fn write(code: &mut Code, item: &Item, homes: &mut Homes) -> Result<()> {
    let interface = &item.kernel.interface;
    let (name, module) = (escape(&camel(&item.name)), escape(&snake(&item.name)));
    let path: Vec<_> =
        item.modules.iter().chain([&item.name]).map(|it| escape(&snake(it))).collect();
    let mut types = Types::new(&path, homes);
    add_types(&mut types, interface)?;
    let fields = fields(interface, &types, &format!("{module}::"));
    let borrows = fields.iter().any(|field| field.ty.contains("'a"));
    let [declared, elided] = if borrows { ["<'a>", "<'_>"] } else { ["", ""] };

    write_doc(code, item);
    code.allow();
    let writes = fields.iter().any(|field| field.ty.contains("'a mut "));
    emit!(code, "#[derive({}Debug)]", if writes { "" } else { "Clone, Copy, " });
    emit!(code, "pub struct {name}{declared} {{");
    for field in &fields {
        code.doc(&field.doc);
        emit!(code, "pub {}: {},", field.name, field.ty);
    }
    emit!(code, "}}");

    code.doc(&format!("The types of `{name}`."));
    code.allow();
    emit!(code, "pub mod {module} {{");
    types.write(code);
    write_offsets(code, interface, &types);
    if !interface.constants.is_empty() {
        constants::write(code, &interface.constants);
    }
    emit!(code, "}}");

    code.allow();
    emit!(code, "const _: () = {{");
    write_shader(code, item);
    write_impls(code, item, &format!("self::{name}{elided}"), &module, &fields);
    emit!(code, "}};");
    Ok(())
}

fn write_doc(code: &mut Code, item: &Item) {
    if item.doc.iter().all(String::is_empty) {
        code.doc(&format!("The kernel of `{}`.", item.file));
    }
    for line in &item.doc {
        code.doc(line);
    }
    if let Some(what) = item.kernel.unchecked {
        code.doc("");
        code.doc(&format!("It uses {what}, so running it takes `unsafe`."));
    }
}

/// Buffers come first, so that their layout of a struct keeps the plain name.
fn add_types(types: &mut Types<'_>, interface: &Interface) -> Result<()> {
    for descriptor in &interface.descriptors {
        if let Resource::Storage { contents, .. } = &descriptor.resource {
            types.add(&contents.element(), "Buffer")?;
            if let Contents::Headed { header, element } = contents {
                types.add(element, "Buffer")?;
                types.add(&Type::Struct(header.clone()), "Buffer")?;
            }
        }
    }
    for descriptor in &interface.descriptors {
        if let Resource::Uniform(block) = &descriptor.resource {
            types.add(&Type::Struct(block.clone()), "Uniform")?;
        }
    }
    for member in &interface.push {
        types.add(&member.ty, "Push")?;
    }
    if let Some(it) = types.named("Constants").filter(|_| !interface.constants.is_empty()) {
        bail!("`{}` would have the name of the specialization constants; rename it", it.name);
    }
    Ok(())
}

fn fields(interface: &Interface, types: &Types<'_>, prefix: &str) -> Vec<Field> {
    let push = interface.push.iter().map(|member| {
        let name = escape(&snake(&member.name));
        let bind =
            format!("arguments.push({}, &{});", member.offset, pod("this", &name, &member.ty));
        let doc = format!("The push constant `{}`.", member.name);
        Field { name, ty: types.spell(&member.ty, prefix), doc, bind }
    });
    interface.descriptors.iter().map(|it| descriptor_field(it, types, prefix)).chain(push).collect()
}

/// A field as the device takes it.
fn pod(owner: &str, field: &str, ty: &Type) -> String {
    let cast = *ty == Type::Scalar(Scalar::Bool);
    if cast { format!("({owner}.{field} as u32)") } else { format!("{owner}.{field}") }
}

fn descriptor_field(descriptor: &Descriptor, types: &Types<'_>, prefix: &str) -> Field {
    let borrow = |writes: bool| if writes { "&'a mut" } else { "&'a" };
    let (ty, method, what) = match &descriptor.resource {
        Resource::Storage { contents, writes, .. } => {
            let element = types.spell(&contents.element(), prefix);
            (format!("{} ::vkarena::Slice<{element}>", borrow(*writes)), "buffer", "buffer")
        }
        Resource::Uniform(block) => {
            let borrow = if descriptor.count.is_some() { "&'a " } else { "" };
            let block = types.spell(&Type::Struct(block.clone()), prefix);
            (format!("{borrow}{block}"), "uniform", "uniform block")
        }
        Resource::Sampled { .. } => ("&'a ::vkarena::Image".into(), "image", "sampler"),
        Resource::Image { writes, .. } => {
            (format!("{} ::vkarena::Image", borrow(*writes)), "image", "image")
        }
        Resource::Texels { .. } => ("::vkarena::Texels<'a>".into(), "texels", "texel buffer"),
    };
    let name = escape(&snake(&descriptor.name));
    let pass = if ty.starts_with('&') { "&*" } else { "&" };
    let doc = format!("The {what} `{}`.", descriptor.name);
    match descriptor.count {
        None => Field { bind: format!("arguments.{method}({pass}this.{name});"), name, ty, doc },
        Some(count) => Field {
            bind: format!("for one in &this.{name} {{ arguments.{method}({pass}*one); }}"),
            name,
            ty: format!("[{ty}; {count}]"),
            doc,
        },
    }
}

fn write_offsets(code: &mut Code, interface: &Interface, types: &Types<'_>) {
    for Descriptor { name, resource, .. } in &interface.descriptors {
        if let Resource::Storage { contents: Contents::Headed { header, element }, .. } = resource {
            let element = types.spell(element, "");
            code.doc(&format!("The byte of `{name}` at which its array of `{element}` starts."));
            let name = snake(name).to_uppercase();
            emit!(code, "pub const {name}_ARRAY_OFFSET: usize = {};", header.bytes);
        }
    }
}

fn write_shader(code: &mut Code, item: &Item) {
    let Interface { descriptors, constants, push_bytes, .. } = &item.kernel.interface;
    let (words, file) = (item.kernel.spirv.len(), &item.spirv_file);
    emit!(code, "use ::vkarena::__private as __vka;");
    emit!(
        code,
        "static __SPIRV: [u32; {words}] = ::vkarena::__words!(::core::include_bytes!({file:?}), {words});"
    );
    emit!(code, "static __BINDINGS: [__vka::Binding; {}] = [", descriptors.len());
    for Descriptor { name, count, resource, .. } in descriptors {
        emit!(code, "__vka::Binding {{");
        emit!(code, "name: __vka::Cow::Borrowed({:?}),", snake(name));
        emit!(code, "count: {},", count.unwrap_or(1));
        emit!(code, "kind: __vka::BindingKind::{},", binding_kind(resource));
        emit!(code, "}},");
    }
    emit!(code, "];");
    emit!(code, "static __SHADER: __vka::Shader = __vka::Shader {{");
    emit!(code, "name: __vka::Cow::Borrowed({:?}),", camel(&item.name));
    emit!(code, "spirv: __vka::Cow::Borrowed(&__SPIRV),");
    emit!(code, "bindings: __vka::Cow::Borrowed(&__BINDINGS),");
    emit!(code, "push_bytes: {push_bytes},");
    emit!(code, "constants: __vka::Cow::Borrowed(&[");
    for constant in constants {
        emit!(
            code,
            "__vka::Constant {{ id: {}, bytes: {} }},",
            constant.id,
            constant.scalar.bytes()
        );
    }
    emit!(code, "]),");
    emit!(code, "folds: {},", item.kernel.folds);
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

fn write_impls(code: &mut Code, item: &Item, kernel: &str, module: &str, fields: &[Field]) {
    let constants = &item.kernel.interface.constants;
    let constants_type = format!("self::{module}::Constants");
    let form = if item.kernel.unchecked.is_some() { "raw" } else { "safe" };
    emit!(code, "::vkarena::__kernel! {{");
    emit!(code, "{form} {kernel},");
    emit!(code, "shader: __SHADER,");
    emit!(code, "arguments: |{}| {{", if fields.is_empty() { "_, _" } else { "this, arguments" });
    for field in fields {
        code.line(&field.bind);
    }
    emit!(code, "}},");
    emit!(code, "constants: |{}| {{", if constants.is_empty() { "_, _" } else { "this, values" });
    for constant in constants {
        let value = pod("this", &escape(&snake(&constant.name)), &Type::Scalar(constant.scalar));
        emit!(code, "values.constant({});", value.trim_matches(['(', ')']));
    }
    emit!(code, "}} as {},", if constants.is_empty() { "()" } else { &constants_type });
    emit!(code, "}}");
    if !constants.is_empty() {
        emit!(code, "impl {kernel} {{");
        code.doc("The same kernel, with these values for its specialization constants.");
        emit!(
            code,
            "pub fn specialize(self, constants: {constants_type}) -> ::vkarena::Specialized<Self> {{"
        );
        emit!(code, "::vkarena::Specialized::new(self, constants)");
        emit!(code, "}}");
        emit!(code, "}}");
    }
}
