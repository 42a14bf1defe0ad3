//! The host's side of `map.glsl`, `reduce.glsl` and `scan.glsl`: it splits work into dispatches,
//! and allocates scratch memory. It is public only for the macros.
//!
//! The tile sizes and mode bits are those of the includes. Crates ship kernels that were compiled
//! from them, so they must never change.

use std::ops::Range;

pub use super::operation::Operation;
use crate::{Frame, Grid, Limits, Pod, Result, Slice, View, ViewMut};

/// A tile is the run of elements that one workgroup processes.
const MAP_TILE: usize = 1024;
const REDUCE_TILE: usize = 16384;

/// A scan's tiles publish their totals for later tiles in a buffer, `vka_board`. This many words of
/// header come first.
const BOARD_START: usize = 32;

// Bits of `vka_mode`.
const FROM_TOTALS: u32 = 1;
const LAST_PASS: u32 = 2;
pub const INCLUSIVE: u32 = 0;
pub const EXCLUSIVE: u32 = 1;

/// An operation's slices, which have been checked and all have the same length.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'f> {
    operation: Operation<'f>,
    first_name: &'static str,
    len: usize,
    /// The size of the widest element.
    element_bytes: usize,
}

impl<'f> Operands<'f> {
    /// `name` is what errors call the argument.
    pub fn new<T: Pod>(
        operation: Operation<'f>,
        name: &'static str,
        slice: &Slice<T>,
    ) -> Result<Self> {
        operation.check(name, slice)?;
        Ok(Self { operation, first_name: name, len: slice.len(), element_bytes: size_of::<T>() })
    }

    pub fn and<T: Pod>(self, name: &str, slice: &Slice<T>) -> Result<Self> {
        self.operation.check(name, slice)?;
        self.operation.check_same_len((self.first_name, self.len), (name, slice.len()))?;
        Ok(Self { element_bytes: self.element_bytes.max(size_of::<T>()), ..self })
    }

    /// Splits the operands into parts that each fit a binding and a grid. A group takes `tile`
    /// elements.
    pub(super) fn dispatches(self, tile: usize) -> Dispatches {
        let limits = &self.operation.frame.context().device().limits;
        // Kernels add a tile to an index in 32 bits.
        let bytes = limits.binding_bytes.min(1 << 31) as usize;
        let fitting = (bytes / self.element_bytes).max(1);
        // Huge elements can leave room for less than a tile.
        let step = (fitting / tile).min(limits.groups[0] as usize) * tile;
        let step = if step == 0 { fitting } else { step };
        Dispatches { next: Some(0), len: self.len, step, tile, mode: 0 }
    }

    pub fn map(self) -> Dispatches {
        self.dispatches(MAP_TILE)
    }

    /// The dispatches of a scan with terms of `term_bytes`, and their `vka_board`. They all share
    /// that buffer, so each continues from the totals of the earlier ones.
    #[track_caller]
    pub fn scan<'s>(
        self,
        scratch: &'s Frame<'_>,
        term_bytes: usize,
        mode: u32,
    ) -> Result<(Dispatches, ViewMut<'s, u32>)> {
        let words = term_bytes.div_ceil(4);
        let tile = if words == 4 { 1024 } else { 8192 / words };
        let board = scratch.zeros(BOARD_START + self.len.div_ceil(tile) * 2 * words)?;
        Ok((Dispatches { mode, ..self.whole_tiles(tile) }, board))
    }

    /// As `dispatches`, but every part except the last is a whole number of tiles. Kernels that
    /// number their tiles need that.
    pub(super) fn whole_tiles(self, tile: usize) -> Dispatches {
        let dispatches = self.dispatches(tile);
        Dispatches { step: dispatches.step.max(tile), ..dispatches }
    }

    /// Allocates the result from the operation's frame, and the partial totals from `scratch`.
    #[track_caller]
    pub fn reduce<'s, A: Pod, O: Pod>(
        self,
        scratch: &'s Frame<'_>,
    ) -> Result<Reduction<'f, 's, A, O>> {
        let out = self.operation.frame.alloc(1)?;
        // Three passes reduce 2⁴² elements to a single tile, and no device holds that many.
        let first = totals_of(self.len);
        let (none, totals) = (scratch.alloc(0)?, scratch.alloc(first)?);
        let totals = [none, totals, scratch.alloc(totals_of(first))?, scratch.alloc(0)?];
        Ok(Reduction { out, totals, operands: self, dispatches: self.whole_tiles(REDUCE_TILE) })
    }
}

/// The number of totals that a pass over `len` terms writes. The last pass writes the result instead.
fn totals_of(len: usize) -> usize {
    if len <= REDUCE_TILE { 0 } else { len.div_ceil(REDUCE_TILE) }
}

/// The dispatches that cover some operands. Empty operands get one dispatch of no groups, so that
/// a kernel's own arguments are still checked.
#[derive(Debug)]
pub struct Dispatches {
    next: Option<usize>,
    len: usize,
    step: usize,
    tile: usize,
    mode: u32,
}

impl Iterator for Dispatches {
    type Item = Dispatch;

    fn next(&mut self) -> Option<Dispatch> {
        let first = self.next?;
        let len = self.step.min(self.len - first);
        self.next = Some(first + len).filter(|&end| end < self.len);
        let groups = len.div_ceil(self.tile);
        Some(Dispatch {
            start: first,
            first: first as u32,
            len: len as u32,
            mode: self.mode,
            groups,
        })
    }
}

/// The elements that one dispatch covers, and its `vka_mode`.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    start: usize,
    /// The low bits of `start`. Kernels subtract it from positions that wrap in the same way.
    pub first: u32,
    pub len: u32,
    pub mode: u32,
    groups: usize,
}

impl Dispatch {
    fn range(self) -> Range<usize> {
        self.start..self.start + self.len as usize
    }

    pub fn grid(self) -> Grid<'static> {
        Grid::groups([self.groups, 1, 1])
    }

    /// This dispatch's part of an operand.
    pub fn part<T: Pod>(self, slice: &Slice<T>) -> Result<View<'_, T>> {
        slice.view(self.range())
    }

    pub fn part_mut<T: Pod>(self, slice: &mut Slice<T>) -> Result<ViewMut<'_, T>> {
        slice.view_mut(self.range())
    }
}

/// A reduction in progress, with terms of type `A` and a result of type `O`.
#[derive(Debug)]
pub struct Reduction<'f, 's, A: Pod, O: Pod> {
    pub out: ViewMut<'f, O>,
    /// The totals that the current pass reads, those that it writes, and those of later passes.
    totals: [ViewMut<'s, A>; 4],
    operands: Operands<'f>,
    /// What remains of the current pass.
    dispatches: Dispatches,
}

/// The arguments of one dispatch of a reduction.
#[derive(Debug)]
pub struct ReduceStep<'a, A: Pod, O: Pod> {
    pub dispatch: Dispatch,
    /// The part of the inputs to bind, which is empty after the first pass.
    pub inputs: Dispatch,
    pub earlier: View<'a, A>,
    pub totals: ViewMut<'a, A>,
    pub out: &'a mut Slice<O>,
}

impl<A: Pod, O: Pod> Reduction<'_, '_, A, O> {
    pub fn next_step(&mut self) -> Result<Option<ReduceStep<'_, A, O>>> {
        if self.dispatches.next.is_none() && !self.totals[1].is_empty() {
            self.totals.rotate_left(1);
            let terms = Operands {
                len: self.totals[0].len(),
                element_bytes: size_of::<A>(),
                ..self.operands
            };
            self.dispatches = Dispatches { mode: FROM_TOTALS, ..terms.whole_tiles(REDUCE_TILE) };
        }
        let Some(mut dispatch) = self.dispatches.next() else { return Ok(None) };
        let nothing = Dispatch { start: 0, first: 0, len: 0, ..dispatch };
        let from_totals = dispatch.mode == FROM_TOTALS;
        let (inputs, read) = if from_totals { (nothing, dispatch) } else { (dispatch, nothing) };
        let first = dispatch.start / REDUCE_TILE;
        let mut written = first..first + dispatch.groups;
        let [earlier, totals, ..] = &mut self.totals;
        if totals.is_empty() {
            // Empty input has a result too, so the last pass always runs a group.
            (written, dispatch.mode, dispatch.groups) = (0..0, dispatch.mode | LAST_PASS, 1);
        }
        let (earlier, totals) = (read.part(earlier)?, totals.view_mut(written)?);
        Ok(Some(ReduceStep { dispatch, inputs, earlier, totals, out: &mut self.out }))
    }
}

pub fn element_bytes<T: Pod>(_: &Slice<T>) -> usize {
    size_of::<T>()
}

/// Splits `groups` into grids that the device can run, each with the number of its first group.
pub(super) fn grids(
    limits: &Limits,
    groups: usize,
) -> impl Iterator<Item = (u32, Grid<'static>)> + use<> {
    let most = limits.groups[0] as usize;
    let grid = move |first| (first as u32, Grid::groups([most.min(groups - first), 1, 1]));
    (0..groups.max(1)).step_by(most).map(grid)
}

/// On a small device, a limit on the groups of a kernel that copies its whole tile into shared
/// memory.
///
/// The Raspberry Pi's driver allocates shared memory for every group of a dispatch at once, so a
/// sort would take 14 times its input. That device offers the least shared memory that Vulkan
/// allows. Any device that does is small enough for these groups to keep it busy.
pub(super) fn group_limit(limits: &Limits) -> Option<u32> {
    (limits.shared_bytes <= 16 << 10).then(|| limits.groups[0].min(64))
}
