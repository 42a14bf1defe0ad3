//! Binds a kernel's arguments: pushed where the device can, from pools elsewhere.

use ash::vk;
use smallvec::SmallVec;
use vk::DescriptorType as Type;

use super::{CommandWriter, Owned, Pipeline};
use crate::types::error::Result;

/// One argument, with the raw objects behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Buffer { buffer: vk::Buffer, offset: u64, bytes: u64 },
    Image { view: vk::ImageView, sampler: vk::Sampler },
    Texels(vk::BufferView),
}

const TYPES: [Type; 5] = [
    Type::STORAGE_BUFFER,
    Type::UNIFORM_BUFFER,
    Type::COMBINED_IMAGE_SAMPLER,
    Type::STORAGE_IMAGE,
    Type::UNIFORM_TEXEL_BUFFER,
];
const MOST_SETS_IN_A_POOL: usize = 128;

/// Descriptor sets that last until the next reset.
pub struct DescriptorPools {
    sets_in_a_pool: u32,
    /// Each with the descriptors of every type that it holds.
    pools: SmallVec<[(Owned<vk::DescriptorPool>, u32); 8]>,
    /// The pool in use, and the sets and descriptors taken from it. Counting here keeps every
    /// allocation within its pool.
    cursor: (usize, u32, u32),
}

impl DescriptorPools {
    /// For about `sets` sets.
    pub(super) fn new(sets: usize) -> Self {
        let sets_in_a_pool = sets.clamp(1, MOST_SETS_IN_A_POOL) as u32;
        Self { sets_in_a_pool, pools: SmallVec::new(), cursor: (0, 0, 0) }
    }

    /// # Safety
    /// The device is done with every set.
    pub(super) unsafe fn reset(&mut self) -> Result<()> {
        for (pool, _) in self.pools.iter().take(self.cursor.0 + 1) {
            // SAFETY: the caller's promise.
            pool.device().call("a descriptor pool", |raw| unsafe {
                raw.reset_descriptor_pool(pool.raw(), Default::default())
            })?;
        }
        self.cursor = (0, 0, 0);
        Ok(())
    }

    fn take(&mut self, pipeline: &Pipeline) -> Result<vk::DescriptorSet> {
        let (device, wanted) = (pipeline.set_layout.device(), pipeline.slots.len() as u32);
        let pool = loop {
            let (index, sets, taken) = self.cursor;
            match self.pools.get(index) {
                Some((pool, room)) if sets < self.sets_in_a_pool && taken + wanted <= *room => {
                    self.cursor = (index, sets + 1, taken + wanted);
                    break pool.raw();
                }
                Some(_) => self.cursor = (index + 1, 0, 0),
                None => {
                    let room = wanted.max(8 * self.sets_in_a_pool);
                    let sizes =
                        TYPES.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: room });
                    let info = vk::DescriptorPoolCreateInfo::default()
                        .max_sets(self.sets_in_a_pool)
                        .pool_sizes(&sizes);
                    // SAFETY: the sizes are not zero.
                    let pool = device.create("a descriptor pool", |raw| unsafe {
                        raw.create_descriptor_pool(&info, None)
                    })?;
                    self.pools.push((pool, room));
                }
            }
        };
        let (layouts, mut set) = ([pipeline.set_layout.raw()], vk::DescriptorSet::null());
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: one set is asked for, and `&mut self` keeps other threads off the pool.
        let allocate = |raw: &ash::Device| unsafe {
            (raw.fp_v1_0().allocate_descriptor_sets)(raw.handle(), &info, &mut set).result()
        };
        device.call("a descriptor set", allocate)?;
        Ok(set)
    }
}

/// What one write points to.
enum Info {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
}

impl CommandWriter<'_> {
    /// # Safety
    /// There is one descriptor for each of the pipeline's slots, of its type and within the
    /// device's limits. Their objects, and `pools`, live until the device is done.
    #[inline]
    pub unsafe fn bind_descriptors(
        &mut self,
        pipeline: &Pipeline,
        descriptors: &[Descriptor],
        pools: &mut DescriptorPools,
    ) -> Result<()> {
        let push = self.device.push.as_ref().filter(|_| pipeline.pushes);
        let set = if push.is_some() { vk::DescriptorSet::null() } else { pools.take(pipeline)? };
        // In checked mode, the last descriptor is a placeholder for the pipeline's report.
        let report = pipeline.report.as_ref().map(|(buffer, length)| buffer.descriptor(*length));
        let infos: SmallVec<[Info; 32]> = descriptors[..descriptors.len() - report.iter().len()]
            .iter()
            .chain(&report)
            .map(|descriptor| match *descriptor {
                Descriptor::Buffer { buffer, offset, bytes } => {
                    Info::Buffer(vk::DescriptorBufferInfo { buffer, offset, range: bytes })
                }
                Descriptor::Image { view, sampler } => Info::Image(vk::DescriptorImageInfo {
                    sampler,
                    image_view: view,
                    image_layout: vk::ImageLayout::GENERAL,
                }),
                Descriptor::Texels(view) => Info::Texels(view),
            })
            .collect();
        let mut writes = SmallVec::<[vk::WriteDescriptorSet<'_>; 32]>::new();
        for (slot, info) in pipeline.slots.iter().zip(&infos) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(slot.binding)
                .dst_array_element(slot.element)
                .descriptor_type(slot.kind);
            writes.push(match info {
                Info::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                Info::Image(info) => write.image_info(std::slice::from_ref(info)),
                Info::Texels(view) => write.texel_buffer_view(std::slice::from_ref(view)),
            });
        }
        let (compute, layout) = (vk::PipelineBindPoint::COMPUTE, pipeline.layout.raw());
        // SAFETY: the caller's promise, the buffer is recording, and a new set is in no use.
        unsafe {
            if let Some(push) = push {
                push.cmd_push_descriptor_set(self.raw, compute, layout, 0, &writes);
            } else {
                self.device.raw.update_descriptor_sets(&writes, &[]);
                self.device.raw.cmd_bind_descriptor_sets(self.raw, compute, layout, 0, &[set], &[]);
            }
        }
        Ok(())
    }
}
