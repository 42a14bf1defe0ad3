//! Frames issue work and allocate temporaries. Their work goes to the stream or to a recording.

mod arena;
mod check;
mod fill;
mod images;
mod pattern;
mod poison;

use std::fmt;
use std::panic::Location;

pub use arena::Arena;
use bytemuck::Pod;
pub(crate) use fill::fill;
pub(crate) use poison::poison;

use crate::api::buffer::{Region, Slice, ViewMut, check_lengths};
use crate::api::context::Context;
use crate::api::kernel::{Arguments, Grid, Kernel, dispatch};
use crate::engine::arena::{FrameArena, FrameSlot};
use crate::engine::{BlockPtr, Owner, Recording, Sink, Temporary};
use crate::stream::command::{self, Place};
use crate::types::error::Result;
use crate::types::stats::Site;

/// Issues work and allocates temporaries. Its drop frees them all at once, without waiting for
/// the device; using one later does not compile.
///
/// Code that takes a `&Frame` runs at once from [`Context::frame`] or [`Arena::frame`], and is
/// recorded from [`Context::record`].
///
/// Each method that issues work gives [`InvalidArgument`](crate::Error::InvalidArgument) for an
/// argument of another context, for a recording's temporary that is used outside it, for an outside
/// temporary that is used in a recording, and while this thread records through another frame.
pub struct Frame<'a> {
    context: &'a Context,
    source: Source<'a>,
}

/// Where a frame's temporaries come from.
enum Source<'a> {
    /// The outermost frame on a growing arena.
    Own(FrameArena),
    /// A nested frame, or the outermost frame on a fixed arena.
    Shared(&'a FrameArena, FrameSlot),
    Recording(&'a Recording<'a>),
}

impl<'a> Frame<'a> {
    #[inline]
    pub(crate) fn growing(context: &'a Context, site: Site) -> Self {
        Self { context, source: Source::Own(FrameArena::growing(site)) }
    }

    pub(crate) fn recording(context: &'a Context, recording: &'a Recording<'a>) -> Self {
        Self { context, source: Source::Recording(recording) }
    }
}

impl Frame<'_> {
    /// The context that its work goes to.
    pub fn context(&self) -> &Context {
        self.context
    }

    /// Whether its work is recorded for a graph, and not run.
    pub fn is_recording(&self) -> bool {
        matches!(self.source, Source::Recording(_))
    }

    /// A frame inside this one. It allocates its temporaries from the same arena, and frees them
    /// when it is dropped. If this frame is recording, so is the nested one.
    pub fn nested(&self) -> Frame<'_> {
        let source = match self.arena() {
            Ok((arena, _)) => Source::Shared(arena, FrameSlot::nested()),
            Err(recording) => Source::Recording(recording),
        };
        Frame { context: self.context, source }
    }

    #[inline]
    fn arena(&self) -> Result<(&FrameArena, &FrameSlot), &Recording<'_>> {
        static OUTERMOST: FrameSlot = FrameSlot::outermost();
        match &self.source {
            Source::Own(arena) => Ok((arena, &OUTERMOST)),
            Source::Shared(arena, frame) => Ok((arena, frame)),
            Source::Recording(recording) => Err(recording),
        }
    }

    #[inline]
    pub(crate) fn sink(&self) -> Sink<'_> {
        match self.arena() {
            Ok((arena, _)) => Sink::for_frame(&self.context.engine, arena),
            Err(recording) => Sink::for_recording(&self.context.engine, recording),
        }
    }

    /// # Safety
    /// This frame must own the memory at `place`, and the pointer must go only into a view that
    /// borrows the frame.
    #[inline]
    unsafe fn ptr(&self, place: Place) -> BlockPtr {
        let owner =
            self.arena().map_or_else(|recording| Owner::Recording(recording.id), |_| Owner::Frame);
        // SAFETY: the caller's promise, and the frame borrows the context.
        unsafe { BlockPtr::new(&self.context.engine, owner, place) }
    }

    /// Allocates a temporary of `len` elements. Its contents are unspecified until written.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory) if a fixed arena is full or a growing one
    /// cannot grow; otherwise as [`Context::alloc`].
    // A call would return the view through memory, which costs more than all the rest.
    #[inline(always)]
    #[track_caller]
    pub fn alloc<T: Pod>(&self, len: usize) -> Result<ViewMut<'_, T>> {
        let engine = &self.context.engine;
        let bytes = engine.bytes_of(size_of::<T>(), len)?;
        engine.check()?;
        let bumped = match self.arena() {
            Ok((arena, frame)) if bytes > 0 && !engine.is_checked() => arena.bump(frame, bytes),
            _ => None,
        };
        let (place, offset) = match bumped {
            Some((block, offset)) => (Place::Block(block), offset),
            None => self.take(bytes, Location::caller())?,
        };
        // SAFETY: this frame has just taken that range, which no other view has, and the view
        // borrows the frame.
        Ok(unsafe { ViewMut::new(self.region(place, offset, bytes)) })
    }

    /// Finds room for a temporary when a pointer bump does not do.
    fn take(&self, bytes: u64, site: Site) -> Result<(Place, u64)> {
        let engine = &self.context.engine;
        let (place, offset) = match self.arena() {
            _ if bytes == 0 => (Place::Nowhere, 0),
            Ok((arena, frame)) => {
                let (block, offset) = arena.take(engine, frame, bytes, site)?;
                (Place::Block(block), offset)
            }
            Err(recording) => (Place::Temporary(recording.temporary(Temporary::Bytes(bytes))?), 0),
        };
        if engine.is_checked() {
            // SAFETY: the temporary is new, and the region is not kept.
            unsafe { self.poison(&self.region(place, offset, bytes), site) }?;
        }
        Ok((place, offset))
    }

    /// # Safety
    /// As [`ptr`](Self::ptr), and the range must be one whole temporary.
    #[inline]
    unsafe fn region(&self, place: Place, offset: u64, bytes: u64) -> Region {
        // SAFETY: the caller's promise.
        Region { ptr: unsafe { self.ptr(place) }, offset, bytes, first: false, last: true }
    }

    /// A temporary of zeros. In a recording, every replay zeroes it.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc).
    #[track_caller]
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<ViewMut<'_, T>> {
        let zeros = self.alloc(len)?;
        // SAFETY: the temporary is new, and ours alone.
        unsafe { fill(self.sink(), &zeros.region, &[0], Location::caller()) }?;
        Ok(zeros)
    }

    /// A temporary that holds `data`. In a recording, every replay starts from this data.
    ///
    /// # Errors
    /// As [`alloc`](Self::alloc).
    #[track_caller]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<ViewMut<'_, T>> {
        let sink = self.sink();
        sink.check_open()?;
        let mut values = self.alloc(data.len())?;
        if !self.is_recording() {
            values.write(data)?;
        } else if !data.is_empty() {
            let data = bytemuck::cast_slice(data);
            let constant =
                sink.data(data.len(), Location::caller(), |bytes| bytes.copy_from_slice(data))?;
            let to = values.region.at(values.region.ptr.place());
            // SAFETY: the temporary is new, and as long as the data.
            unsafe { sink.issue(&|emit| command::copy(emit, constant.operand, to), 0) }?;
        }
        Ok(values)
    }

    /// Runs a kernel. The grid comes first, so that `run(y.len(), Axpy { y: &mut y, .. })`
    /// borrow-checks.
    ///
    /// # Errors
    /// - [`TooLarge`](crate::Error::TooLarge) if the grid, a binding, the group or the shared
    ///   memory is past a limit of the device.
    /// - [`Unsupported`](crate::Error::Unsupported) if the device lacks a feature or a format.
    /// - [`InvalidArgument`](crate::Error::InvalidArgument) for a negative grid, a texture that
    ///   does not match its binding, or a specialized size of zero.
    #[inline]
    #[track_caller]
    pub fn run<'g>(&self, grid: impl Into<Grid<'g>>, kernel: impl Kernel) -> Result<()> {
        let mut arguments = Arguments::new();
        kernel.bind(&mut arguments);
        // SAFETY: `Kernel` promises a valid shader that reaches only its arguments.
        unsafe {
            dispatch(self.sink(), grid.into(), kernel.shader(), &mut arguments, Location::caller())
        }
    }

    /// Copies one slice into another. A large copy to or from a
    /// [`host_buffer`](Context::host_buffer) runs beside kernels, where the device can do that.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
    pub fn copy<T: Pod>(&self, from: &Slice<T>, to: &mut Slice<T>) -> Result<()> {
        check_lengths("copy", from.len(), to.len())?;
        let sink = self.sink();
        let from = from.region.at(sink.admit(&from.region.ptr, "the source of a copy")?);
        let to = to.region.at(sink.admit(&to.region.ptr, "the destination of a copy")?);
        match from.len() {
            0 => sink.check_open(),
            // SAFETY: the slices are equally long, and the borrows keep them apart.
            _ => unsafe { sink.copy(from, to) },
        }
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// Only those of any method that issues work.
    #[track_caller]
    pub fn fill<T: Pod>(&self, to: &mut Slice<T>, value: T) -> Result<()> {
        // SAFETY: the slice is borrowed mutably.
        unsafe { fill(self.sink(), &to.region, bytemuck::bytes_of(&value), Location::caller()) }
    }
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: each temporary borrows the frame, so none is left.
        unsafe {
            match &mut self.source {
                Source::Own(arena) => arena.give_back(&self.context.engine),
                Source::Shared(arena, frame) => arena.end(&self.context.engine, frame),
                Source::Recording(_) => {}
            }
        }
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame").field("is_recording", &self.is_recording()).finish_non_exhaustive()
    }
}
