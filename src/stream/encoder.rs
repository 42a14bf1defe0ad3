//! Turns a list into command buffers. A failure leaves the list whole, so it can be tried again.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::List;
use super::bindings::{Bindings, RecentSets};
use super::command::{CommandKind, Operand, Role};
use super::repeats::{self, Run};
use crate::memory::Blocks;
use crate::profiler::{BatchTimestamps, Job, Step};
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::Result;
use crate::vulkan::{
    BufferView, CommandPool, CommandWriter, Descriptor, DescriptorPools, Device, Pipeline,
    Samplers, process,
};

/// An object that command buffers need alive.
pub type KeepAlive = Arc<dyn Any + Send + Sync>;

/// Where command buffers and descriptor sets come from, and the list of all else that they need.
pub struct Resources<'a> {
    pub pool: &'a mut CommandPool,
    pub descriptors: &'a mut DescriptorPools,
    pub keep_alive: &'a mut Vec<KeepAlive>,
}

pub struct Encoder {
    device: Arc<Device>,
    samplers: Samplers,
    descriptors: Vec<Descriptor>,
    /// What the last `encode` made, in the order to submit it.
    pub buffers: Vec<vk::CommandBuffer>,
}

impl Encoder {
    pub fn new(device: Arc<Device>, most_buffers: usize) -> Self {
        let (descriptors, buffers) = (Vec::with_capacity(32), Vec::with_capacity(most_buffers));
        Self { device, samplers: Samplers::default(), descriptors, buffers }
    }

    /// Encodes some commands of a list and then the barrier `last`, for one submit or for many.
    ///
    /// # Safety
    /// Each command must be valid, and name only blocks that are alive and have memory. No other
    /// thread may use the pool. `timestamps` must be empty, and have room for the whole list.
    pub unsafe fn encode(
        &mut self,
        (list, indices, last): (&List, Range<usize>, Barrier),
        blocks: &mut Blocks,
        mut resources: Resources<'_>,
        once: bool,
        mut timestamps: Option<&mut BatchTimestamps>,
    ) -> Result<()> {
        // A graph's segment must be one buffer. A profile's times and printed text are kept for each
        // encoded command.
        let may_repeat = once && timestamps.is_none() && !self.device.abilities.prints;
        let repeats = |a, b| may_repeat && !list.is_replay(a) && list.are_equal(a, b);
        let runs = repeats::split(indices, repeats);
        let (device, mut sets) = (self.device.clone(), RecentSets::default());
        self.buffers.clear();
        process::gate(|| {
            let mut open = None;
            for Run { commands, times } in runs {
                let (entries, output) = (list.entries(commands), (&*device, once && times == 1));
                let (resources, timestamps) = (&mut resources, timestamps.as_deref_mut());
                self.close(open.take())?;
                // SAFETY: the caller's promise.
                open = unsafe {
                    self.write(entries, blocks, resources, &mut sets, output, timestamps)
                }?;
                if times > 1 {
                    // No replay repeats, so all of the run is in the open buffer.
                    self.close(open.take())?;
                    self.buffers.extend(std::iter::repeat_n(
                        self.buffers[self.buffers.len() - 1],
                        times - 1,
                    ));
                }
            }
            // SAFETY: this function has the pool to itself until each writer has ended.
            self.close_with(open, last, || unsafe { resources.pool.begin(&device, once) })
        })
    }

    /// Writes commands into new buffers, and returns the last if it is still open.
    ///
    /// # Safety
    /// As `encode`, inside `process::gate`. `sets` must come from `resources`.
    unsafe fn write<'a, 'd>(
        &mut self,
        entries: impl Iterator<Item = (Barrier, &'a CommandKind, &'a [Operand], &'a [u8])>,
        blocks: &mut Blocks,
        Resources { pool, descriptors: set_pools, keep_alive }: &mut Resources<'_>,
        sets: &mut RecentSets<'a>,
        (device, once): (&'d Device, bool),
        mut timestamps: Option<&mut BatchTimestamps>,
    ) -> Result<Option<CommandWriter<'d>>> {
        // SAFETY: the caller has the pool to itself until each writer has ended.
        let begin = |pool: &mut CommandPool| unsafe { pool.begin(device, once) };
        let (mut open, mut bound) = (None, Bindings::default());
        for (barrier, command, operands, push) in entries {
            if let CommandKind::Replay(recorded) = command {
                self.close_with(open.take(), barrier, || begin(pool))?;
                self.buffers.push(recorded.buffer);
                keep(keep_alive, recorded);
                bound = Bindings::default();
                continue;
            }
            let writer = match &mut open {
                Some(writer) => writer,
                None => {
                    let writer = open.insert(begin(pool)?);
                    if let Some(timestamps) = &mut timestamps {
                        // SAFETY: the caller's promise.
                        unsafe { timestamps.mark(writer, None) };
                    }
                    writer
                }
            };
            writer.barrier(barrier);
            // SAFETY: the caller's promise.
            unsafe {
                match command {
                    CommandKind::Dispatch { pipeline, groups, .. } => {
                        let (descriptors, others) = operands.split_at(pipeline.descriptors());
                        let counts = others.first().filter(|it| it.domains == Domains::INDIRECT);
                        let wanted = Bindings { pipeline: Some(pipeline), descriptors, push };
                        if !bound.has_pipeline(pipeline) {
                            writer.bind_pipeline(pipeline);
                            keep(keep_alive, pipeline);
                            bound = Bindings { pipeline: Some(pipeline), ..Bindings::default() };
                        }
                        if !bound.has_set_of(&wanted) {
                            let pools = (&mut **set_pools, &mut pool.views);
                            self.bind_set(writer, (pipeline, wanted), sets, blocks, pools)?;
                        }
                        if !pipeline.inlines_push() && bound.push != push {
                            writer.push_constants(pipeline, push);
                        }
                        bound = wanted;
                        writer.dispatch(
                            &pipeline.name,
                            *groups,
                            counts.map(|counts| bytes_of(blocks, counts)),
                        );
                    }
                    #[cfg(feature = "interop")]
                    CommandKind::Custom(recorded) => {
                        writer.execute(recorded.buffer);
                        keep(keep_alive, recorded);
                        bound = Bindings::default();
                    }
                    _ => transfer(writer, command, operands, blocks),
                }
                if let Some(timestamps) = &mut timestamps {
                    timestamps.mark(writer, Some(step(barrier, command, operands)));
                }
            }
        }
        Ok(open)
    }

    /// Ends the open buffer, if there is one.
    fn close(&mut self, open: Option<CommandWriter<'_>>) -> Result<()> {
        self.buffers.extend(open.map(CommandWriter::end).transpose()?);
        Ok(())
    }

    /// Ends the open buffer with a barrier, and begins one for that alone if need be.
    fn close_with<'d>(
        &mut self,
        open: Option<CommandWriter<'d>>,
        barrier: Barrier,
        begin: impl FnOnce() -> Result<CommandWriter<'d>>,
    ) -> Result<()> {
        let mut writer = match open {
            Some(writer) => writer,
            None if barrier.is_empty() => return Ok(()),
            None => begin()?,
        };
        writer.barrier(barrier);
        self.close(Some(writer))
    }

    /// Binds a dispatch's descriptors, with a set that was written for the same ones if there is one.
    ///
    /// # Safety
    /// As `encode`, and `sets` must come from `pools`.
    #[inline]
    unsafe fn bind_set<'a>(
        &mut self,
        writer: &mut CommandWriter<'_>,
        (pipeline, wanted): (&Pipeline, Bindings<'a>),
        sets: &mut RecentSets<'a>,
        blocks: &mut Blocks,
        (pools, views): (&mut DescriptorPools, &mut Vec<BufferView>),
    ) -> Result<()> {
        let fingerprint = wanted.fingerprint();
        // SAFETY: the caller's promise. No block moves while a list is encoded.
        unsafe {
            if let Some(set) = sets.find(&wanted, fingerprint) {
                writer.bind_set(pipeline, set);
                return Ok(());
            }
            self.describe(wanted.descriptors, blocks, views)?;
            let contents = (&self.descriptors[..], wanted.push);
            if let Some(set) = writer.bind_descriptors(pipeline, contents, pools)? {
                sets.add(wanted, fingerprint, set);
            }
        }
        Ok(())
    }

    /// # Safety
    /// As `encode`.
    #[inline]
    unsafe fn describe(
        &mut self,
        operands: &[Operand],
        blocks: &mut Blocks,
        views: &mut Vec<BufferView>,
    ) -> Result<()> {
        self.descriptors.clear();
        for operand in operands {
            let block = operand.block().map(|id| &mut blocks[id].storage);
            self.descriptors.push(match (operand.role, block) {
                (Role::Texels(_), None) => Descriptor::Texels(vk::BufferView::null()),
                (_, None) => Descriptor::Buffer {
                    buffer: vk::Buffer::null(),
                    offset: 0,
                    bytes: vk::WHOLE_SIZE,
                },
                (Role::Bytes, Some(block)) => {
                    let (buffer, offset) = block.locate(operand.start);
                    Descriptor::Buffer { buffer, offset, bytes: operand.len() }
                }
                (Role::Texels(format), Some(block)) => {
                    let (buffer, start) = block.locate(operand.start);
                    // SAFETY: the caller's promise.
                    let view = unsafe {
                        BufferView::of(&self.device, buffer, start..start + operand.len(), format)
                    }?;
                    Descriptor::Texels(views.push_mut(view).raw())
                }
                (role, Some(block)) => {
                    let image = block.image_mut();
                    let sampler = match role {
                        Role::Sampled(sampling) => image.sampler(sampling, &mut self.samplers)?,
                        _ => vk::Sampler::null(),
                    };
                    // SAFETY: the caller's promise.
                    Descriptor::Image { view: unsafe { image.view(operand.range()) }?, sampler }
                }
            });
        }
        Ok(())
    }
}

fn keep<T: Any + Send + Sync>(keep_alive: &mut Vec<KeepAlive>, object: &Arc<T>) {
    let is_it = |other: &KeepAlive| std::ptr::addr_eq(Arc::as_ptr(other), Arc::as_ptr(object));
    if !keep_alive.iter().rev().take(8).any(is_it) {
        keep_alive.push(object.clone());
    }
}

fn bytes_of(blocks: &Blocks, operand: &Operand) -> (vk::Buffer, u64) {
    operand.block().map_or((vk::Buffer::null(), 0), |id| blocks[id].storage.locate(operand.start))
}

/// # Safety
/// As `Encoder::encode`.
unsafe fn transfer(
    writer: &mut CommandWriter<'_>,
    command: &CommandKind,
    operands: &[Operand],
    blocks: &Blocks,
) {
    let bytes = |index: usize| bytes_of(blocks, &operands[index]);
    let level = |index: usize| match operands[index].block() {
        Some(id) => (blocks[id].storage.image(), operands[index].start),
        None => unreachable!("a list is encoded only once its temporaries have blocks"),
    };
    // SAFETY: the caller's promise.
    unsafe {
        match command {
            CommandKind::Copy => writer.copy(bytes(0), bytes(1), operands[0].len(), false),
            CommandKind::PacedCopy => writer.copy(bytes(0), bytes(1), operands[0].len(), true),
            CommandKind::Fill(word) => writer.fill(bytes(0), operands[0].len(), *word),
            CommandKind::PrepareImage => writer.prepare(level(0).0, operands[0].range()),
            CommandKind::ZeroImage => writer.zero_image(level(0).0, operands[0].range()),
            CommandKind::ToImage(copy) => writer.copy_texels(bytes(0), level(1), copy, true),
            CommandKind::FromImage(copy) => writer.copy_texels(bytes(1), level(0), copy, false),
            CommandKind::CopyImage(areas) => writer.copy_image(level(0), level(1), areas),
            _ => unreachable!("the caller encodes all but transfers"),
        }
    }
}

/// How a profile names a command.
#[cold]
fn step(barrier: Barrier, command: &CommandKind, operands: &[Operand]) -> Step {
    let step = |job, bytes| Step { job, bytes, behind_barrier: !barrier.is_empty() };
    let (name, bytes) = match command {
        CommandKind::Dispatch { transfer: Some(name), .. } => (*name, operands[0].len()),
        CommandKind::Dispatch { pipeline, .. } => {
            return step(Job::Kernel(pipeline.name.clone()), 0);
        }
        CommandKind::Copy | CommandKind::PacedCopy => ("copy", operands[0].len()),
        CommandKind::Fill(_) => ("fill", operands[0].len()),
        CommandKind::PrepareImage => ("prepare texture", 0),
        CommandKind::ZeroImage => ("zero texture", 0),
        CommandKind::ToImage(_) => ("copy to texture", operands[0].len()),
        CommandKind::FromImage(_) => ("copy from texture", operands[1].len()),
        CommandKind::CopyImage(_) => ("copy between textures", 0),
        _ => ("raw commands", 0),
    };
    step(Job::Other(name), bytes)
}
