//! Finds the Vulkan features that a module uses and that its capabilities do not show. The rules are
//! those of "Runtime SPIR-V Validation" in the Vulkan specification.

use std::collections::BTreeSet;

use spirv::{Decoration, Dim, ExecutionMode, Op, Scope, StorageClass};

use crate::layout::{self, Rules};
use crate::{Instruction, Module};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature {
    /// The name of the feature or property in Vulkan.
    pub name: String,
    /// What the shader does that needs it, in the words of GLSL.
    pub usage: &'static str,
}

fn feature(usage: &'static str, name: impl Into<String>) -> Option<Feature> {
    Some(Feature { name: name.into(), usage })
}

pub(super) fn used(module: &Module<'_>) -> BTreeSet<Feature> {
    let mut features = BTreeSet::new();
    for it in &module.instructions {
        features.extend(match it.op {
            Op::Variable if it.word(3) == StorageClass::Workgroup as u32 && it.word(4) != 0 => {
                feature("shared memory with an initializer", "shaderZeroInitializeWorkgroupMemory")
            }
            Op::Variable => module.pointee(it.word(2)).and_then(|it| block_layout(module, it)),
            Op::TypePointer if it.word(2) == StorageClass::PhysicalStorageBuffer as u32 => module
                .get(it.word(3))
                .and_then(|ty| block_layout(module, (StorageClass::PhysicalStorageBuffer, ty))),
            Op::ExecutionModeId if it.word(2) == ExecutionMode::LocalSizeId as u32 => {
                feature("a group size given by LocalSizeId", "maintenance4")
            }
            Op::ExecutionMode => float_control(it),
            Op::AccessChain | Op::InBoundsAccessChain => descriptor_index(module, it),
            Op::ReadClockKHR if module.constant(it.word(3)) == Some(Scope::Subgroup as u64) => {
                feature("the subgroup clock", "shaderSubgroupClock")
            }
            Op::ReadClockKHR => feature("the device clock", "shaderDeviceClock"),
            _ => it.atomic_pointer().and_then(|pointer| atomic(module, it.op, pointer)),
        });
        if is_subgroup_operation(it.op) {
            features.extend(subgroup_types(module, it));
            features.extend(broadcast_source(module, it));
        }
    }
    features.extend(independent_float_controls(module).into_iter().flatten());
    features
}

fn block_layout(
    module: &Module<'_>,
    (class, ty): (StorageClass, Instruction<'_>),
) -> Option<Feature> {
    use StorageClass::{PhysicalStorageBuffer, PushConstant, StorageBuffer, Uniform};
    let block = if ty.op == Op::TypeArray { ty.word(2) } else { ty.word(1) };
    let is = |kind| module.decoration(block, kind).is_some();
    if !matches!(class, Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer)
        || !(is(Decoration::Block) || is(Decoration::BufferBlock))
    {
        None
    } else if !layout::obeys(module, block, Rules::Base) {
        feature("layout(scalar)", "scalarBlockLayout")
    } else if class == Uniform
        && is(Decoration::Block)
        && !layout::obeys(module, block, Rules::Extended)
    {
        feature("a uniform block that is not std140", "uniformBufferStandardLayout")
    } else {
        None
    }
}

/// glslang declares no capability for a computed index into an array of descriptors.
fn descriptor_index(module: &Module<'_>, chain: &Instruction<'_>) -> Option<Feature> {
    module.decoration(chain.word(3), Decoration::Binding)?;
    let (class, array) = module.pointee(chain.word(3)).filter(|(_, ty)| ty.op == Op::TypeArray)?;
    if is_constant(module, chain.word(4)) {
        return None;
    }
    let mut element = module.get(array.word(2))?;
    if element.op == Op::TypeSampledImage {
        element = module.get(element.word(2))?;
    }
    let kind = match (class, element.op) {
        (_, Op::TypeImage) if element.word(3) == Dim::DimBuffer as u32 => "UniformTexelBuffer",
        (_, Op::TypeImage) if element.is_storage_image() => "StorageImage",
        (_, Op::TypeImage) => "SampledImage",
        (StorageClass::Uniform, _)
            if module.decoration(element.word(1), Decoration::Block).is_some() =>
        {
            "UniformBuffer"
        }
        _ => "StorageBuffer",
    };
    feature(
        "a computed index into an array of descriptors",
        format!("shader{kind}ArrayDynamicIndexing"),
    )
}

fn is_constant(module: &Module<'_>, id: u32) -> bool {
    module.get(id).is_some_and(|it| {
        matches!(it.op, Op::Constant | Op::ConstantNull | Op::SpecConstant | Op::SpecConstantOp)
    })
}

/// Vulkan has one feature for each storage class, type and kind of operation.
fn atomic(module: &Module<'_>, op: Op, pointer: u32) -> Option<Feature> {
    let (class, ty) = module.pointee(pointer)?;
    let memory = match class {
        StorageClass::Workgroup => "Shared",
        StorageClass::Image => "Image",
        _ => "Buffer",
    };
    let kind = match op {
        Op::AtomicFAddEXT => "AtomicAdd",
        Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
        _ => "Atomics",
    };
    match (ty.op, ty.word(2)) {
        (Op::TypeInt, 64) => feature("64-bit atomics", format!("shader{memory}Int64Atomics")),
        (Op::TypeFloat, bits) => {
            feature("float atomics", format!("shader{memory}Float{bits}{kind}"))
        }
        _ => None,
    }
}

fn is_subgroup_operation(op: Op) -> bool {
    (Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
}

fn subgroup_types(module: &Module<'_>, it: &Instruction<'_>) -> Option<Feature> {
    // `subgroupAllEqual` is the only one whose result does not have the type of its operand.
    let ty = match it.op {
        Op::GroupNonUniformAllEqual => module.type_of(it.word(4))?.word(1),
        _ => it.word(1),
    };
    let scalar = module.scalar(ty)?;
    matches!((scalar.op, scalar.word(2)), (Op::TypeInt, 8 | 16 | 64) | (Op::TypeFloat, 16))
        .then_some(())?;
    feature("subgroup operations on 8, 16 or 64 bits", "shaderSubgroupExtendedTypes")
}

fn broadcast_source(module: &Module<'_>, it: &Instruction<'_>) -> Option<Feature> {
    let broadcasts =
        matches!(it.op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast);
    (broadcasts && !is_constant(module, it.word(5))).then_some(())?;
    feature("a broadcast from a computed invocation", "subgroupBroadcastDynamicId")
}

fn float_control(it: &Instruction<'_>) -> Option<Feature> {
    use ExecutionMode::*;
    let mode = ExecutionMode::from_u32(it.word(2))?;
    matches!(
        mode,
        DenormPreserve
            | DenormFlushToZero
            | SignedZeroInfNanPreserve
            | RoundingModeRTE
            | RoundingModeRTZ
    )
    .then_some(())?;
    feature("float controls", format!("shader{mode:?}Float{}", it.word(3)))
}

/// Floats of different widths may have opposite modes only if the device controls them separately.
fn independent_float_controls(module: &Module<'_>) -> [Option<Feature>; 2] {
    use ExecutionMode::*;
    let has = |mode: ExecutionMode, bits| {
        module.all(Op::ExecutionMode).any(|it| it.words_from(2) == [mode as u32, bits])
    };
    [
        ("denormBehaviorIndependence", DenormPreserve, DenormFlushToZero),
        ("roundingModeIndependence", RoundingModeRTE, RoundingModeRTZ),
    ]
    .map(|(name, one, other)| {
        let differ = |a, b| has(one, a) && has(other, b) || has(other, a) && has(one, b);
        let level = match differ(16, 64) {
            true => "ALL",
            false if differ(32, 16) || differ(32, 64) => "32_BIT_ONLY",
            false => return None,
        };
        feature("float controls that differ by width", format!("{name} {level}"))
    })
}
