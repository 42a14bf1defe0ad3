//! Command pools, with the texel views that their command buffers use.

use std::sync::{Arc, Mutex};

use ash::vk;
use smallvec::SmallVec;

use super::{BufferView, CommandWriter, Device, Owned, process};
use crate::types::error::Result;
use crate::types::lock;

/// A `VkCommandPool` that several [`CommandPool`]s may take their buffers from. A pool costs
/// NVIDIA's driver much host memory, so all graphs share one.
pub struct SharedCommandPool {
    owned: Owned<vk::CommandPool>,
    /// Buffers whose owners are gone. Freeing one needs the pool to itself, which a drop on
    /// another thread cannot have.
    abandoned: Mutex<Vec<vk::CommandBuffer>>,
}

impl SharedCommandPool {
    pub fn new(device: &Arc<Device>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            owned: create(device, device.families.compute.index)?,
            abandoned: Mutex::default(),
        }))
    }

    /// Frees the buffers whose owners are gone. With `trim`, their memory goes back to the system.
    ///
    /// # Safety
    /// No other thread may use the pool or record into its buffers meanwhile.
    pub unsafe fn free_abandoned(&self, trim: bool) {
        let (buffers, device) =
            (std::mem::take(&mut *lock(&self.abandoned)), &self.owned.device().raw);
        _ = process::gate(|| {
            // SAFETY: the caller's promise, and an owner lives until the device is done with it.
            unsafe {
                if !buffers.is_empty() {
                    device.free_command_buffers(self.owned.raw(), &buffers);
                }
                if trim {
                    device.trim_command_pool(self.owned.raw(), Default::default());
                }
            }
            Ok(())
        });
    }
}

/// Where a [`CommandPool`] takes its buffers from.
enum Source {
    Own(Owned<vk::CommandPool>),
    Shared(Arc<SharedCommandPool>),
}

impl Source {
    fn pool(&self) -> &Owned<vk::CommandPool> {
        match self {
            Self::Own(owned) => owned,
            Self::Shared(shared) => &shared.owned,
        }
    }
}

/// Command buffers, with the texel views that only they use.
pub struct CommandPool {
    source: Source,
    /// An unsignalled batch takes one for each of up to 64 reads, and a loop must not allocate heap.
    buffers: SmallVec<[vk::CommandBuffer; 96]>,
    /// How many have been begun since the last reset.
    begun: usize,
    /// The buffers that `begin_ahead` has begun and that are still empty: one for many submits, and
    /// one for a single submit.
    ahead: [Option<vk::CommandBuffer>; 2],
    level: vk::CommandBufferLevel,
    pub views: Vec<BufferView>,
}

impl CommandPool {
    /// With a `VkCommandPool` of its own, for the queues of one of the device's `families`.
    pub fn new(device: &Arc<Device>, family: u32, level: vk::CommandBufferLevel) -> Result<Self> {
        Ok(Self::of(Source::Own(create(device, family)?), level))
    }

    /// With its buffers from a pool that others use too.
    pub fn within(shared: Arc<SharedCommandPool>, level: vk::CommandBufferLevel) -> Self {
        Self::of(Source::Shared(shared), level)
    }

    fn of(source: Source, level: vk::CommandBufferLevel) -> Self {
        let (buffers, views) = Default::default();
        Self { source, buffers, begun: 0, ahead: [None; 2], level, views }
    }

    /// Empties it, unless it has nothing but buffers that were begun ahead.
    ///
    /// # Safety
    /// It must come from `new`, and the device must be done with every buffer.
    pub unsafe fn reset(&mut self) -> Result<()> {
        if self.begun > self.ahead.iter().flatten().count() {
            // SAFETY: the caller's promise, and `&mut self` keeps other threads off the pool.
            unsafe {
                self.source.pool().device().call("a command pool", |raw| {
                    raw.reset_command_pool(self.source.pool().raw(), Default::default())
                })?;
            }
            self.views.clear();
            (self.begun, self.ahead) = (0, [None; 2]);
        }
        Ok(())
    }

    /// Does the work of the next `begin` with that `once` now.
    ///
    /// # Safety
    /// It must come from `new` with this device.
    pub unsafe fn begin_ahead(&mut self, device: &Device, once: bool) -> Result<()> {
        if self.ahead[usize::from(once)].is_none() {
            // SAFETY: the caller's promise, and the writer is dropped at once.
            let raw = process::gate(|| unsafe { self.begin(device, once) }.map(|it| it.raw))?;
            self.ahead[usize::from(once)] = Some(raw);
        }
        Ok(())
    }

    /// Begins a buffer that is submitted once, or any number of times at once.
    ///
    /// # Safety
    /// `device` must be the pool's, and the caller must be inside `process::gate`. While the writer
    /// lives, the pool must not be reset or dropped, and no other thread may use the shared pool.
    pub unsafe fn begin<'d>(
        &mut self,
        device: &'d Device,
        once: bool,
    ) -> Result<CommandWriter<'d>> {
        if let Some(raw) = self.ahead[usize::from(once)].take() {
            return Ok(CommandWriter { device, raw });
        }
        if self.begun == self.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.source.pool().raw())
                .level(self.level)
                .command_buffer_count(1);
            let mut buffer = vk::CommandBuffer::null();
            // SAFETY: one buffer is asked for, and the caller keeps other threads off the pool.
            let allocate = |raw: &ash::Device| unsafe {
                (raw.fp_v1_0().allocate_command_buffers)(raw.handle(), &info, &mut buffer).result()
            };
            device.call("a command buffer", allocate)?;
            self.buffers.push(buffer);
        }
        let buffer = self.buffers[self.begun];
        self.begun += 1;
        let inherited = vk::CommandBufferInheritanceInfo::default();
        let info =
            vk::CommandBufferBeginInfo::default().inheritance_info(&inherited).flags(match once {
                true => vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
                false => vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
            });
        device
            // SAFETY: the buffer is new or was reset.
            .call("a command buffer", |raw| unsafe { raw.begin_command_buffer(buffer, &info) })?;
        Ok(CommandWriter { device, raw: buffer })
    }
}

impl Drop for CommandPool {
    fn drop(&mut self) {
        // In a forked child the lock may be held by a thread that is gone.
        if let Source::Shared(shared) = &self.source
            && process::check().is_ok()
        {
            lock(&shared.abandoned).extend(self.buffers.drain(..));
        }
    }
}

fn create(device: &Arc<Device>, family: u32) -> Result<Owned<vk::CommandPool>> {
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
    // SAFETY: the device has that family.
    device.create("a command pool", |raw| unsafe { raw.create_command_pool(&info, None) })
}
