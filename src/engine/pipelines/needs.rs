//! Compares what a kernel needs with what the device has, before the driver sees the kernel.

use ash::vk;
use vkarena_spirv::SUBGROUP_SIZE;
use vkarena_spirv::needs::Needs;
use vkarena_spirv::spirv::Capability;

use super::matrices;
use crate::types::error::{Error, Result, refuse};
use crate::types::shader::{BindingKind, Shader};
use crate::vulkan::Abilities;

/// Our limit on an invocation's local and private variables. Vulkan sets none, and drivers just get
/// slow: lavapipe takes seconds to compile this many bytes, and minutes for four times as many.
const MAX_PRIVATE_BYTES: u64 = 64 << 10;

/// A kernel that declares one of these capabilities gets full subgroups, if its group size allows.
const USES_SUBGROUPS: [Capability; 11] = [
    Capability::GroupNonUniform,
    Capability::GroupNonUniformVote,
    Capability::GroupNonUniformArithmetic,
    Capability::GroupNonUniformBallot,
    Capability::GroupNonUniformShuffle,
    Capability::GroupNonUniformShuffleRelative,
    Capability::GroupNonUniformClustered,
    Capability::GroupNonUniformQuad,
    Capability::SubgroupVoteKHR,
    Capability::SubgroupBallotKHR,
    Capability::CooperativeMatrixKHR,
];

pub fn check(device: &Abilities, shader: &Shader, needs: &Needs) -> Result<()> {
    let name = &shader.name;
    if let Some(unknown) = unknown(device, needs) {
        return Err(Error::unsupported(format!(
            "kernel {name} needs {unknown}, which vkarena does not support on any device"
        )));
    }
    if let Some(what) = lacking(device, needs) {
        return Err(lacks(device, shader, &what));
    }
    amounts(device, shader, needs).into_iter().try_for_each(|it| check_amount(device, shader, it))
}

/// The subgroup size to ask the driver for, and whether to ask for full subgroups.
pub fn subgroups(
    device: &Abilities,
    shader: &Shader,
    needs: &Needs,
) -> Result<(Option<u32>, bool)> {
    let (limits, [width, height, depth]) = (&device.info.limits, needs.group_size);
    let size = needs.subgroup_size.unwrap_or(limits.subgroup_size);
    let (least, most) = (limits.min_subgroup_size, limits.max_subgroup_size);
    if needs.subgroup_size.is_some() && !(least..=most).contains(&size) {
        let what = format!("subgroups of {size} ({SUBGROUP_SIZE} can be from {least} to {most})");
        return Err(lacks(device, shader, &what));
    }
    let must_be_full = needs.subgroup_size.is_some() || !needs.matrices.is_empty();
    let can_be_full = width.is_multiple_of(size);
    if must_be_full && !can_be_full {
        refuse!(
            "kernel {} needs full subgroups of {size}, and its local_size_x is {width}: make that \
             a multiple of {size}",
            shader.name
        );
    }
    // Without this, Vulkan lets a matrix kernel of SPIR-V 1.5 run in partial subgroups.
    if !needs.matrices.is_empty() && !device.info.features.full_subgroups {
        return Err(lacks(device, shader, "full subgroups (computeFullSubgroups)"));
    }
    let required = needs.subgroup_size.filter(|_| device.subgroup_size_control);
    if required.is_some() {
        let count = u64::from(width / size) * u64::from(height) * u64::from(depth);
        check_amount(
            device,
            shader,
            ("subgroups in a group", count, device.most_subgroups.into()),
        )?;
    }
    let wanted =
        must_be_full || USES_SUBGROUPS.iter().any(|&it| needs.capabilities.contains(&(it as u32)));
    Ok((required, wanted && can_be_full && device.info.features.full_subgroups))
}

fn lacks(device: &Abilities, shader: &Shader, what: &str) -> Error {
    Error::unsupported(format!(
        "kernel {} needs {what}, which {} lacks",
        shader.name, device.info.name
    ))
}

fn check_amount(
    device: &Abilities,
    shader: &Shader,
    (what, needed, most): (&str, u64, u64),
) -> Result<()> {
    if needed > most {
        return Err(Error::too_large(format!(
            "kernel {} needs {needed} {what}, and {} allows {most}",
            shader.name, device.info.name
        )));
    }
    Ok(())
}

/// Names a capability or an extension that the kernel uses and the library does not know.
fn unknown(device: &Abilities, needs: &Needs) -> Option<String> {
    let tables = &device.spirv;
    let is_listed = |code: &&u32| tables.capabilities.iter().any(|row| row.0 as u32 == **code);
    if let Some(&code) = needs.capabilities.iter().find(|code| !is_listed(code)) {
        let name = Capability::from_u32(code).map_or(code.to_string(), |it| format!("{it:?}"));
        return Some(format!("the SPIR-V capability {name}"));
    }
    let name =
        needs.extensions.iter().find(|name| tables.extensions.iter().all(|row| row.0 != *name))?;
    Some(format!("the extension {name}"))
}

/// Names something that the kernel uses and the library supports, but this device lacks.
fn lacking(device: &Abilities, needs: &Needs) -> Option<String> {
    let tables = &device.spirv;
    let newest = if device.version >= vk::API_VERSION_1_3 { (1, 6) } else { (1, 5) };
    if needs.version > newest {
        return Some(format!("SPIR-V {}.{}", needs.version.0, needs.version.1));
    }
    if let Some(it) = needs.features.iter().find(|it| !tables.features.contains(&&*it.name)) {
        return Some(format!("{} ({})", it.usage, it.name));
    }
    let mut missing = tables.capabilities.iter().filter(|(.., has)| !has);
    if let Some((_, what, _)) = missing.find(|row| needs.capabilities.contains(&(row.0 as u32))) {
        return Some((*what).into());
    }
    if let Some(name) =
        needs.extensions.iter().find(|name| tables.extensions.contains(&(name, false)))
    {
        return Some(format!("the extension {name}"));
    }
    let (least, most) = device.gather_offsets;
    if let Some(offset) =
        needs.gather_offsets.iter().find(|it| !(least.into()..=most.into()).contains(*it))
    {
        return Some(format!("a gather at the offset {offset} (it can be from {least} to {most})"));
    }
    matrices::lacking(&device.info.cooperative_matrices, needs)
}

/// Lists each limited resource, with the amount that the kernel needs and the device's limit.
fn amounts(device: &Abilities, shader: &Shader, needs: &Needs) -> [(&'static str, u64, u64); 13] {
    let limits = &device.info.limits;
    let (mut counts, mut largest_uniform) = ([0u64; 4], 0);
    for binding in shader.bindings.iter() {
        let kind = match binding.kind {
            BindingKind::Storage { .. } => 0,
            BindingKind::Uniform { bytes } => {
                largest_uniform = largest_uniform.max(bytes);
                1
            }
            BindingKind::Sampled { .. } | BindingKind::Texels { .. } => 2,
            BindingKind::Image { .. } => 3,
        };
        counts[kind] += u64::from(binding.count);
    }
    let size = needs.group_size.map(u64::from);
    [
        ("invocations along its group's x", size[0], limits.group_size[0].into()),
        ("invocations along its group's y", size[1], limits.group_size[1].into()),
        ("invocations along its group's z", size[2], limits.group_size[2].into()),
        (
            "invocations in a group",
            size.into_iter().fold(1, u64::saturating_mul),
            limits.group_invocations.into(),
        ),
        ("bytes of shared memory", needs.shared_bytes, limits.shared_bytes.into()),
        ("bytes of variables in each invocation", needs.private_bytes, MAX_PRIVATE_BYTES),
        ("bytes of push constants", shader.push_bytes.into(), limits.push_bytes.into()),
        ("bytes in a uniform block", largest_uniform.into(), limits.uniform_bytes.into()),
        ("buffers", counts[0], limits.kernel_buffers.into()),
        ("uniform blocks", counts[1], limits.kernel_uniforms.into()),
        ("samplers", counts[2], limits.kernel_samplers.into()),
        ("storage images", counts[3], limits.kernel_images.into()),
        ("bindings in all", counts.iter().sum(), device.most_resources.into()),
    ]
}
