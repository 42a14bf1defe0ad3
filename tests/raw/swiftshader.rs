//! Proves the fault of SwiftShader that `docs/drivers.md` names.
//!
//! The library only opens the device, under validation, and lends a buffer for the results.

use ash::vk;
use test_kernels::tests::drivers::FetchLevels;
use vkarena::{Compiled, Context};

use crate::pipeline::Pipeline;

const LEVELS: u32 = 4;
const FORMAT: vk::Format = vk::Format::R32_UINT;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn levels(first: u32, count: u32) -> vk::ImageSubresourceRange {
    let color = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    color.base_mip_level(first).level_count(count).layer_count(1)
}

unsafe fn create_image(device: &ash::Device) -> (vk::Image, vk::DeviceMemory) {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(vk::Extent3D { width: 8, height: 8, depth: 1 })
        .mip_levels(LEVELS)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    unsafe {
        let image = device.create_image(&info, None).unwrap();
        let needs = device.get_image_memory_requirements(image);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = device.allocate_memory(&info, None).unwrap();
        device.bind_image_memory(image, memory, 0).unwrap();
        (image, memory)
    }
}

/// Makes all earlier writes visible to all later commands, and to the host.
unsafe fn barrier(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    images: &[vk::ImageMemoryBarrier<'_>],
) {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
    let memory = vk::MemoryBarrier::default()
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
    let (from, to) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
    unsafe {
        device.cmd_pipeline_barrier(commands, from, to, Default::default(), &[memory], &[], images)
    }
}

/// Fills each level with its own number.
unsafe fn number_levels(device: &ash::Device, commands: vk::CommandBuffer, image: vk::Image) {
    let to_general = vk::ImageMemoryBarrier::default()
        .image(image)
        .new_layout(GENERAL)
        .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
        .subresource_range(levels(0, LEVELS));
    unsafe {
        barrier(device, commands, &[to_general]);
        for level in 0..LEVELS {
            let color = vk::ClearColorValue { uint32: [level; 4] };
            device.cmd_clear_color_image(commands, image, GENERAL, &color, &[levels(level, 1)]);
        }
        barrier(device, commands, &[]);
    }
}

/// Records `work`, submits it and waits.
unsafe fn run(gpu: &Context, work: impl FnOnce(vk::CommandBuffer)) {
    let raw = gpu.raw().unwrap();
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(raw.queue_family);
    unsafe {
        let pool = raw.device.create_command_pool(&info, None).unwrap();
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = raw.device.allocate_command_buffers(&info).unwrap();
        raw.device.begin_command_buffer(commands[0], &Default::default()).unwrap();
        work(commands[0]);
        raw.device.end_command_buffer(commands[0]).unwrap();
        let submit = vk::SubmitInfo::default().command_buffers(&commands);
        raw.device.queue_submit(raw.queue, &[submit], vk::Fence::null()).unwrap();
        raw.device.queue_wait_idle(raw.queue).unwrap();
        raw.device.destroy_command_pool(pool, None);
    }
}

/// For each level of a view, the level of the image that `texelFetch` reads.
fn fetched_levels(gpu: &Context, first: u32, count: u32) -> Vec<u32> {
    use vk::DescriptorType as Type;
    let seen = gpu.host_buffer::<u32>(count as usize).unwrap();
    gpu.wait().unwrap();
    let (device, results) = (gpu.raw().unwrap().device, seen.raw().unwrap());
    unsafe {
        let (image, memory) = create_image(device);
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(levels(first, count));
        let view = device.create_image_view(&info, None).unwrap();
        let info = vk::SamplerCreateInfo::default().max_lod(vk::LOD_CLAMP_NONE);
        let sampler = device.create_sampler(&info, None).unwrap();
        let pipeline = Pipeline::new(device, FetchLevels::__shader(), &[], Default::default());

        let types = [Type::COMBINED_IMAGE_SAMPLER, Type::STORAGE_BUFFER];
        let sizes = types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 });
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let (pool, layouts) =
            (device.create_descriptor_pool(&info, None).unwrap(), [pipeline.set_layout]);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let sets = device.allocate_descriptor_sets(&info).unwrap();
        let source = [vk::DescriptorImageInfo { sampler, image_view: view, image_layout: GENERAL }];
        let target = vk::DescriptorBufferInfo::default().buffer(results.buffer);
        let target = [target.offset(results.offset).range(4 * u64::from(count))];
        let write = |binding: usize| {
            let write = vk::WriteDescriptorSet::default().dst_set(sets[0]);
            write.dst_binding(binding as u32).descriptor_type(types[binding])
        };
        device.update_descriptor_sets(
            &[write(0).image_info(&source), write(1).buffer_info(&target)],
            &[],
        );

        run(gpu, |commands| {
            let compute = vk::PipelineBindPoint::COMPUTE;
            number_levels(device, commands, image);
            device.cmd_bind_pipeline(commands, compute, pipeline.raw);
            device.cmd_bind_descriptor_sets(commands, compute, pipeline.layout, 0, &sets, &[]);
            device.cmd_dispatch(commands, count, 1, 1);
            barrier(device, commands, &[]);
        });
        device.destroy_descriptor_pool(pool, None);
        device.destroy_sampler(sampler, None);
        device.destroy_image_view(view, None);
        device.destroy_image(image, None);
        device.free_memory(memory, None);
    }
    seen.to_vec().unwrap()
}

/// The level of a fetch counts from the view's first level. SwiftShader raises it to at least that
/// first level's number in the image, as if it counted from the image's.
#[test]
fn only_swiftshader_fetches_the_wrong_level_from_a_view_that_skips_levels() {
    let gpu = Context::builder().validation(true).build().unwrap();
    assert_eq!(fetched_levels(&gpu, 0, 4), [0, 1, 2, 3]);
    assert_eq!(fetched_levels(&gpu, 2, 1), [2]);
    let skipping = fetched_levels(&gpu, 1, 3);
    match gpu.device().driver.contains("SwiftShader") {
        true => assert_eq!(skipping, [2, 2, 3], "if it is mended, docs/drivers.md must say so"),
        false => assert_eq!(skipping, [1, 2, 3]),
    }
    gpu.shutdown().unwrap();
}
