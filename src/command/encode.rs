//! Turns a list into command buffers. A failure leaves the list whole, so it can be tried again.

use std::any::Any;
use std::sync::Arc;

use ash::vk;

use super::{Command, List, Operand, Role, Sheet};
use crate::error::Result;
use crate::memory::Blocks;
use crate::plan::hazards::{Barrier, Domains};
use crate::vulkan::{
    BufferView, CommandPool, Descriptor, Device, Pipeline, Recorder, Samplers, process,
};

/// An object that command buffers need alive.
pub type Kept = Arc<dyn Any + Send + Sync>;

pub struct Encoder {
    device: Arc<Device>,
    samplers: Samplers,
    descriptors: Vec<Descriptor>,
    /// What the last `encode` made, in the order to submit it.
    pub buffers: Vec<vk::CommandBuffer>,
}

/// What a command buffer has bound. Binding the same again is dear on some drivers.
#[derive(Default)]
struct Bound<'a> {
    pipeline: Option<&'a Arc<Pipeline>>,
    operands: &'a [Operand],
    push: &'a [u8],
}

impl Encoder {
    pub fn new(device: Arc<Device>, most_buffers: usize) -> Self {
        let (descriptors, buffers) = (Vec::with_capacity(32), Vec::with_capacity(most_buffers));
        Self { device, samplers: Samplers::default(), descriptors, buffers }
    }

    /// Encodes `list` and then `last`, for one submit or for many. Adds to `kept` what the
    /// buffers need besides `pool` and the blocks.
    ///
    /// # Safety
    /// Each command keeps the promise of [`Op`](super::Op), and names only blocks that are alive.
    /// A `sheet`, on which the commands are timed, is empty and has room for the list.
    pub unsafe fn encode(
        &mut self,
        (list, last): (&List, Barrier),
        blocks: &mut Blocks,
        pool: &mut CommandPool,
        kept: &mut Vec<Kept>,
        once: bool,
        mut sheet: Option<&mut Sheet>,
    ) -> Result<()> {
        let device = self.device.clone();
        self.buffers.clear();
        process::gate(|| {
            // SAFETY: this function has the pool to itself until each recorder has ended.
            let begin = |pool: &mut CommandPool| unsafe { pool.begin(&device, once) };
            let (mut open, mut bound) = (None, Bound::default());
            for (barrier, command, operands, push) in list.iter() {
                if let Command::Replay(recorded) = command {
                    self.close(open.take(), barrier, || begin(pool))?;
                    self.buffers.push(recorded.buffer);
                    keep(kept, recorded);
                    bound = Bound::default();
                    continue;
                }
                let recorder = match &mut open {
                    Some(recorder) => recorder,
                    None => {
                        let recorder = open.insert(begin(pool)?);
                        if let Some(sheet) = &mut sheet {
                            // SAFETY: the caller's promise.
                            unsafe { sheet.mark(recorder, None) };
                        }
                        recorder
                    }
                };
                recorder.barrier(barrier);
                // SAFETY: the caller's promise.
                unsafe {
                    match command {
                        Command::Dispatch { pipeline, groups } => {
                            let (descriptors, others) = operands.split_at(pipeline.descriptors());
                            let counts =
                                others.first().filter(|it| it.domains == Domains::INDIRECT);
                            if !bound.pipeline.is_some_and(|bound| Arc::ptr_eq(bound, pipeline)) {
                                recorder.bind_pipeline(pipeline);
                                keep(kept, pipeline);
                                bound = Bound { pipeline: Some(pipeline), ..Bound::default() };
                            }
                            if std::mem::replace(&mut bound.operands, descriptors) != descriptors {
                                self.describe(descriptors, blocks, &mut pool.views)?;
                                recorder.bind_descriptors(
                                    pipeline,
                                    &self.descriptors,
                                    &mut pool.descriptors,
                                )?;
                            }
                            if std::mem::replace(&mut bound.push, push) != push {
                                recorder.push_constants(pipeline, push);
                            }
                            recorder.dispatch(
                                &pipeline.name,
                                *groups,
                                counts.map(|counts| bytes_of(blocks, counts)),
                            );
                        }
                        #[cfg(feature = "interop")]
                        Command::Custom(recorded) => {
                            recorder.execute(recorded.buffer);
                            keep(kept, recorded);
                            bound = Bound::default();
                        }
                        _ => transfer(recorder, command, operands, blocks),
                    }
                    if let Some(sheet) = &mut sheet {
                        sheet.mark(recorder, Some((barrier, command, operands)));
                    }
                }
            }
            self.close(open, last, || begin(pool))
        })
    }

    /// Ends the open buffer with a barrier, and begins one for that alone if need be.
    fn close<'d>(
        &mut self,
        open: Option<Recorder<'d>>,
        barrier: Barrier,
        begin: impl FnOnce() -> Result<Recorder<'d>>,
    ) -> Result<()> {
        let mut recorder = match open {
            Some(recorder) => recorder,
            None if barrier.is_empty() => return Ok(()),
            None => begin()?,
        };
        recorder.barrier(barrier);
        self.buffers.push(recorder.end()?);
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
            let block = operand.block().map(|id| &mut blocks[id]);
            self.descriptors.push(match (operand.role, block) {
                (Role::Texels(_), None) => Descriptor::Texels(vk::BufferView::null()),
                (_, None) => Descriptor::Buffer {
                    buffer: vk::Buffer::null(),
                    offset: 0,
                    bytes: vk::WHOLE_SIZE,
                },
                (Role::Bytes, Some(block)) => Descriptor::Buffer {
                    buffer: block.buffer,
                    offset: operand.start,
                    bytes: operand.len(),
                },
                (Role::Texels(format), Some(block)) => {
                    // SAFETY: the caller's promise.
                    let view = unsafe {
                        BufferView::of(&self.device, block.buffer, operand.range(), format)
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

fn keep<T: Any + Send + Sync>(kept: &mut Vec<Kept>, object: &Arc<T>) {
    let is_it = |other: &Kept| std::ptr::addr_eq(Arc::as_ptr(other), Arc::as_ptr(object));
    if !kept.iter().rev().take(8).any(is_it) {
        kept.push(object.clone());
    }
}

fn bytes_of(blocks: &Blocks, operand: &Operand) -> (vk::Buffer, u64) {
    (operand.block().map_or(vk::Buffer::null(), |id| blocks[id].buffer), operand.start)
}

/// # Safety
/// As `Encoder::encode`.
unsafe fn transfer(
    recorder: &mut Recorder<'_>,
    command: &Command,
    operands: &[Operand],
    blocks: &Blocks,
) {
    let bytes = |index: usize| bytes_of(blocks, &operands[index]);
    let level = |index: usize| match operands[index].block() {
        Some(id) => (blocks[id].image(), operands[index].start),
        None => unreachable!("a list is encoded only once its temporaries have blocks"),
    };
    // SAFETY: the caller's promise.
    unsafe {
        match command {
            Command::Copy => recorder.copy(bytes(0), bytes(1), operands[0].len()),
            Command::Fill(word) => recorder.fill(bytes(0), operands[0].len(), *word),
            Command::PrepareImage => recorder.prepare(level(0).0, operands[0].range()),
            Command::ZeroImage => recorder.zero_image(level(0).0, operands[0].range()),
            Command::ToImage(copy) => recorder.copy_texels(bytes(0), level(1), copy, true),
            Command::FromImage(copy) => recorder.copy_texels(bytes(1), level(0), copy, false),
            Command::CopyImage(areas) => recorder.copy_image(level(0), level(1), areas),
            _ => unreachable!("the caller encodes all but transfers"),
        }
    }
}
