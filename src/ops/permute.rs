//! Operations that move elements to other indices.

use super::drive::{self, Operands, Operation};
use super::kernels;
use super::number::{Number, words};
use super::scan::prefix_sums;
use crate::{Frame, Pod, Result, Slice, ViewMut};

/// `TILE` and `PART` in `shaders/select.comp`.
const SELECT_TILE: usize = 8192;
const SELECT_PART: usize = 2048;

/// `out[i] = x[indices[i]]`. Where an index is out of range, `out[i]` stays as it is.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if `indices` and `out` differ in length;
/// [`TooLarge`](crate::Error::TooLarge) if `x` is past the largest binding.
#[track_caller]
pub fn gather<T: Pod>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    indices: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<()> {
    let operation = Operation::new(frame, "gather");
    operation.check_whole("`x`", x)?;
    gather_for(operation, x, indices, out)
}

/// `gather` as a step of any operation, which has checked that `x` fits a binding.
#[track_caller]
pub(super) fn gather_for<T: Pod>(
    operation: Operation<'_>,
    x: &Slice<T>,
    indices: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<()> {
    let operands = Operands::new(operation, "`indices`", indices)?.and("`out`", out)?;
    operation.check_fits::<T>("`out`", out.len().min(1))?;
    let constants = kernels::gather::Constants { bytes: size_of::<T>() as u32 };
    // Kernels address whole words, so elements of other sizes go through padded copies.
    let scratch = operation.frame.nested();
    let padded_x = if is_words::<T>() { None } else { Some(pad(&scratch, x)?) };
    let source = padded_x.as_ref().map_or_else(|| x.cast(), |padded| padded.view(..))?;
    for dispatch in operands.dispatches(1024) {
        let (scratch, mut out) = (scratch.nested(), dispatch.part_mut(out)?);
        let mut padded_out = if is_words::<T>() { None } else { Some(pad(&scratch, &out)?) };
        let mut target = match &mut padded_out {
            Some(padded) => padded.view_mut(..)?,
            None => out.cast_mut()?,
        };
        let (grid, indices) = (target.len(), &*dispatch.part(indices)?);
        let (source_len, len) = (x.len() as u32, dispatch.len);
        let kernel =
            kernels::Gather { source: &source, indices, target: &mut target, source_len, len };
        operation.run(grid, kernel.specialize(constants))?;
        if let Some(padded) = padded_out {
            let mut bytes = out.into_cast::<u8>()?;
            scratch.copy(&*padded.cast()?.into_view(..bytes.len())?, &mut bytes)?;
        }
    }
    Ok(())
}

fn is_words<T>() -> bool {
    size_of::<T>().is_multiple_of(4)
}

/// A copy of `x`, with zeros after it up to a whole word.
#[track_caller]
fn pad<'f, T: Pod>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    let bytes = x.cast::<u8>()?;
    let mut padded = frame.alloc(bytes.len().div_ceil(4))?;
    frame.fill(&mut *padded.view_mut(bytes.len() / 4..)?, 0)?;
    frame.copy(&bytes, &mut *padded.cast_mut()?.into_view(..bytes.len())?)?;
    Ok(padded)
}

/// `out[indices[i]] = x[i]`. An index out of range is skipped. Where an index repeats, any one of
/// its values is stored.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if `x` and `indices` differ in length;
/// [`TooLarge`](crate::Error::TooLarge) if `out` is past the largest binding.
#[track_caller]
pub fn scatter<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    indices: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<()> {
    let operation = Operation::new(frame, "scatter");
    let operands = Operands::new(operation, "`x`", x)?.and("`indices`", indices)?;
    operation.check_whole("`out`", out)?;
    let constants = kernels::scatter::Constants { words: words::<T>() };
    for dispatch in operands.dispatches(256) {
        let kernel = kernels::Scatter {
            source: &dispatch.part(x)?.into_cast()?,
            indices: &dispatch.part(indices)?,
            target_len: out.len() as u32,
            target: &mut out.cast_mut()?,
            len: dispatch.len,
        };
        operation.run(dispatch.grid(), kernel.specialize(constants))?;
    }
    Ok(())
}

/// Copies each `x[i]` whose flag is not 0 to the start of `out`, in order, and gives their number
/// as a slice of one element.
///
/// The rest of `out` stays as it is. If `out` is too short it takes the first that fit, and the
/// number still counts them all.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if `x` and `flags` differ in length;
/// [`TooLarge`](crate::Error::TooLarge) if `x` is past the largest binding. An element smaller
/// than 4 bytes counts as 4 in `out`.
#[track_caller]
pub fn select<'f, T: Pod>(
    frame: &'f Frame<'_>,
    x: &Slice<T>,
    flags: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<ViewMut<'f, u32>> {
    let operation = Operation::new(frame, "select");
    operation.check_whole("`x`", x)?;
    operation.check_countable("`flags`", flags)?;
    frame.check_slice(out, format_args!("`out` of {operation}"))?;
    operation.check_same_len(("`x`", x.len()), ("`flags`", flags.len()))?;
    let capacity = out.len().min(x.len());
    // Elements that are not whole words are gathered afterwards, through a list of their indices.
    if !is_words::<T>() {
        operation.check_fits::<u32>("`out`", capacity)?;
    }
    let mut count = if x.is_empty() { frame.zeros(1)? } else { frame.alloc(1)? };
    let mut out = out.view_mut(..capacity)?;
    if is_words::<T>() {
        compact(operation, flags, words::<T>(), &x.cast()?, &mut out.cast_mut()?, &mut count)?;
    } else {
        let scratch = frame.nested();
        let mut indices = scratch.alloc(capacity)?;
        frame.fill(&mut indices, u32::MAX)?;
        compact(operation, flags, 0, &flags.view(..0)?, &mut indices, &mut count)?;
        gather_for(operation, x, &indices, &mut out)?;
    }
    Ok(count)
}

/// For each flag that is set, keeps `words` words of `values`, or the flag's index if that is 0.
#[track_caller]
fn compact(
    operation: Operation<'_>,
    flags: &Slice<u32>,
    words: u32,
    values: &Slice<u32>,
    kept: &mut Slice<u32>,
    count: &mut Slice<u32>,
) -> Result<()> {
    let Some(last) = (flags.len() as u32).checked_sub(1) else { return Ok(()) };
    let (tiles, scratch) = (flags.len().div_ceil(SELECT_TILE), operation.frame.nested());
    let mut masks = scratch.alloc(tiles * SELECT_TILE / 32)?;
    let mut tile_counts = scratch.alloc(tiles)?;
    for dispatch in Operands::new(operation, "`flags`", flags)?.whole_tiles(SELECT_TILE) {
        let kernel = kernels::SelectCount {
            vka_x: &dispatch.part(flags)?,
            vka_len: dispatch.len,
            vka_first: dispatch.first,
            vka_mode: dispatch.mode,
            masks: &mut masks,
            tile_counts: &mut tile_counts,
        };
        operation.run(dispatch.grid(), kernel)?;
    }
    // With few tiles, each group adds up the counts before its own, which is quicker than a scan.
    let scanned = tiles > 16;
    if scanned {
        let mut starts = scratch.alloc(tiles)?;
        prefix_sums(operation, drive::EXCLUSIVE, &tile_counts, &mut starts)?;
        tile_counts = starts;
    }
    let capacity = kept.len() as u32 / words.max(1);
    let (masks, tiles) = (&*masks, &*tile_counts);
    let kernel = kernels::Select { values, masks, tiles, kept, count, last, capacity, scanned };
    let limit = drive::group_limit(&operation.frame.context().device().limits);
    let groups = flags.len().div_ceil(SELECT_PART).min(limit.unwrap_or(u32::MAX) as usize);
    let constants = kernels::select::Constants { words, strided: limit.is_some() };
    operation.run(groups * 256, kernel.specialize(constants))
}
