//! Writes one kernel: its struct, its module, and the trait impls through which the library runs
//! it.

use super::arguments::{self, Field};
use super::bound::Trait;
use super::code::{Code, emit};
use super::constants::Constants;
use super::operation::Operation;
use super::types::{Homes, RustType, Scope, Types};
use super::{Item, shader};
use crate::error::{Result, bail};
use crate::interface::{Interface, Resource};
use crate::names::camel;

/// The name of the `PhantomData` field, which a generic struct has if no other field uses `T`.
pub(super) const PHANTOM: &str = "element_type";

/// `generic` is the trait of its bound, if it is generic.
pub(super) fn write(
    code: &mut Code,
    item: &Item,
    generic: Option<&mut Trait<'_>>,
    homes: &mut Homes,
) -> Result<()> {
    let count = if generic.is_some() { item.instances.len() } else { 1 };
    let all: Vec<_> = item.instances[..count].iter().map(|it| &it.kernel.interface).collect();
    let elements = generic.iter().flat_map(|it| &it.bound.elements);
    arguments::check_alike(&all, &elements.map(|it| it.ty()).collect::<Vec<_>>())?;
    let mut types = Types::new(&item.path, generic);
    let fields = arguments::fields(&all, &mut types)?;
    let constants = Constants::new(&all, &mut types)?;

    write_struct(code, item, &fields, &types)?;

    code.doc(&format!("The types of `{}`.", item.path.struct_name()));
    code.allow();
    emit!(code, "pub mod {} {{", item.path.module_name());
    types.write(code, homes);
    arguments::write_items(code, &fields, &types);
    if let Some(constants) = &constants {
        constants.write(code, &item.path, &mut types);
    }
    emit!(code, "}}");

    code.allow();
    emit!(code, "const _: () = {{");
    write_impls(code, item, constants.as_ref(), &mut types);
    emit!(code, "}};");
    Ok(())
}

/// Whether its struct has a lifetime.
pub(super) fn borrows(item: &Item) -> bool {
    let descriptors = &item.instances[0].kernel.interface.descriptors;
    descriptors.iter().any(|it| it.count.is_some() || !matches!(it.resource, Resource::Uniform(_)))
}

/// The struct's parameters or arguments in angle brackets. `element` is empty if it has no `T`.
fn generics(item: &Item, lifetime: &str, element: &str) -> String {
    match (borrows(item), element) {
        (false, "") => String::new(),
        (false, _) => format!("<{element}>"),
        (true, "") => format!("<{lifetime}>"),
        (true, _) => format!("<{lifetime}, {element}>"),
    }
}

/// `T: Bound`, or nothing if the kernel is not generic.
fn parameter(types: &Types<'_, '_>) -> String {
    types.generic.iter().map(|_| format!("T: {}", types.bound(Scope::Folder))).collect()
}

fn unchecked(item: &Item) -> Option<&'static str> {
    item.instances.iter().find_map(|it| it.kernel.unchecked)
}

fn write_struct(
    code: &mut Code,
    item: &Item,
    fields: &[Field],
    types: &Types<'_, '_>,
) -> Result<()> {
    let operation = Operation::of(&item.instances[0].kernel.interface);
    if item.doc.iter().all(String::is_empty) {
        code.doc(&format!("The kernel of `{}`.", item.file));
    }
    for line in &item.doc {
        code.doc(line);
    }
    if let Some(Operation { macros, .. }) = &operation {
        code.doc("");
        code.doc(&format!("Run it with {macros}."));
    }
    if let Some(what) = unchecked(item) {
        code.doc("");
        code.doc(&format!("It uses {what}, so running it takes `unsafe`."));
    }
    code.allow();
    let writes = fields.iter().any(|field| field.ty.contains("'a mut "));
    emit!(code, "#[derive({}Debug)]", if writes { "" } else { "Clone, Copy, " });
    let parameters = generics(item, "'a", &parameter(types));
    emit!(code, "pub struct {}{parameters} {{", item.path.struct_name());
    for field in fields {
        match operation.is_some() && Operation::fills(&field.name) {
            true => code.line("#[doc(hidden)]"),
            false => code.doc(&field.doc),
        }
        emit!(code, "pub {}: {},", field.name, field.ty);
    }
    let mut data = fields.iter().flat_map(|field| &field.data);
    if types.generic.is_some() && !data.any(RustType::is_generic) {
        if fields.iter().any(|field| field.name == PHANTOM) {
            bail!("a generic kernel cannot have an argument named `{PHANTOM}`; rename it");
        }
        code.doc("Chooses `T`, on which no argument depends.");
        emit!(code, "pub {PHANTOM}: ::core::marker::PhantomData<T>,");
    }
    emit!(code, "}}");
    Ok(())
}

fn write_impls(
    code: &mut Code,
    item: &Item,
    constants: Option<&Constants<'_>>,
    types: &mut Types<'_, '_>,
) {
    let interface = &item.instances[0].kernel.interface;
    let (parameter, bound) = (parameter(types), types.bound(Scope::Folder));
    let methods = types.generic.as_mut().map(|generic| add_methods(generic, item));
    let arguments = generics(item, "'_", if methods.is_some() { "T" } else { "" });
    let kernel = format!("self::{}{arguments}", item.path.struct_name());
    let constants_type = constants.map_or("()".into(), |it| {
        let argument = if it.is_generic { "<T>" } else { "" };
        format!("self::{}::Constants{argument}", item.path.module_name())
    });

    if methods.is_none() {
        shader::write(code, &item.instances[0], &camel(&item.path.name));
    }
    emit!(code, "::vkarena::__kernel! {{");
    emit!(code, "{} {kernel},", if unchecked(item).is_some() { "raw" } else { "safe" });
    if let Some([shader, bind]) = &methods {
        emit!(code, "generic: {parameter},");
        emit!(code, "shader: <T as {bound}>::{shader}(),");
        emit!(code, "arguments: |this, arguments| {{ <T as {bound}>::{bind}(this, arguments) }},");
    } else {
        emit!(code, "shader: &__SHADER,");
        emit!(code, "arguments: |{}| {{", binding_names(interface).join(", "));
        arguments::write_binding(code, interface);
        emit!(code, "}},");
    }
    emit!(code, "constants: |{}| {{", if constants.is_none() { "_, _" } else { "this, values" });
    if let Some(constants) = constants {
        constants.write_binding(code);
    }
    emit!(code, "}} as {constants_type},");
    emit!(code, "}}");

    if let Some(Operation { marker, inputs, .. }) = Operation::of(interface) {
        emit!(code, "impl<{parameter}> ::vkarena::__private::{marker}<{inputs}> for {kernel} {{");
        emit!(code, "type Kernel = Self;");
        emit!(code, "}}");
    }
    if constants.is_some() {
        emit!(code, "impl<{parameter}> {kernel} {{");
        code.doc("The same kernel, with these values for its specialization constants.");
        let specialized = "::vkarena::Specialized";
        emit!(
            code,
            "pub fn specialize(self, constants: {constants_type}) -> {specialized}<Self> {{"
        );
        emit!(code, "{specialized}::new(self, constants)");
        emit!(code, "}}");
        emit!(code, "}}");
    }
}

/// The variables that [`arguments::write_binding`] uses.
fn binding_names(interface: &Interface) -> [&'static str; 2] {
    let is_empty = interface.descriptors.is_empty() && interface.push.is_empty();
    if is_empty { ["_", "_"] } else { ["this", "arguments"] }
}

/// Gives the trait a method that returns the shader and one that binds the arguments.
fn add_methods(generic: &mut Trait<'_>, item: &Item) -> [String; 2] {
    let elements = &generic.bound.elements;
    let shader =
        generic.method("shader", "() -> &'static ::vkarena::__private::Shader", |code, at| {
            let name = format!("{}<{}>", camel(&item.path.name), elements[at].ty());
            shader::write(code, &item.instances[at], &name);
            emit!(code, "&__SHADER");
        });
    let [this, arguments] = binding_names(&item.instances[0].kernel.interface);
    let signature = format!(
        "<'b>({this}: &'b self::{}{}{}, {arguments}: &mut ::vkarena::__private::Arguments<'b>)",
        item.path.folder(),
        item.path.struct_name(),
        generics(item, "'_", "Self"),
    );
    let bind = generic.method("bind", &signature, |code, at| {
        arguments::write_binding(code, &item.instances[at].kernel.interface);
    });
    [shader, bind]
}
