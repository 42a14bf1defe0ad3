//! What a module needs of a device, once its specialization constants have values.

mod calls;
mod features;
mod matrices;
mod sizes;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use features::Feature;
pub use matrices::{Element, Matrix, Product};
use spirv::{BuiltIn, Decoration, ExecutionMode, ImageOperands, Op};

use crate::{Constants, Error, Module, Result, SUBGROUP_SIZE, bail};

/// What a kernel uses, for comparison with a device's features and limits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub version: (u32, u32),
    /// The capabilities that it declares. They stay numbers, since some may be unknown here.
    pub capabilities: Vec<u32>,
    pub extensions: Vec<String>,
    /// The Vulkan features that it uses, and that no capability stands for exactly.
    pub features: BTreeSet<Feature>,
    pub group_size: [u32; 3],
    /// The subgroup size that it requires, if any.
    pub subgroup_size: Option<u32>,
    /// Its shared memory in the std430 layout, which is the most that Vulkan lets a driver use.
    pub shared_bytes: u64,
    /// The local and private arrays and structs of one invocation, with every call inlined, or
    /// the largest value that it loads whole. Each scalar counts as at least four bytes.
    pub private_bytes: u64,
    /// The constant texel offsets of its gathers.
    pub gather_offsets: BTreeSet<i128>,
    /// Its cooperative matrix types, and the products that it forms of them.
    pub matrices: BTreeSet<Matrix>,
    pub products: BTreeSet<Product>,
}

impl Needs {
    /// Never panics, whatever the module holds.
    pub fn of(module: &Module<'_>, constants: &Constants) -> Result<Self> {
        let version = module.header[1];
        let (shared_bytes, private_bytes) = sizes::measure(module, constants)?;
        let (matrices, products) = matrices::used(module, constants)?;
        Ok(Self {
            version: (version >> 16 & 0xff, version >> 8 & 0xff),
            capabilities: module.all(Op::Capability).map(|it| it.word(1)).collect(),
            extensions: module.all(Op::Extension).map(|it| it.string(1)).collect(),
            features: features::used(module),
            group_size: group_size(module, constants)?,
            subgroup_size: subgroup_size(module, constants)?,
            shared_bytes,
            private_bytes,
            gather_offsets: gather_offsets(module, constants),
            matrices,
            products,
        })
    }
}

fn group_size(module: &Module<'_>, constants: &Constants) -> Result<[u32; 3]> {
    let built_in = module.globals().iter().find(|it| {
        let decoration = [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32];
        it.op == Op::Decorate && it.words_from(2) == decoration
    });
    let mode = |op, mode: ExecutionMode| module.all(op).find(|it| it.word(2) == mode as u32);
    let ids = mode(Op::ExecutionModeId, ExecutionMode::LocalSizeId);
    let literals = mode(Op::ExecutionMode, ExecutionMode::LocalSize);
    let mut size = [0; 3];
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let what = format!("its local_size_{name}");
        // The built-in constant overrides the execution mode.
        let value = match (built_in, ids, literals.map_or(0, |it| it.word(3 + axis))) {
            (Some(built_in), ..) => constants.positive(built_in.word(1), axis, &what)?,
            (_, Some(ids), _) => constants.positive(ids.word(3 + axis), 0, &what)?,
            (.., 0) => bail!("{what} is 0, and must be at least 1"),
            (.., literal) => literal.into(),
        };
        size[axis] = value.try_into().unwrap_or(u32::MAX);
    }
    Ok(size)
}

fn subgroup_size(module: &Module<'_>, constants: &Constants) -> Result<Option<u32>> {
    let named =
        module.all(Op::SpecConstant).find(|it| module.name(it.word(2)) == Some(SUBGROUP_SIZE));
    match named.and_then(|it| constants.components(it.word(2)).next()) {
        None | Some(0) => Ok(None),
        Some(size) => (u32::try_from(size).ok().filter(|size| size.is_power_of_two()).map(Some))
            .ok_or_else(|| {
                Error(format!("{SUBGROUP_SIZE} is {size}, and must be a power of two or 0"))
            }),
    }
}

fn gather_offsets(module: &Module<'_>, constants: &Constants) -> BTreeSet<i128> {
    let any_offset =
        ImageOperands::CONST_OFFSET | ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS;
    let mut offsets = BTreeSet::new();
    // If a gather has an offset, that is its first image operand.
    for gather in module.all(Op::ImageGather).filter(|it| it.word(6) & any_offset.bits() != 0) {
        let array = module.get(gather.word(7)).filter(|it| it.op == Op::ConstantComposite);
        let ids = array.map_or(gather.words_from(7).get(..1), |it| Some(it.words_from(3)));
        offsets.extend(ids.into_iter().flatten().flat_map(|&id| constants.components(id)));
    }
    offsets
}
