//! Buffers, pipelines and command pools, each destroyed by its drop.

use super::commands::{Commands, with_writes};
use super::device::{COMPUTE, Gpu, UP};
use anyhow::{Context, Result};
use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Property};
use std::{io::Cursor, ptr, sync::Arc};

#[derive(Clone, Copy, PartialEq)]
pub enum Memory {
    Device,
    /// Mapped, coherent and cached.
    Host,
}

pub struct Buffer {
    gpu: Arc<Gpu>,
    pub handle: vk::Buffer,
    pub bytes: usize,
    /// Null for device memory.
    pub mapped: *mut u8,
    memory: vk::DeviceMemory,
}

fn buffer_info(bytes: usize) -> vk::BufferCreateInfo<'static> {
    let copies = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let usage = Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | copies;
    vk::BufferCreateInfo::default().size(bytes as u64).usage(usage)
}

impl Buffer {
    pub fn new(gpu: &Arc<Gpu>, bytes: usize, place: Memory) -> Result<Self> {
        Self::of(gpu, buffer_info(bytes), place)
    }

    /// A buffer that the transfer queues may use too.
    pub fn shared(gpu: &Arc<Gpu>, bytes: usize, place: Memory) -> Result<Self> {
        let families = [COMPUTE, UP].map(|queue| gpu.family_of(queue));
        let info = buffer_info(bytes).sharing_mode(vk::SharingMode::CONCURRENT);
        Self::of(gpu, info.queue_family_indices(&families), place)
    }

    fn of(gpu: &Arc<Gpu>, info: vk::BufferCreateInfo<'_>, place: Memory) -> Result<Self> {
        let (device, bytes) = (&gpu.device, info.size as usize);
        // SAFETY: the description is valid.
        let handle = unsafe { device.create_buffer(&info, None)? };
        let memory = vk::DeviceMemory::null();
        let mut buffer = Self { gpu: gpu.clone(), handle, bytes, mapped: ptr::null_mut(), memory };
        // SAFETY: the buffer is live.
        let needs = unsafe { device.get_buffer_memory_requirements(handle) };
        let wanted = match place {
            Memory::Device => Property::DEVICE_LOCAL,
            Memory::Host => {
                Property::HOST_VISIBLE | Property::HOST_COHERENT | Property::HOST_CACHED
            }
        };
        let kind = (0..gpu.memory.memory_type_count)
            .filter(|i| needs.memory_type_bits & (1 << i) != 0)
            .find(|&i| gpu.memory.memory_types[i as usize].property_flags.contains(wanted))
            .with_context(|| format!("no {wanted:?} memory"))?;
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(kind)
            .push_next(&mut flags);
        // SAFETY: the memory is of the size and a type that the buffer asked for.
        unsafe {
            buffer.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(handle, buffer.memory, 0)?;
        }
        if place == Memory::Host {
            let flags = vk::MemoryMapFlags::empty();
            // SAFETY: the type is host-visible.
            buffer.mapped =
                unsafe { device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, flags)?.cast() };
        }
        Ok(buffer)
    }

    /// The contents of a host buffer. The device must be done with them.
    pub fn floats(&mut self) -> &mut [f32] {
        assert!(!self.mapped.is_null(), "only host memory is mapped");
        // SAFETY: the mapping is aligned, this long, and borrowed with the buffer.
        unsafe { std::slice::from_raw_parts_mut(self.mapped.cast(), self.bytes / 4) }
    }

    pub fn address(&self) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(self.handle);
        // SAFETY: the buffer and its memory were made for addresses.
        unsafe { self.gpu.device.get_buffer_device_address(&info) }
    }

    /// Makes a second buffer on this one's memory, and destroys it.
    pub fn alias_briefly(&self) -> Result<(), vk::Result> {
        let device = &self.gpu.device;
        // SAFETY: the twin has this buffer's requirements, and nothing uses it.
        unsafe {
            let twin = device.create_buffer(&buffer_info(self.bytes), None)?;
            let bound = device.bind_buffer_memory(twin, self.memory, 0);
            device.destroy_buffer(twin, None);
            bound
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let _ = self.gpu.wait_idle();
        // SAFETY: the device is idle.
        unsafe {
            self.gpu.device.destroy_buffer(self.handle, None);
            self.gpu.device.free_memory(self.memory, None);
        }
    }
}

/// A shader with storage buffers in one descriptor set, and 32 bytes of push constants.
pub struct Pipeline {
    gpu: Arc<Gpu>,
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    set_layout: vk::DescriptorSetLayout,
    /// Its ordinary descriptor set. Without one, descriptors are pushed.
    pub set: Option<(vk::DescriptorPool, vk::DescriptorSet)>,
}

impl Pipeline {
    pub fn new(gpu: &Arc<Gpu>, spirv: &[u8], buffers: u32) -> Result<Self> {
        Self::of(gpu, spirv, buffers, vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
    }

    /// With an ordinary descriptor set that holds these buffers.
    pub fn with_set(gpu: &Arc<Gpu>, spirv: &[u8], buffers: &[&Buffer]) -> Result<Self> {
        let (device, count) = (&gpu.device, buffers.len() as u32);
        let mut pipeline = Self::of(gpu, spirv, count, Default::default())?;
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: count }];
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let layouts = [pipeline.set_layout];
        // SAFETY: the pool has room for the set, and the set is new when it is written.
        unsafe {
            let pool = device.create_descriptor_pool(&info, None)?;
            let (_, set) = pipeline.set.insert((pool, vk::DescriptorSet::null()));
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            *set = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?[0];
            with_writes(*set, buffers, |writes| device.update_descriptor_sets(writes, &[]));
        }
        Ok(pipeline)
    }

    fn of(
        gpu: &Arc<Gpu>,
        spirv: &[u8],
        buffers: u32,
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Result<Self> {
        let (device, compute) = (&gpu.device, vk::ShaderStageFlags::COMPUTE);
        let binding = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(compute);
        let bindings: Vec<_> = (0..buffers).map(|i| binding.binding(i)).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings);
        // SAFETY: `info` is valid.
        let sets = [unsafe { device.create_descriptor_set_layout(&info, None)? }];
        let push = [vk::PushConstantRange::default().stage_flags(compute).size(32)];
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
        // SAFETY: `info` is valid.
        let layout = unsafe { device.create_pipeline_layout(&info, None)? };
        let code = ash::util::read_spv(&mut Cursor::new(spirv))?;
        let info = vk::ShaderModuleCreateInfo::default().code(&code);
        // SAFETY: shaderc made the code, in the build script.
        let module = unsafe { device.create_shader_module(&info, None)? };
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(compute)
            .module(module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        // SAFETY: the layout covers the shader, and a pipeline does not need its module.
        let made = unsafe {
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            made
        };
        let handle = made.map_err(|(_, error)| error)?[0];
        Ok(Self { gpu: gpu.clone(), handle, layout, set_layout: sets[0], set: None })
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let _ = self.gpu.wait_idle();
        // SAFETY: the device is idle.
        unsafe {
            self.gpu.device.destroy_pipeline(self.handle, None);
            self.gpu.device.destroy_pipeline_layout(self.layout, None);
            self.gpu.device.destroy_descriptor_set_layout(self.set_layout, None);
            if let Some((pool, _)) = self.set {
                self.gpu.device.destroy_descriptor_pool(pool, None);
            }
        }
    }
}

/// Hands out command buffers, and takes them all back at once.
pub struct Pool {
    gpu: Arc<Gpu>,
    handle: vk::CommandPool,
    usage: vk::CommandBufferUsageFlags,
    buffers: Vec<vk::CommandBuffer>,
    taken: usize,
}

impl Pool {
    pub fn new(gpu: &Arc<Gpu>, usage: vk::CommandBufferUsageFlags) -> Result<Self> {
        Self::for_queue(gpu, COMPUTE, usage)
    }

    pub fn for_queue(
        gpu: &Arc<Gpu>,
        queue: usize,
        usage: vk::CommandBufferUsageFlags,
    ) -> Result<Self> {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(gpu.family_of(queue));
        // SAFETY: the family is the queue's.
        let handle = unsafe { gpu.device.create_command_pool(&info, None)? };
        Ok(Self { gpu: gpu.clone(), handle, usage, buffers: Vec::new(), taken: 0 })
    }

    pub fn record(&mut self, work: impl FnOnce(&Commands<'_>)) -> Result<vk::CommandBuffer> {
        let device = &self.gpu.device;
        if self.taken == self.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.handle)
                .command_buffer_count(16);
            // SAFETY: `&mut self` guards the pool.
            self.buffers.extend(unsafe { device.allocate_command_buffers(&info)? });
        }
        let handle = self.buffers[self.taken];
        self.taken += 1;
        let info = vk::CommandBufferBeginInfo::default().flags(self.usage);
        // SAFETY: the command buffer is new, or was reset with its pool.
        unsafe { device.begin_command_buffer(handle, &info)? };
        work(&Commands { gpu: &self.gpu, handle });
        // SAFETY: it is recording.
        unsafe { device.end_command_buffer(handle)? };
        Ok(handle)
    }

    pub fn reset(&mut self) -> Result<()> {
        self.gpu.wait_idle()?;
        self.taken = 0;
        let keep_memory = vk::CommandPoolResetFlags::empty();
        // SAFETY: the device is idle.
        unsafe { self.gpu.device.reset_command_pool(self.handle, keep_memory)? };
        Ok(())
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let _ = self.gpu.wait_idle();
        // SAFETY: the device is idle.
        unsafe { self.gpu.device.destroy_command_pool(self.handle, None) };
    }
}
