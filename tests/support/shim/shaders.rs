//! Simulates a driver's faults in running shaders.

use ash::vk;
use vkarena_spirv::{Constants, Module};

use super::Shim;
use super::intercept::{Ptr, array};

/// Calls `write` with the descriptor writes as the simulated driver would interpret them.
///
/// # Safety
/// The writes must be valid.
unsafe fn with_writes(
    shim: &Shim,
    writes: &[vk::WriteDescriptorSet<'_>],
    write: impl FnOnce(*const vk::WriteDescriptorSet<'_>),
) {
    if !shim.state().device.ignores_binding_ranges {
        return write(writes.as_ptr());
    }
    let (mut writes, mut widened) = (writes.to_vec(), Vec::new());
    for it in
        writes.iter_mut().filter(|it| it.descriptor_type == vk::DescriptorType::STORAGE_BUFFER)
    {
        // SAFETY: the caller's promise.
        let infos = unsafe { array(it.p_buffer_info, it.descriptor_count) };
        let infos: Vec<_> = infos.iter().map(|info| info.range(vk::WHOLE_SIZE)).collect();
        it.p_buffer_info = widened.push_mut(infos).as_ptr();
    }
    write(writes.as_ptr());
}

fn with_default_array_lengths(words: &[u32]) -> Option<Vec<u32>> {
    let module = Module::parse(words).unwrap();
    Constants::evaluate(&module, &[]).unwrap().freeze_array_lengths(&module)
}

intercept! {
    shim, real;

    fn vkCreateShaderModule(
        device: vk::Device, info: &vk::ShaderModuleCreateInfo<'_>, allocator: Ptr, made: Ptr
    ) -> vk::Result = {
        let words = array(info.p_code, info.code_size as u32 / 4);
        let is_faulty = shim.state().device.ignores_constants_in_array_lengths;
        let changed = is_faulty.then(|| with_default_array_lengths(words)).flatten();
        if changed.is_some() {
            shim.state().violations.push("an array keeps its default length".into());
        }
        let info = info.code(changed.as_deref().unwrap_or(words));
        shim.created("ShaderModule", real(device, &info, allocator, made))
    };

    fn vkUpdateDescriptorSets(
        device: vk::Device, count: u32, writes: *const vk::WriteDescriptorSet<'_>, copy_count: u32,
        copies: Ptr
    ) = with_writes(&shim, array(writes, count), |writes| real(device, count, writes, copy_count, copies));

    fn vkCmdPushDescriptorSetKHR(
        buffer: vk::CommandBuffer, point: i32, layout: u64, set: u32, count: u32,
        writes: *const vk::WriteDescriptorSet<'_>
    ) = with_writes(&shim, array(writes, count), |writes| real(buffer, point, layout, set, count, writes));
}
