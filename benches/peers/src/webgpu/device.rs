//! wgpu's device, and the calls that every row makes on it.

use crate::job::Device;
use anyhow::{Context, Result};
use std::{cell::Cell, rc::Rc};
use wgpu::{BufferUsages as Usage, util::DeviceExt};

#[derive(Clone)]
pub struct Wgpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Whether a wait polls in a loop, instead of sleeping as wgpu's own does.
    pub spins: bool,
    peak_reserved: Rc<Cell<u64>>,
}

const STORAGE: Usage = Usage::STORAGE.union(Usage::COPY_SRC).union(Usage::COPY_DST);
pub const READABLE: Usage = Usage::MAP_READ.union(Usage::COPY_DST);

impl Wgpu {
    pub fn open(name: &str) -> Result<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapter = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN))
            .into_iter()
            .find(|adapter| adapter.get_info().name == name)
            .with_context(|| format!("wgpu finds no {name}"))?;
        let wanted = wgpu::DeviceDescriptor {
            required_limits: adapter.limits(),
            required_features: wgpu::Features::MAPPABLE_PRIMARY_BUFFERS
                | wgpu::Features::IMMEDIATES,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
        Ok(Self { device, queue, spins: false, peak_reserved: Rc::default() })
    }

    pub fn spinning(&self) -> Self {
        Self { spins: true, ..self.clone() }
    }

    pub fn buffer(&self, floats: usize, usage: Usage) -> wgpu::Buffer {
        let size = floats as u64 * 4;
        let wanted = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&wanted)
    }

    pub fn storage(&self, floats: usize) -> wgpu::Buffer {
        self.buffer(floats, STORAGE)
    }

    pub fn upload(&self, data: &[f32]) -> wgpu::Buffer {
        let contents = bytemuck::cast_slice(data);
        let wanted = wgpu::util::BufferInitDescriptor { label: None, contents, usage: STORAGE };
        self.device.create_buffer_init(&wanted)
    }

    pub fn write(&self, to: &wgpu::Buffer, data: &[f32]) {
        self.queue.write_buffer(to, 0, bytemuck::cast_slice(data));
        self.queue.submit([]);
    }

    /// Waits for a `READABLE` buffer, and looks at it in place.
    pub fn map<R>(&self, buffer: &wgpu::Buffer, look: impl FnOnce(&[f32]) -> R) -> Result<R> {
        // A failure shows in `get_mapped_range`.
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        let seen = look(bytemuck::cast_slice(&buffer.get_mapped_range(..)?));
        buffer.unmap();
        Ok(seen)
    }

    /// The last `len` floats of `from`. Not for timing.
    pub fn read_end(&self, from: &wgpu::Buffer, len: usize) -> Result<Vec<f32>> {
        let to = self.buffer(len, READABLE);
        self.submit(|it| it.copy_buffer_to_buffer(from, from.size() - to.size(), &to, 0, None));
        self.map(&to, <[f32]>::to_vec)
    }

    pub fn submit(&self, work: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        work(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub fn kernel(&self, wgsl: &str, entry: &str, constants: &[(&str, f64)]) -> Kernel {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let module = wgpu::ShaderModuleDescriptor { label: None, source };
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        // SAFETY: these shaders test their index, and have no loops.
        let module = unsafe { self.device.create_shader_module_trusted(module, checks) };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        Kernel { layout: pipeline.get_bind_group_layout(0), pipeline }
    }

    pub fn group<const N: usize>(
        &self,
        kernel: &Kernel,
        of: [&wgpu::Buffer; N],
    ) -> wgpu::BindGroup {
        let entries: [_; N] = std::array::from_fn(|i| wgpu::BindGroupEntry {
            binding: i as u32,
            resource: of[i].as_entire_binding(),
        });
        let (layout, entries) = (&kernel.layout, &entries);
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn allocated(&self) -> u64 {
        self.device.generate_allocator_report().map_or(0, |it| it.total_allocated_bytes)
    }

    /// wgpu keeps no peak, so the memory row calls this while each batch is alive.
    pub fn watch_memory(&self) {
        let now = self.device.generate_allocator_report().map_or(0, |it| it.total_reserved_bytes);
        self.peak_reserved.set(self.peak_reserved.get().max(now));
    }

    pub fn forget_peak(&self) {
        self.peak_reserved.set(0);
    }
}

pub struct Kernel {
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Kernel {
    pub fn pass<'a>(&self, encoder: &'a mut wgpu::CommandEncoder) -> wgpu::ComputePass<'a> {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass
    }
}

impl Device for Wgpu {
    fn wait(&self) -> Result<()> {
        if self.spins {
            while !self.device.poll(wgpu::PollType::Poll)?.is_queue_empty() {}
        } else {
            self.device.poll(wgpu::PollType::wait_indefinitely())?;
        }
        Ok(())
    }

    fn peak_reserved(&self) -> u64 {
        self.peak_reserved.get()
    }
}
