//! A compute pipeline with its layouts.

use std::sync::Arc;

use ash::vk;
use vk::DescriptorType as Type;
use vkarena_spirv::instrument::Check;

use super::descriptors::{self, Counts};
use super::{Device, Owned, PipelineCache, ReportBuffer};
use crate::types::error::Result;
use crate::types::shader::{BindingKind, Shader};

/// Every device with inline uniform blocks allows this size.
pub const MOST_INLINE_BYTES: u32 = 256;

pub struct PipelineDesc<'a> {
    pub shader: &'a Shader,
    /// The shader's code, or a rewrite of it. In checked mode it has one more binding, after the
    /// shader's own: a storage buffer for the report.
    pub spirv: std::borrow::Cow<'a, [u32]>,
    /// Whether the code reads the push constants from an inline uniform block, as its last binding.
    pub inlines_push: bool,
    /// The bits of each of the shader's constants. Empty for their defaults.
    pub constants: &'a [u64],
    pub group_size: [u32; 3],
    pub full_subgroups: bool,
    /// The subgroup size to ask the driver for.
    pub subgroup_size: Option<u32>,
    /// The checks that checked mode added to the code.
    pub checks: Arc<[Check]>,
}

/// The binding and the array element that one descriptor is written to.
pub(super) struct Slot {
    pub binding: u32,
    pub element: u32,
    pub kind: Type,
}

/// A clone shares the Vulkan objects. Checked mode makes one for each run.
#[derive(Clone)]
pub struct Pipeline {
    pub(super) owned: Arc<Owned<vk::Pipeline>>,
    pub(super) layout: Arc<Owned<vk::PipelineLayout>>,
    pub(super) set_layout: Arc<Owned<vk::DescriptorSetLayout>>,
    pub(super) slots: Arc<[Slot]>,
    pub(super) counts: Counts,
    /// Whether its descriptors are pushed, and not taken from a pool.
    pub(super) pushes: bool,
    /// The binding and the size of the inline uniform block that holds its push constants, if any.
    pub(super) inline_block: Option<(u32, u32)>,
    /// In checked mode, the report buffer and the number of extra words to bind it with.
    pub(super) report: Option<(Arc<ReportBuffer>, usize)>,
    pub checks: Arc<[Check]>,
    pub name: Arc<str>,
    pub group_size: [u32; 3],
}

impl Pipeline {
    /// # Safety
    /// The SPIR-V must be valid, and `shader` must describe it accurately. With these constants, it
    /// must not need any feature or limit that the device lacks.
    pub unsafe fn new(
        device: &Arc<Device>,
        desc: &PipelineDesc<'_>,
        cache: Option<&PipelineCache>,
    ) -> Result<Self> {
        let (shader, stage) = (desc.shader, vk::ShaderStageFlags::COMPUTE);
        let (mut bindings, mut slots) = (Vec::new(), Vec::new());
        let declared = shader.bindings.iter().map(|it| (descriptor_type(it.kind), it.count));
        let report = device.abilities.checks_access.then_some((Type::STORAGE_BUFFER, 1));
        for (binding, (kind, count)) in (0..).zip(declared.chain(report)) {
            let raw = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(stage);
            bindings.push(raw.descriptor_type(kind).descriptor_count(count));
            slots.extend((0..count).map(|element| Slot { binding, element, kind }));
        }
        // Drivers read a uniform block in whole 16-byte vectors.
        let inline_block = desc
            .inlines_push
            .then(|| (bindings.len() as u32, shader.push_bytes.next_multiple_of(16)));
        if let Some((binding, bytes)) = inline_block {
            let raw = vk::DescriptorSetLayoutBinding::default().binding(binding).stage_flags(stage);
            bindings.push(raw.descriptor_type(Type::INLINE_UNIFORM_BLOCK).descriptor_count(bytes));
        }
        // lavapipe 22 writes every element of a pushed descriptor array to element 0.
        let pushes = !desc.inlines_push
            && slots.len() == bindings.len()
            && (1..=device.abilities.push_descriptors as usize).contains(&slots.len());
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if pushes {
            info = info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        }
        // SAFETY: the caller's promise.
        let set_layout = device.create("a kernel's layout", |raw| unsafe {
            raw.create_descriptor_set_layout(&info, None)
        })?;

        let sets = [set_layout.raw()];
        let push =
            [vk::PushConstantRange { stage_flags: stage, offset: 0, size: shader.push_bytes }];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(
            &push[..usize::from(shader.push_bytes > 0 && !desc.inlines_push)],
        );
        // SAFETY: the caller's promise.
        let layout = device.create("a kernel's layout", |raw| unsafe {
            raw.create_pipeline_layout(&info, None)
        })?;

        let info = vk::ShaderModuleCreateInfo::default().code(&desc.spirv);
        // SAFETY: the caller's promise.
        let module =
            device.create("a shader", |raw| unsafe { raw.create_shader_module(&info, None) })?;

        let (entries, data) = specialization(desc);
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let mut info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module.raw())
            .name(c"main");
        if !entries.is_empty() {
            info = info.specialization_info(&constants);
        }
        if desc.full_subgroups {
            info = info.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some(required) = desc.subgroup_size {
            size.required_subgroup_size = required;
            info = info.push_next(&mut size);
        }
        let info = [vk::ComputePipelineCreateInfo::default().stage(info).layout(layout.raw())];
        let cache = cache.map_or(vk::PipelineCache::null(), PipelineCache::raw);
        let mut owned = device.create("a kernel's pipeline", |raw| {
            // SAFETY: the caller's promise. A cache may be used by many threads at once.
            let made = unsafe { raw.create_compute_pipelines(cache, &info, None) };
            made.map(|pipelines| pipelines[0]).map_err(|(_, code)| code)
        })?;
        owned.name(format_args!("{}", shader.name));
        Ok(Self {
            owned: owned.into(),
            layout: layout.into(),
            set_layout: set_layout.into(),
            slots: slots.into(),
            counts: descriptors::count(&bindings),
            pushes,
            inline_block,
            report: None,
            checks: desc.checks.clone(),
            name: Arc::from(&*shader.name),
            group_size: desc.group_size,
        })
    }

    /// In checked mode, only a pipeline from this can be dispatched.
    pub fn with_report(&self, buffer: Arc<ReportBuffer>, extra_words: usize) -> Self {
        Self { report: Some((buffer, extra_words)), ..self.clone() }
    }

    /// Whether its push constants are bound with its descriptors.
    #[inline]
    pub fn inlines_push(&self) -> bool {
        self.inline_block.is_some()
    }

    /// How many of a dispatch's operands are descriptors, including the report's placeholder.
    pub fn descriptors(&self) -> usize {
        self.slots.len()
    }
}

fn descriptor_type(kind: BindingKind) -> Type {
    match kind {
        BindingKind::Storage { .. } => Type::STORAGE_BUFFER,
        BindingKind::Uniform { .. } => Type::UNIFORM_BUFFER,
        BindingKind::Sampled { .. } => Type::COMBINED_IMAGE_SAMPLER,
        BindingKind::Image { .. } => Type::STORAGE_IMAGE,
        BindingKind::Texels { .. } => Type::UNIFORM_TEXEL_BUFFER,
    }
}

fn specialization(desc: &PipelineDesc<'_>) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (constant, bits) in desc.shader.constants.iter().zip(desc.constants) {
        let size = constant.bytes as usize;
        let low_bytes = if cfg!(target_endian = "big") { 8 - size } else { 0 };
        let offset = (data.len() + low_bytes) as u32;
        entries.push(vk::SpecializationMapEntry { constant_id: constant.id, offset, size });
        data.extend(bits.to_ne_bytes());
    }
    (entries, data)
}
