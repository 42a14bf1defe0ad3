//! Finds the specialization constants, with their names and defaults.

use std::collections::BTreeMap;

use vkarena_spirv::spirv::{BuiltIn, ExecutionMode};

use super::blocks;
use crate::error::{Result, bail};
use crate::interface::{Constant, Scalar};
use crate::names::check_distinct;
use crate::spirv::{Decoration, Instruction, Module, Op};

const MAX_CONSTANTS: usize = 1024;

/// In the order of their ids.
pub(super) fn reflect(module: &Module<'_>) -> Result<Vec<Constant>> {
    let mut declared: Vec<_> = (module.globals().iter())
        .filter(|it| {
            matches!(it.op, Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
        })
        .filter_map(|it| Some((module.decoration(it.word(2), Decoration::SpecId)?, it)))
        .collect();
    if declared.len() > MAX_CONSTANTS {
        bail!("it has {} specialization constants; the most is {MAX_CONSTANTS}", declared.len());
    }
    // If several constants share an id, prefer the one that has a name.
    declared.sort_by_key(|(_, it)| module.name(it.word(2)).is_none());
    let group = group_size(module);
    let mut constants = BTreeMap::new();
    for (id, it) in declared {
        let has_id = |&part: &u32| module.decoration(part, Decoration::SpecId) == Some(id);
        let axis = group.iter().zip(['x', 'y', 'z']).find(|(part, _)| has_id(part));
        let name = match (module.name(it.word(2)), axis) {
            (Some(name), _) => name.into(),
            (None, Some((_, axis))) => format!("local_size_{axis}"),
            (None, None) => format!("constant_{id}"),
        };
        let scalar = scalar(module, it).map_err(|error| error.within(format!("`{name}`")))?;
        let default = if it.op == Op::SpecConstantTrue { 1 } else { it.literal() };
        let first = constants.entry(id).or_insert(Constant { name, id, scalar, default });
        if first.scalar.bytes() != scalar.bytes() {
            bail!("constant_id {id} is both a {} and a {scalar}", first.scalar);
        }
    }
    check_distinct(constants.values().map(|it| ("specialization constant", &*it.name)))?;
    Ok(constants.into_values().collect())
}

fn scalar(module: &Module<'_>, constant: &Instruction<'_>) -> Result<Scalar> {
    match module.get(constant.word(1)) {
        Some(ty) if ty.op == Op::TypeBool => Ok(Scalar::Bool),
        Some(ty) if matches!(ty.op, Op::TypeInt | Op::TypeFloat) => blocks::scalar(ty),
        _ => bail!("its type has no Rust counterpart"),
    }
}

/// The ids of the constants that give the group's size, if constants give it.
fn group_size<'a>(module: &Module<'a>) -> &'a [u32] {
    let built_in = Some(BuiltIn::WorkgroupSize as u32);
    let found = module.globals().iter().find(|it| match it.op {
        Op::ExecutionModeId => it.word(2) == ExecutionMode::LocalSizeId as u32,
        Op::SpecConstantComposite => module.decoration(it.word(2), Decoration::BuiltIn) == built_in,
        _ => false,
    });
    found.map_or(&[], |it| it.words_from(3))
}
