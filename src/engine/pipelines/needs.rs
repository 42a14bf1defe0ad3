//! Holds what a kernel needs against what the device has, before the driver sees it.

use ash::vk;

use crate::engine::pipelines::spirv::{Needs, inspect};
use crate::types::error::{Error, Result, refuse};
use crate::types::shader::{BindingKind, Shader};
use crate::vulkan::{Abilities, PipelineDesc};

/// Vulkan sets no limit on an invocation's own variables, and drivers do not refuse: lavapipe
/// compiles this many in seconds, and four times as many for minutes.
const MOST_PRIVATE_BYTES: u64 = 64 << 10;
const SUBGROUPS: u32 = 61;

/// SPIR-V extensions that Vulkan 1.2 includes, or whose use shows as a capability.
const EXTENSIONS: [&str; 12] = [
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_float_controls",
    "SPV_KHR_device_group",
    "SPV_KHR_vulkan_memory_model",
    "SPV_KHR_physical_storage_buffer",
    "SPV_EXT_physical_storage_buffer",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_KHR_integer_dot_product",
];

pub fn check<'a>(
    device: &Abilities,
    shader: &'a Shader,
    constants: &'a [u64],
) -> Result<PipelineDesc<'a>> {
    let name = &shader.name;
    if !constants.is_empty() && constants.len() != shader.constants.len() {
        refuse!("kernel {name} has {} constants, not {}", shader.constants.len(), constants.len());
    }
    let values: Vec<_> = shader
        .constants
        .iter()
        .map(|constant| constant.id)
        .zip(constants.iter().copied())
        .collect();
    let needs = inspect(&shader.spirv, &values)
        .map_err(|flaw| Error::invalid_argument(format!("kernel {name}: {flaw}")))?;
    if let Some(lacking) = lacking(device, shader, &needs) {
        return Err(Error::unsupported(format!(
            "kernel {name} needs {lacking}, which {} lacks",
            device.info.name
        )));
    }
    for (what, needed, most) in amounts(device, shader, &needs) {
        if needed > most {
            return Err(Error::too_large(format!(
                "kernel {name} needs {needed} {what}, and {} allows {most}",
                device.info.name
            )));
        }
    }
    let whole = needs.group_size[0].is_multiple_of(device.info.limits.subgroup_size);
    let uses_subgroups =
        needs.capabilities.iter().any(|code| (SUBGROUPS..SUBGROUPS + 8).contains(code));
    let full_subgroups = device.info.features.full_subgroups && uses_subgroups && whole;
    Ok(PipelineDesc {
        shader,
        spirv: (&*shader.spirv).into(),
        constants,
        group_size: needs.group_size,
        full_subgroups,
    })
}

fn lacking(device: &Abilities, shader: &Shader, needs: &Needs) -> Option<String> {
    let newest = if device.version >= vk::API_VERSION_1_3 { (1, 6) } else { (1, 5) };
    if needs.version > newest {
        return Some(format!("SPIR-V {}.{}", needs.version.0, needs.version.1));
    }
    for code in &needs.capabilities {
        match device.capabilities.iter().find(|(known, ..)| known == code) {
            Some((_, _, true)) => {}
            Some((_, name, false)) => return Some((*name).into()),
            None => {
                return Some(format!("SPIR-V capability {code}, or this library's support for it"));
            }
        }
    }
    let known = |name: &&String| match name.as_str() {
        "SPV_KHR_non_semantic_info" => device.non_semantic_info,
        name => EXTENSIONS.contains(&name),
    };
    if let Some(name) = needs.extensions.iter().find(|name| !known(name)) {
        return Some(format!("the extension {name}, or this library's support for it"));
    }
    let takes_images = shader.bindings.iter().any(|binding| {
        matches!(binding.kind, BindingKind::Sampled { .. } | BindingKind::Image { .. })
    });
    (takes_images && !device.robust_images)
        .then(|| "bounds checks on images (robustImageAccess)".into())
}

/// What is counted, how much the kernel needs, and how much there is.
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
        ("bytes of variables in each invocation", needs.private_bytes, MOST_PRIVATE_BYTES),
        ("bytes of push constants", shader.push_bytes.into(), limits.push_bytes.into()),
        ("bytes in a uniform block", largest_uniform.into(), limits.uniform_bytes.into()),
        ("buffers", counts[0], limits.kernel_buffers.into()),
        ("uniform blocks", counts[1], limits.kernel_uniforms.into()),
        ("samplers", counts[2], limits.kernel_samplers.into()),
        ("storage images", counts[3], limits.kernel_images.into()),
        ("bindings in all", counts.iter().sum(), device.most_resources.into()),
    ]
}
