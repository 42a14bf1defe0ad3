//! Finds what a module takes, and refuses what the library cannot bind safely.

mod blocks;
mod constants;
mod images;
mod layout;

use std::collections::{HashMap, HashSet};

use crate::error::{Result, bail};
use crate::interface::{Contents, Descriptor, Interface, Member, Resource, Scalar, Slot, Type};
use crate::names::check_distinct;
use crate::spirv::{Decoration, Instruction, Module, Op, StorageClass};

/// More than any device binds at once. The limit keeps the work on a malicious module small.
const MAX_DESCRIPTORS: usize = 1024;

/// Facts from the GLSL source that SPIR-V does not keep.
#[derive(Default)]
pub(crate) struct Hints {
    /// The push constants that are `bool`: SPIR-V has them as `uint`.
    pub bools: HashSet<String>,
    /// Where each global name first appears.
    pub order: HashMap<String, usize>,
    /// The number that stands for "no binding", if the compiler gave such variables one.
    pub unbound: Option<u32>,
    /// Whether the source writes SPIR-V instructions of its own.
    pub intrinsics: bool,
}

pub(crate) fn reflect(module: &Module<'_>, hints: &Hints) -> Result<Interface> {
    let descriptors = descriptors(module, hints)?;
    let push = push_constants(module, hints).map_err(|error| error.within("push constants"))?;
    let resources = descriptors.iter().map(|it| (it.resource.kind(), &*it.name));
    check_distinct(resources.chain(push.iter().map(|it| ("push constant", &*it.name))))?;
    let push_bytes =
        push.last().map_or(0, |last| last.offset + last.ty.bytes()).next_multiple_of(4);
    Ok(Interface { descriptors, push, push_bytes, constants: constants::reflect(module)? })
}

fn variables(module: &Module<'_>, classes: &[StorageClass]) -> Vec<u32> {
    let variables = module.globals().iter().filter(|it| matches!(it.op, Op::Variable));
    let wanted = variables.filter(|it| classes.iter().any(|&class| it.word(3) == class as u32));
    wanted.map(|it| it.word(2)).collect()
}

/// Every variable that needs a descriptor.
pub(crate) fn descriptor_slots(module: &Module<'_>) -> Vec<Slot> {
    use StorageClass::{StorageBuffer, Uniform, UniformConstant};
    let slot = |id| Slot {
        id,
        set: module.decoration(id, Decoration::DescriptorSet).unwrap_or(0),
        binding: module.decoration(id, Decoration::Binding).unwrap_or(0),
    };
    variables(module, &[StorageBuffer, Uniform, UniformConstant]).into_iter().map(slot).collect()
}

fn descriptors(module: &Module<'_>, hints: &Hints) -> Result<Vec<Descriptor>> {
    let mut slots = descriptor_slots(module);
    if slots.len() > MAX_DESCRIPTORS {
        bail!("it has {} descriptors; the most is {MAX_DESCRIPTORS}", slots.len());
    }
    slots.sort_by_cached_key(|slot| {
        let place = declared_name(module, slot.id).and_then(|name| hints.order.get(name));
        (place.copied(), slot.set, slot.binding)
    });
    let mut descriptors: Vec<Descriptor> = Vec::new();
    for slot in slots {
        let name = module.name(slot.id).or(declared_name(module, slot.id));
        let name = name.map_or_else(|| default_name(slot), String::from);
        let new = descriptor(module, slot, &name).map_err(|e| e.within(format!("`{name}`")))?;
        let bound = module.decoration(slot.id, Decoration::Binding);
        let is_storage = |it: &Descriptor| matches!(it.resource, Resource::Storage { .. });
        let first = descriptors.iter_mut().find(|old| {
            let same = (old.variables[0].set, Some(old.variables[0].binding)) == (slot.set, bound);
            same && bound != hints.unbound && is_storage(old) && is_storage(&new)
        });
        match first {
            Some(first) => add_alias(first, new)?,
            None => descriptors.push(new),
        }
    }
    Ok(descriptors)
}

fn default_name(Slot { set, binding, .. }: Slot) -> String {
    if set == 0 { format!("binding_{binding}") } else { format!("set_{set}_binding_{binding}") }
}

/// The name that a declaration starts with: a block's, or an image's.
fn declared_name<'m>(module: &'m Module<'_>, variable: u32) -> Option<&'m str> {
    let (_, mut ty) = module.pointee(variable)?;
    if matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray) {
        ty = module.get(ty.word(2))?;
    }
    module.name(ty.word(1)).filter(|_| ty.op == Op::TypeStruct).or(module.name(variable))
}

fn add_alias(first: &mut Descriptor, alias: Descriptor) -> Result<()> {
    if first.count != alias.count {
        bail!(
            "`{}` and `{}` share a binding, so they must be arrays of one length, or no arrays",
            first.name,
            alias.name
        );
    }
    // The buffer's size is checked only against the first block. Robust access covers its aliases.
    if let Resource::Storage { writes, .. } = &mut first.resource {
        *writes |= matches!(alias.resource, Resource::Storage { writes: true, .. });
    }
    first.variables.extend(alias.variables);
    Ok(())
}

fn descriptor(module: &Module<'_>, slot: Slot, name: &str) -> Result<Descriptor> {
    let Some((class, ty)) = module.pointee(slot.id) else { bail!("its type is not defined") };
    let (count, ty) = split_array(module, ty)?;
    let mut name = name.to_owned();
    let readonly = module.decoration(slot.id, Decoration::NonWritable).is_some();
    let resource = if class == StorageClass::UniformConstant {
        images::reflect(module, slot.id, ty, !readonly)?
    } else {
        let (id, block) = (ty.word(1), blocks::reflect(module, ty)?);
        if let ([only], None) = (&block.members[..], module.name(slot.id)) {
            name = only.name.clone().unwrap_or(name);
        }
        if class == StorageClass::Uniform
            && module.decoration(id, Decoration::BufferBlock).is_none()
        {
            Resource::Uniform(layout::fixed_block(&block)?)
        } else {
            let written = |at| module.member_decoration(id, at, Decoration::NonWritable).is_none();
            let writes = !readonly && (0..block.members.len() as u32).any(written);
            let contents = layout::contents(&block)?;
            let min_bytes = match &contents {
                Contents::Array(_) => 0,
                Contents::Block(fixed) | Contents::Headed { header: fixed, .. } => fixed.bytes,
            };
            Resource::Storage { contents, writes, min_bytes }
        }
    };
    Ok(Descriptor { name, count, resource, variables: vec![slot] })
}

/// The length of an array of descriptors, and the type of one.
fn split_array<'a>(
    module: &Module<'a>,
    ty: Instruction<'a>,
) -> Result<(Option<u32>, Instruction<'a>)> {
    let is_array = |ty: &Instruction<'_>| matches!(ty.op, Op::TypeArray | Op::TypeRuntimeArray);
    if !is_array(&ty) {
        return Ok((None, ty));
    }
    let Some(element) = module.get(ty.word(2)).filter(|element| !is_array(element)) else {
        bail!("an array of descriptors can have only one dimension");
    };
    match module.constant(ty.word(3)) {
        Some(len) if (1..=MAX_DESCRIPTORS as u64).contains(&len) => Ok((Some(len as u32), element)),
        Some(len) => bail!("an array of {len} descriptors; the most is {MAX_DESCRIPTORS}"),
        None => bail!("an array of descriptors needs a fixed length: write a number or a define"),
    }
}

fn push_constants(module: &Module<'_>, hints: &Hints) -> Result<Vec<Member>> {
    let ty = match variables(module, &[StorageClass::PushConstant])[..] {
        [] => return Ok(Vec::new()),
        [variable] => module.pointee(variable),
        _ => bail!("there is more than one block of them"),
    };
    let Some((_, ty)) = ty else { bail!("their type is not defined") };
    let mut members = layout::fixed_block(&blocks::reflect(module, ty)?)?.members;
    for member in &mut members {
        if member.ty == Type::Scalar(Scalar::Uint(4)) && hints.bools.contains(&member.name) {
            member.ty = Type::Scalar(Scalar::Bool);
        }
    }
    Ok(members)
}
