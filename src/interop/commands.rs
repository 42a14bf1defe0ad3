//! Work whose reads and writes the library cannot see, so the caller declares them.

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

use ash::vk;
use bytemuck::Pod;

use crate::api::kernel::{Arguments, Bind, dispatch};
use crate::engine::{BlockPtr, Sink};
use crate::stream::command::{Command, CommandKind, EncodedBuffer, Operand, Place};
use crate::types::barrier::Domains;
use crate::types::error::Result;
use crate::vulkan::{CommandPool, process};
use crate::{Frame, Grid, Image, Slice};

/// Any kernel, be it a safe [`Kernel`](crate::Kernel) or one that uses device addresses.
pub trait AnyKernel: Bind {}
impl<K: Bind> AnyKernel for K {}

/// What some work reads and writes. The stream orders the work by it, and a graph keeps it alive.
#[derive(Default)]
#[must_use]
pub struct Uses<'a> {
    all: Vec<(BlockPtr, Operand)>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Uses<'a> {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// It reads this slice.
    pub fn reads<T: Pod>(self, slice: &'a Slice<T>) -> Self {
        self.with(slice.region.ptr, slice.region.at(Place::Nowhere))
    }

    /// It writes this slice, and may read it.
    pub fn writes<T: Pod>(self, slice: &'a mut Slice<T>) -> Self {
        self.with(slice.region.ptr, slice.region.at(Place::Nowhere).written())
    }

    /// It reads these levels.
    pub fn reads_image(self, image: &'a Image) -> Self {
        self.with(image.levels.ptr, image.levels.at(Place::Nowhere))
    }

    /// It writes these levels, and may read them.
    pub fn writes_image(self, image: &'a mut Image) -> Self {
        self.with(image.levels.ptr, image.levels.at(Place::Nowhere).written())
    }

    fn with(mut self, ptr: BlockPtr, operand: Operand) -> Self {
        if operand.len() > 0 {
            self.all.push((ptr, operand));
        }
        self
    }

    fn admit(&self, sink: Sink<'_>, domains: Domains) -> Result<Vec<Operand>> {
        let admit = |(ptr, operand): &(BlockPtr, Operand)| {
            Ok(Operand { place: sink.admit(ptr, "a declared use")?, domains, ..*operand })
        };
        self.all.iter().map(admit).collect()
    }
}

impl fmt::Debug for Uses<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Uses").field("count", &self.all.len()).finish()
    }
}

impl Frame<'_> {
    /// Puts your own commands in the stream, or in the recording. `record` is called at once,
    /// with a secondary command buffer that is recording and has nothing bound. Barriers before
    /// and after the commands follow from `uses`; those between them are yours.
    ///
    /// # Safety
    /// The commands are valid compute and transfer commands, and leave the buffer recording. Of
    /// the context's memory they touch only what `uses` declares. All else that they use lives
    /// until the device is done with them: in a recording, with every replay.
    ///
    /// # Errors
    /// Only those of any method that issues work.
    pub unsafe fn custom(
        &self,
        uses: Uses<'_>,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let (sink, device) = (self.sink(), &self.context().engine.device);
        let operands = uses.admit(
            sink,
            Domains::STORAGE | Domains::TRANSFER | Domains::FETCH | Domains::INDIRECT,
        )?;
        sink.check_open()?;
        let mut pool = CommandPool::new(device, vk::CommandBufferLevel::SECONDARY)?;
        let buffer = process::gate(|| {
            // SAFETY: the pool is this call's alone, and outlives the recorder.
            let writer = unsafe { pool.begin(device, false) }?;
            record(&device.raw, writer.raw);
            writer.end()
        })?;
        let recorded = Arc::new(EncodedBuffer { buffer, _pool: pool, _keep_alive: Vec::new() });
        // SAFETY: the caller's promise.
        unsafe {
            sink.issue(
                &|emit| emit(Command::new(CommandKind::Custom(recorded.clone()), &operands)),
                0,
            )
        }
    }

    /// As [`run`](Self::run), for a kernel that reaches memory through
    /// [device addresses](Slice::device_address), where no bounds are checked.
    ///
    /// # Safety
    /// Every address that the kernel follows is aligned, and lies in memory that is alive while it
    /// runs. Where that is the context's memory, `uses` declares it.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    #[track_caller]
    pub unsafe fn run_unchecked<'g>(
        &self,
        grid: impl Into<Grid<'g>>,
        kernel: impl AnyKernel,
        uses: Uses<'_>,
    ) -> Result<()> {
        let mut arguments = Arguments::new();
        kernel.bind(&mut arguments);
        arguments.unbound = uses.admit(self.sink(), Domains::STORAGE)?;
        // SAFETY: `Bind` vouches for the shader, and the caller for the addresses that it follows.
        unsafe {
            dispatch(self.sink(), grid.into(), kernel.shader(), &mut arguments, Location::caller())
        }
    }

    /// Ends this context's use of shared memory, so that another context, process or API sees its
    /// writes. [`wait`](crate::Context::wait) before telling the other side.
    ///
    /// # Errors
    /// As [`Slice::raw`].
    pub fn hand_over<T: Pod>(&self, shared: &mut Slice<T>) -> Result<()> {
        self.move_ownership(shared, true)
    }

    /// Begins this context's use of shared memory, once the other side has finished its own.
    ///
    /// # Errors
    /// As [`Slice::raw`].
    pub fn take_over<T: Pod>(&self, shared: &mut Slice<T>) -> Result<()> {
        self.move_ownership(shared, false)
    }

    fn move_ownership<T: Pod>(&self, shared: &mut Slice<T>, outward: bool) -> Result<()> {
        let (slice, ours) = (shared.raw()?, self.context().engine.device.family);
        let (access, theirs) = (
            vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
            vk::QUEUE_FAMILY_EXTERNAL,
        );
        let barrier = vk::BufferMemoryBarrier::default()
            .buffer(slice.buffer)
            .offset(slice.offset)
            .size(slice.bytes);
        let barrier = match outward {
            true => barrier
                .src_access_mask(access)
                .src_queue_family_index(ours)
                .dst_queue_family_index(theirs),
            false => barrier
                .dst_access_mask(access)
                .src_queue_family_index(theirs)
                .dst_queue_family_index(ours),
        };
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: one valid barrier, on the declared range alone.
        unsafe {
            self.custom(Uses::new().writes(shared), |device, commands| {
                device.cmd_pipeline_barrier(
                    commands,
                    all,
                    all,
                    Default::default(),
                    &[],
                    &[barrier],
                    &[],
                );
            })
        }
    }
}
