//! Custom commands and kernels that use device addresses. The library cannot see what such work
//! reads and writes, so the caller declares it.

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

/// Any kernel: a safe [`Kernel`](crate::Kernel), or one that uses device addresses.
pub trait AnyKernel: Bind {}
impl<K: Bind> AnyKernel for K {}

/// The slices and images that custom work reads and writes. The library places barriers according
/// to this list, and a graph keeps everything on it alive.
#[derive(Default)]
#[must_use]
pub struct Uses<'a> {
    all: Vec<(BlockPtr, Operand)>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Uses<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares that the work reads this slice.
    pub fn reads<T: Pod>(self, slice: &'a Slice<T>) -> Self {
        self.with(slice.region.ptr, slice.region.at(Place::Nowhere))
    }

    /// Declares that the work writes this slice, and may also read it.
    pub fn writes<T: Pod>(self, slice: &'a mut Slice<T>) -> Self {
        self.with(slice.region.ptr, slice.region.at(Place::Nowhere).written())
    }

    /// Declares that the work reads this image's mip levels.
    pub fn reads_image(self, image: &'a Image) -> Self {
        self.with(image.levels.ptr, image.levels.at(Place::Nowhere))
    }

    /// Declares that the work writes this image's mip levels, and may also read them.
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
    /// Adds your own Vulkan commands to the stream, or to the graph that is being recorded.
    /// `record` is called at once, with a secondary command buffer that is in the recording state
    /// and has nothing bound. The library derives the barriers before and after your commands from
    /// `uses`. Any barriers between your commands are up to you.
    ///
    /// # Safety
    /// `record` must record only valid compute and transfer commands, and must not end the command
    /// buffer. The commands must not access any of the context's memory that `uses` does not
    /// declare. Every other object that they use must stay alive until the device has finished
    /// them, which for a graph means until its last replay has finished.
    ///
    /// # Errors
    /// The same as any other method that issues work.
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
        sink.engine.read_by_the_timeline();
        let mut pool = CommandPool::new(
            device,
            device.families.compute.index,
            vk::CommandBufferLevel::SECONDARY,
        )?;
        let buffer = process::gate(|| {
            // SAFETY: only this call uses the pool, and the pool outlives `writer`.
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

    /// Like [`run`](Self::run), for a kernel whose accesses are not all bounds-checked. Such a
    /// kernel uses [device addresses](Slice::device_address), loads or stores of cooperative
    /// matrices, or `GL_EXT_spirv_intrinsics`.
    ///
    /// # Safety
    /// - Every address that the kernel dereferences must be aligned, and must point into memory
    ///   that stays alive while the kernel runs. If that memory belongs to the context, `uses` must
    ///   declare it.
    /// - Every cooperative matrix that it loads or stores must lie within its array, with the start
    ///   and the stride aligned as Vulkan requires.
    /// - Its SPIR-V intrinsics must have no undefined behaviour.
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
        // SAFETY: `Bind` guarantees that the arguments match the shader, and the caller guarantees
        // that the addresses are valid.
        unsafe {
            dispatch(self.sink(), grid.into(), kernel.shader(), &mut arguments, Location::caller())
        }
    }

    /// Releases shared memory, so that another context, process or API can see this context's
    /// writes. Call [`wait`](crate::Context::wait) before you tell the other side to go ahead.
    ///
    /// # Errors
    /// As [`Slice::raw`].
    pub fn hand_over<T: Pod>(&self, shared: &mut Slice<T>) -> Result<()> {
        self.move_ownership(shared, true)
    }

    /// Acquires shared memory for this context. Call it after the other side has finished with it.
    ///
    /// # Errors
    /// As [`Slice::raw`].
    pub fn take_over<T: Pod>(&self, shared: &mut Slice<T>) -> Result<()> {
        self.move_ownership(shared, false)
    }

    fn move_ownership<T: Pod>(&self, shared: &mut Slice<T>, outward: bool) -> Result<()> {
        let (slice, families) = (shared.raw()?, self.context().engine.device.families);
        // A buffer that all our queue families share has no one family to name.
        let ptr = shared.region.ptr;
        let is_exclusive =
            !families.has_transfer_queues() || ptr.engine().is_foreign(ptr.block_for_host()?)?;
        let ours = if is_exclusive { families.compute.index } else { vk::QUEUE_FAMILY_IGNORED };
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
        // SAFETY: this records one valid barrier, which covers only the declared range.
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
