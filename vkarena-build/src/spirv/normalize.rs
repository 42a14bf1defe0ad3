//! Gives a module the form that the library binds: an entry point named `main`, descriptors at
//! bindings `0..n` of set 0, and one default for each specialization constant.

use vkarena_spirv::SUBGROUP_SIZE;

use super::{Decoration, Editor, Instruction, Op, encode, encode_string};
use crate::error::{Result, bail};
use crate::interface::{Interface, Resource, Scalar};
use crate::reflect::descriptor_slots;

pub(crate) fn normalize(editor: &mut Editor<'_>, interface: &Interface) -> Result<()> {
    for (index, it) in editor.module.globals().iter().enumerate() {
        let is = |kind: Decoration| it.word(2) == kind as u32;
        match it.op {
            Op::EntryPoint => editor.replace(index, named_main(it)),
            Op::Decorate if is(Decoration::DescriptorSet) || is(Decoration::Binding) => {
                editor.replace(index, Vec::new());
            }
            // `local_size_x_id = 0` and `constant_id = 0` are two constants with two defaults.
            Op::SpecConstant => {
                let id = editor.module.decoration(it.word(2), Decoration::SpecId);
                if let Some(constant) = interface.constants.iter().find(|c| Some(c.id) == id) {
                    let value = [constant.default as u32, (constant.default >> 32) as u32];
                    let mut words = it.words.to_vec();
                    words.iter_mut().skip(3).zip(value).for_each(|(word, value)| *word = value);
                    editor.replace(index, words);
                }
            }
            _ => {}
        }
    }
    keep_subgroup_size(editor, interface)?;
    renumber(editor, interface)
}

/// The library finds a required subgroup size by the name of its constant. The optimizer removes
/// names and unused constants, so this declares the constant again.
fn keep_subgroup_size(editor: &mut Editor<'_>, interface: &Interface) -> Result<()> {
    let Some(size) = interface.constants.iter().find(|it| it.name == SUBGROUP_SIZE) else {
        return Ok(());
    };
    if !matches!(size.scalar, Scalar::Uint(4) | Scalar::Int(4)) {
        bail!("the constant `{SUBGROUP_SIZE}` is a {}, and must be a uint", size.scalar);
    }
    let uint = editor.uint_type();
    let id = editor.global(Op::SpecConstant, uint, &[size.default as u32]);
    editor.decorate(id, Decoration::SpecId, &[size.id]);
    editor.name(id, SUBGROUP_SIZE);
    Ok(())
}

fn named_main(entry: &Instruction<'_>) -> Vec<u32> {
    let mut words = Vec::new();
    let operands = [&[entry.word(1), entry.word(2)], &encode_string("main")[..], entry.interface()];
    encode(&mut words, Op::EntryPoint, &operands.concat());
    words
}

fn renumber(editor: &mut Editor<'_>, interface: &Interface) -> Result<()> {
    let module = editor.module;
    for slot in descriptor_slots(module) {
        // The optimizer drops unused variables, and keeps the ids of the others.
        let Some(binding) = interface.descriptors.iter().position(|d| d.variables.contains(&slot))
        else {
            bail!("this shaderc's optimizer renumbered a descriptor; please report its version");
        };
        editor.bind(slot.id, binding as u32);

        // Without this, SPIR-V lets a driver reorder a write to one alias and a read of another.
        let descriptor = &interface.descriptors[binding];
        let has = |kind| module.decoration(slot.id, kind).is_some();
        if descriptor.variables.len() > 1
            && matches!(descriptor.resource, Resource::Storage { writes: true, .. })
            && !has(Decoration::Aliased)
            && !has(Decoration::Restrict)
            && !has_restricted_member(editor, slot.id)
        {
            editor.decorate(slot.id, Decoration::Aliased, &[]);
        }
    }
    Ok(())
}

/// glslang puts a block's `restrict` on its members.
fn has_restricted_member(editor: &Editor<'_>, variable: u32) -> bool {
    let module = editor.module;
    module.pointee(variable).is_some_and(|(_, block)| {
        module.member_decoration(block.word(1), 0, Decoration::Restrict).is_some()
    })
}
