//! The host's half of `map.glsl`, `reduce.glsl` and `scan.glsl`: pieces, passes and scratch.
//! Public only for the macros; the sizes here are those of the includes.

use std::ops::Range;

use crate::{Error, Frame, Grid, Pod, Result, Slice, View, ViewMut};

/// The elements that one group takes.
const MAP_TILE: usize = 1024;
const REDUCE_TILE: usize = 16384;

/// The words of a scan's board that come before the totals.
const BOARD_START: usize = 32;

const FROM_TOTALS: u32 = 1;
const LAST_PASS: u32 = 2;
pub const INCLUSIVE: u32 = 0;
pub const EXCLUSIVE: u32 = 1;

/// The length that the operands of an operation share, and the size of their widest element.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    len: usize,
    element_bytes: usize,
}

impl Extent {
    pub fn of<T: Pod>(slice: &Slice<T>) -> Self {
        Self { len: slice.len(), element_bytes: size_of::<T>() }
    }

    pub fn and<T: Pod>(self, operation: &str, slice: &Slice<T>) -> Result<Self> {
        same_len(operation, self.len, slice.len())?;
        Ok(Self { element_bytes: self.element_bytes.max(size_of::<T>()), ..self })
    }

    /// Cuts it, between tiles, into pieces that each fit a binding and a dispatch.
    pub(super) fn pieces(
        self,
        frame: &Frame<'_>,
        tile: usize,
    ) -> Result<impl Iterator<Item = Piece> + use<>> {
        index(self.len)?;
        let limits = &frame.context().device().limits;
        // Kernels add a tile to an index in 32 bits.
        let bytes = limits.binding_bytes.min(1 << 31) as usize;
        let tiles = (bytes / self.element_bytes / tile).clamp(1, limits.groups[0] as usize);
        let (len, step) = (self.len, tiles * tile);
        // An empty piece runs no group, but its arguments are still checked.
        Ok((0..len.max(1)).step_by(step).map(move |first| {
            let len = step.min(len - first);
            Piece { first: first as u32, len: len as u32, groups: len.div_ceil(tile), mode: 0 }
        }))
    }
}

/// What one dispatch covers.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub first: u32,
    pub len: u32,
    pub mode: u32,
    groups: usize,
}

impl Piece {
    fn range(self) -> Range<usize> {
        self.first as usize..self.first as usize + self.len as usize
    }

    pub fn grid(self) -> Grid<'static> {
        Grid::groups([self.groups, 1, 1])
    }

    /// Its part of an operand.
    pub fn of<T: Pod>(self, slice: &Slice<T>) -> Result<View<'_, T>> {
        slice.view(self.range())
    }

    pub fn of_mut<T: Pod>(self, slice: &mut Slice<T>) -> Result<ViewMut<'_, T>> {
        slice.view_mut(self.range())
    }
}

pub fn map(frame: &Frame<'_>, extent: Extent, run: impl FnMut(Piece) -> Result<()>) -> Result<()> {
    extent.pieces(frame, MAP_TILE)?.try_for_each(run)
}

/// The arguments of one dispatch of a reduction with terms `A` and result `O`.
#[derive(Debug)]
pub struct Pass<'a, A: Pod, O: Pod> {
    pub piece: Piece,
    /// The part of the inputs to bind: nothing, after the first pass.
    pub inputs: Piece,
    pub earlier: &'a Slice<A>,
    pub totals: &'a mut Slice<A>,
    pub out: &'a mut Slice<O>,
}

#[track_caller]
pub fn reduce<'f, A: Pod, O: Pod>(
    frame: &'f Frame<'_>,
    mut extent: Extent,
    mut run: impl FnMut(Pass<'_, A, O>) -> Result<()>,
) -> Result<ViewMut<'f, O>> {
    let mut out = frame.alloc(1)?;
    let scratch = frame.nested();
    let mut earlier = scratch.alloc(0)?;
    let mut mode = 0;
    loop {
        let tiles = extent.len.div_ceil(REDUCE_TILE);
        let last = tiles <= 1;
        let mut totals = scratch.alloc(if last { 0 } else { tiles })?;
        for mut piece in extent.pieces(frame, REDUCE_TILE)? {
            let nothing = Piece { first: 0, len: 0, ..piece };
            let (inputs, read) = if mode == 0 { (piece, nothing) } else { (nothing, piece) };
            let first = piece.first as usize / REDUCE_TILE;
            let written = if last { 0..0 } else { first..first + piece.groups };
            piece.mode = if last { mode | LAST_PASS } else { mode };
            piece.groups = piece.groups.max(1); // empty input still has a result
            let (earlier, mut totals) = (read.of(&earlier)?, totals.view_mut(written)?);
            run(Pass { piece, inputs, earlier: &earlier, totals: &mut totals, out: &mut out })?;
        }
        if last {
            return Ok(out);
        }
        (extent, earlier, mode) = (Extent::of(&totals), totals, FROM_TOTALS);
    }
}

/// The pieces share one board, so each carries on from those before it.
#[track_caller]
pub fn scan(
    frame: &Frame<'_>,
    extent: Extent,
    term_bytes: usize,
    mode: u32,
    mut run: impl FnMut(Piece, &mut Slice<u32>) -> Result<()>,
) -> Result<()> {
    let tile = if term_bytes == 16 { 1024 } else { 32768 / term_bytes };
    let mut pieces = extent.pieces(frame, tile)?;
    let scratch = frame.nested();
    let mut board = scratch.zeros(BOARD_START + extent.len.div_ceil(tile) * term_bytes / 2)?;
    pieces.try_for_each(|piece| run(Piece { mode, ..piece }, &mut board))
}

pub fn element_bytes<T: Pod>(_: &Slice<T>) -> usize {
    size_of::<T>()
}

/// For kernels that take the number of their first group: `groups`, a dispatch at a time.
pub(super) fn batches(
    frame: &Frame<'_>,
    groups: usize,
) -> impl Iterator<Item = (u32, Grid<'static>)> + use<> {
    let most = frame.context().device().limits.groups[0] as usize;
    let batch = move |first| (first as u32, Grid::groups([most.min(groups - first), 1, 1]));
    (0..groups.max(1)).step_by(most).map(batch)
}

pub(super) fn same_len(operation: &str, a: usize, b: usize) -> Result<()> {
    if a == b {
        return Ok(());
    }
    Err(Error::invalid_argument(format!(
        "`{operation}` needs slices of one length, but got {a} and {b} elements; \
         take a view of the longer one"
    )))
}

/// A length as kernels take it.
pub(super) fn index(len: usize) -> Result<u32> {
    u32::try_from(len).map_err(|_| {
        Error::too_large(format!(
            "operations index with 32 bits, which {len} elements exceed; work on views of it"
        ))
    })
}
