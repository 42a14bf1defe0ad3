//! Binds a kernel's arguments, with push descriptors or with a descriptor set from a pool.

use std::array::from_fn;

use ash::vk;
use smallvec::SmallVec;
use vk::DescriptorType as Type;

use super::{CommandWriter, Device, MOST_INLINE_BYTES, Owned, Pipeline};
use crate::types::error::Result;

/// One argument, with the raw objects behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Buffer { buffer: vk::Buffer, offset: u64, bytes: u64 },
    Image { view: vk::ImageView, sampler: vk::Sampler },
    Texels(vk::BufferView),
}

const TYPES: [Type; 6] = [
    Type::STORAGE_BUFFER,
    Type::UNIFORM_BUFFER,
    Type::COMBINED_IMAGE_SAMPLER,
    Type::STORAGE_IMAGE,
    Type::UNIFORM_TEXEL_BUFFER,
    Type::INLINE_UNIFORM_BLOCK,
];
const INLINE: usize = TYPES.len() - 1;
const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
const SETS_IN_A_POOL: u32 = 128;

/// A number of descriptors for each of [`TYPES`]. Inline uniform blocks count in bytes.
pub(super) type Counts = [u32; TYPES.len()];

/// What a set with these bindings takes from a pool.
pub(super) fn count(bindings: &[vk::DescriptorSetLayoutBinding<'_>]) -> Counts {
    let of_type = |ty| bindings.iter().filter(move |binding| binding.descriptor_type == ty);
    TYPES.map(|ty| of_type(ty).map(|binding| binding.descriptor_count).sum())
}

/// Descriptor sets that last until the next reset.
#[derive(Default)]
pub struct DescriptorPools {
    /// Each pool, and the descriptors that it holds.
    pools: SmallVec<[(Owned<vk::DescriptorPool>, Counts); 8]>,
    /// The index of the current pool, and the sets and descriptors taken from it. Counting them
    /// here means that no allocation overflows its pool.
    cursor: (usize, u32, Counts),
}

impl DescriptorPools {
    /// Whether its first pool has that many sets left.
    pub fn has_room_for(&self, sets: usize) -> bool {
        self.cursor.0 == 0 && self.cursor.1 as usize + sets <= SETS_IN_A_POOL as usize
    }

    /// # Safety
    /// The device must have finished with every set.
    pub unsafe fn reset(&mut self) -> Result<()> {
        let (current, sets, _) = self.cursor;
        for (pool, _) in self.pools.iter().take(current + usize::from(sets > 0)) {
            // SAFETY: the caller's promise.
            pool.device().call("a descriptor pool", |raw| unsafe {
                raw.reset_descriptor_pool(pool.raw(), Default::default())
            })?;
        }
        self.cursor = Default::default();
        Ok(())
    }

    /// The size of a pool that holds a set of `wanted`, and has room for any usual mix of kernels.
    fn pool_size(wanted: Counts, device: &Device) -> Counts {
        let mut in_a_set = [8; TYPES.len()];
        in_a_set[INLINE] =
            u32::from(device.abilities.workarounds.inline_push_constants) * MOST_INLINE_BYTES / 2;
        from_fn(|i| wanted[i].max(in_a_set[i] * SETS_IN_A_POOL))
    }

    fn take(&mut self, pipeline: &Pipeline) -> Result<vk::DescriptorSet> {
        let device = pipeline.set_layout.device();
        let wanted = pipeline.counts;
        let pool = loop {
            let (index, sets, taken) = self.cursor;
            let taken: Counts = from_fn(|i| taken[i] + wanted[i]);
            let fits = |room: &Counts| taken.iter().zip(room).all(|(taken, room)| taken <= room);
            match self.pools.get(index) {
                Some((pool, room)) if sets < SETS_IN_A_POOL && fits(room) => {
                    self.cursor = (index, sets + 1, taken);
                    break pool.raw();
                }
                Some(_) => self.cursor = (index + 1, 0, Counts::default()),
                None => {
                    let room = Self::pool_size(wanted, device);
                    let sizes = TYPES.into_iter().zip(room).filter(|&(_, count)| count > 0);
                    let sizes: SmallVec<[_; TYPES.len()]> = sizes
                        .map(|(ty, descriptor_count)| vk::DescriptorPoolSize {
                            ty,
                            descriptor_count,
                        })
                        .collect();
                    let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
                        .max_inline_uniform_block_bindings(SETS_IN_A_POOL);
                    let mut info = vk::DescriptorPoolCreateInfo::default()
                        .max_sets(SETS_IN_A_POOL)
                        .pool_sizes(&sizes);
                    if room[INLINE] > 0 {
                        info = info.push_next(&mut blocks);
                    }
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

/// The data that one descriptor write points to.
enum Info {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
}

impl From<Descriptor> for Info {
    #[inline]
    fn from(descriptor: Descriptor) -> Self {
        match descriptor {
            Descriptor::Buffer { buffer, offset, bytes } => {
                Self::Buffer(vk::DescriptorBufferInfo { buffer, offset, range: bytes })
            }
            Descriptor::Image { view, sampler } => Self::Image(vk::DescriptorImageInfo {
                sampler,
                image_view: view,
                image_layout: vk::ImageLayout::GENERAL,
            }),
            Descriptor::Texels(view) => Self::Texels(view),
        }
    }
}

impl CommandWriter<'_> {
    /// Binds the descriptors, and the push constants too if the pipeline inlines them. Returns the
    /// descriptor set that it has written for that, unless the descriptors were pushed.
    ///
    /// # Safety
    /// There must be one descriptor for each of the pipeline's slots, of that slot's type and
    /// within the device's limits. Their objects and `pools` must live until the device has
    /// finished the command.
    #[inline]
    pub unsafe fn bind_descriptors(
        &mut self,
        pipeline: &Pipeline,
        (descriptors, constants): (&[Descriptor], &[u8]),
        pools: &mut DescriptorPools,
    ) -> Result<Option<vk::DescriptorSet>> {
        let push = self.device.push.as_ref().filter(|_| pipeline.pushes);
        let set = if push.is_some() { vk::DescriptorSet::null() } else { pools.take(pipeline)? };
        // In checked mode, the last descriptor is a placeholder for the pipeline's report.
        let report = pipeline.report.as_ref().map(|(buffer, length)| buffer.descriptor(*length));
        // `collect` would copy all of the vector's room, which costs more than filling it.
        let mut infos = SmallVec::<[Info; 32]>::new();
        for &descriptor in &descriptors[..descriptors.len() - report.iter().len()] {
            infos.push(descriptor.into());
        }
        report.into_iter().for_each(|report| infos.push(report.into()));
        let (mut data, mut block);
        let mut writes = SmallVec::<[vk::WriteDescriptorSet<'_>; 33]>::new();
        if let Some((binding, bytes)) = pipeline.inline_block {
            data = [0; MOST_INLINE_BYTES as usize];
            data[..constants.len()].copy_from_slice(constants);
            block =
                vk::WriteDescriptorSetInlineUniformBlock::default().data(&data[..bytes as usize]);
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(Type::INLINE_UNIFORM_BLOCK)
                .descriptor_count(bytes);
            writes.push(write.push_next(&mut block));
        }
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
        // SAFETY: the caller's promise. The command buffer is recording, and a new set is not in
        // use.
        unsafe {
            if let Some(push) = push {
                push.cmd_push_descriptor_set(self.raw, COMPUTE, pipeline.layout.raw(), 0, &writes);
                return Ok(None);
            }
            self.device.raw.update_descriptor_sets(&writes, &[]);
            self.bind_set(pipeline, set);
        }
        Ok(Some(set))
    }

    /// # Safety
    /// The set must come from `bind_descriptors` with this pipeline, and what that requires must
    /// hold for this command too.
    #[inline]
    pub unsafe fn bind_set(&mut self, pipeline: &Pipeline, set: vk::DescriptorSet) {
        let (device, layout) = (&self.device.raw, pipeline.layout.raw());
        // SAFETY: the caller's promise, and the command buffer is recording.
        unsafe { device.cmd_bind_descriptor_sets(self.raw, COMPUTE, layout, 0, &[set], &[]) }
    }
}
