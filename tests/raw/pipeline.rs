//! Builds a kernel's pipeline.

use ash::vk::{self, DescriptorType as Type};
use vkarena::__private::{BindingKind, Shader};

pub struct Pipeline<'a> {
    device: &'a ash::Device,
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub raw: vk::Pipeline,
}

impl<'a> Pipeline<'a> {
    /// `constants` are the ids and values of the specialization constants that are not to keep their
    /// defaults.
    ///
    /// # Safety
    /// The device must have every feature that the shader needs.
    pub unsafe fn new(
        device: &'a ash::Device,
        shader: &Shader,
        constants: &[(u32, u32)],
        flags: vk::PipelineCreateFlags,
    ) -> Self {
        let stage = vk::ShaderStageFlags::COMPUTE;
        let bindings = (0..).zip(shader.bindings.iter()).map(|(index, binding)| {
            let kind = match binding.kind {
                BindingKind::Storage { .. } => Type::STORAGE_BUFFER,
                BindingKind::Uniform { .. } => Type::UNIFORM_BUFFER,
                BindingKind::Sampled { .. } => Type::COMBINED_IMAGE_SAMPLER,
                BindingKind::Image { .. } => Type::STORAGE_IMAGE,
                BindingKind::Texels { .. } => Type::UNIFORM_TEXEL_BUFFER,
            };
            let raw = vk::DescriptorSetLayoutBinding::default().binding(index).stage_flags(stage);
            raw.descriptor_type(kind).descriptor_count(binding.count)
        });
        let bindings: Vec<_> = bindings.collect();
        let push = [vk::PushConstantRange::default().stage_flags(stage).size(shader.push_bytes)];
        let entries = (0..).zip(constants).map(|(index, &(constant_id, _))| {
            vk::SpecializationMapEntry { constant_id, offset: 4 * index, size: 4 }
        });
        let entries: Vec<_> = entries.collect();
        let values: Vec<_> = constants.iter().flat_map(|(_, value)| value.to_ne_bytes()).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let sets = [device.create_descriptor_set_layout(&info, None).unwrap()];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(&push[..usize::from(shader.push_bytes > 0)]);
            let layout = device.create_pipeline_layout(&info, None).unwrap();
            let info = vk::ShaderModuleCreateInfo::default().code(&shader.spirv);
            let module = device.create_shader_module(&info, None).unwrap();
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(module)
                .specialization_info(&constants)
                .name(c"main");
            let info =
                vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
            let built = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            let raw = built.unwrap_or_else(|(_, code)| panic!("{}: {code:?}", shader.name))[0];
            Self { device, set_layout: sets[0], layout, raw }
        }
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        unsafe {
            self.device.destroy_pipeline(self.raw, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
