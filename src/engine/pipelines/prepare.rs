//! Produces the SPIR-V that the driver gets. It checks a kernel's needs, and then rewrites it for
//! this device.

use std::borrow::Cow;

use vkarena_spirv::instrument::{Options, instrument};
use vkarena_spirv::needs::Needs;
use vkarena_spirv::{Constants, Module, push_constants_as_uniform, with_known_lengths};

use super::needs;
use crate::types::error::{Error, Result, refuse};
use crate::types::shader::{BindingKind, Shader};
use crate::vulkan::{Abilities, MOST_INLINE_BYTES, PipelineDesc};

/// `sizes` pairs bindings with their sizes in bytes, where the driver's `length()` would be wrong.
pub fn prepare<'a>(
    device: &Abilities,
    shader: &'a Shader,
    constants: &'a [u64],
    sizes: &[(u32, u64)],
) -> Result<PipelineDesc<'a>> {
    let name = &shader.name;
    if !constants.is_empty() && constants.len() != shader.constants.len() {
        refuse!("kernel {name} has {} constants, not {}", shader.constants.len(), constants.len());
    }
    let invalid = |flaw| Error::invalid_argument(format!("kernel {name}: {flaw}"));
    let module = Module::parse(&shader.spirv).map_err(invalid)?;
    let given: Vec<_> = shader.constants.iter().map(|it| it.id).zip(constants.to_vec()).collect();
    let values = Constants::evaluate(&module, &given).map_err(invalid)?;
    let needs = Needs::of(&module, &values).map_err(invalid)?;
    needs::check(device, shader, &needs)?;
    let (subgroup_size, full_subgroups) = needs::subgroups(device, shader, &needs)?;

    let mut spirv =
        values.freeze_zero_divisions(&module).map_or(Cow::from(&*shader.spirv), Cow::from);
    if device.workarounds.freeze_array_lengths
        && let Some(frozen) = values.freeze_array_lengths(&Module::parse(&spirv).map_err(invalid)?)
    {
        spirv = frozen.into();
    }
    if !sizes.is_empty() {
        let known = with_known_lengths(&Module::parse(&spirv).map_err(invalid)?, sizes);
        spirv = known.map_err(|binding| length_unknown(shader, binding))?.into();
    }
    let (guard_buffers, mut checks) = (device.workarounds.guard_buffers, Vec::new());
    let guard_images = device.workarounds.guard_images && takes_images(shader);
    if guard_buffers || guard_images || device.checks_access {
        let min_bytes: Vec<_> = shader.bindings.iter().map(|it| min_bytes(it.kind)).collect();
        let options = Options {
            guard_buffers,
            guard_images,
            report_binding: device.checks_access.then_some(shader.bindings.len() as u32),
            min_bytes: &min_bytes,
            known_sizes: sizes,
        };
        let instrumented = Module::parse(&spirv).and_then(|module| instrument(&module, options));
        let (words, added) = instrumented.map_err(invalid)?;
        (spirv, checks) = (words.into(), added);
    }
    let (descriptors, mut inlines_push) = (shader.bindings.len() as u32, false);
    if device.workarounds.inline_push_constants
        && descriptors > 0
        && (1..=MOST_INLINE_BYTES).contains(&shader.push_bytes)
        && let module = Module::parse(&spirv).map_err(invalid)?
        && let Some(words) =
            push_constants_as_uniform(&module, descriptors + u32::from(device.checks_access))
    {
        (spirv, inlines_push) = (words.into(), true);
    }
    if let Some(words) = unrolled(&spirv, &given).map_err(invalid)? {
        spirv = words.into();
    }
    let (group_size, checks) = (needs.group_size, checks.into());
    Ok(PipelineDesc {
        shader,
        spirv,
        inlines_push,
        constants,
        group_size,
        full_subgroups,
        subgroup_size,
        checks,
    })
}

/// This follows the checks, which it copies like any other code.
fn unrolled(spirv: &[u32], given: &[(u32, u64)]) -> vkarena_spirv::Result<Option<Vec<u32>>> {
    let module = Module::parse(spirv)?;
    Ok(Constants::evaluate(&module, given)?.unroll_loops(&module))
}

fn takes_images(shader: &Shader) -> bool {
    let is_buffer =
        |kind| matches!(kind, BindingKind::Storage { .. } | BindingKind::Uniform { .. });
    shader.bindings.iter().any(|binding| !is_buffer(binding.kind))
}

fn min_bytes(kind: BindingKind) -> u32 {
    match kind {
        BindingKind::Storage { min_bytes, .. } => min_bytes,
        _ => 0,
    }
}

fn length_unknown(shader: &Shader, binding: u32) -> Error {
    Error::too_large(format!(
        "kernel {} asks the length of an element of `{}`, and one is of 2 GiB or more, where \
         drivers get that wrong: pass the length as an argument",
        shader.name, shader.bindings[binding as usize].name
    ))
}
