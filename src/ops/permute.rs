//! Operations that move elements to other indices.

use super::drive::{self, Extent, index, same_len};
use super::kernels;
use super::number::{Number, words};
use crate::{Frame, Pod, Result, Slice, ViewMut};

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
    let pieces = Extent::of(indices).and("gather", out)?.pieces(frame, 1024)?;
    let constants = kernels::gather::Constants { bytes: index(size_of::<T>())? };
    let source_len = index(x.len())?;
    let run = |source: &Slice<u32>, piece: drive::Piece, target: &mut Slice<u32>| {
        let (grid, indices) = (target.len(), &*piece.of(indices)?);
        let kernel = kernels::Gather { source, indices, target, source_len, len: piece.len };
        frame.run(grid, kernel.specialize(constants))
    };
    // Kernels address whole words, so elements of other sizes go through padded copies.
    let scratch = frame.nested();
    let padded = if is_words::<T>() { None } else { Some(pad(&scratch, x)?) };
    for piece in pieces {
        let mut out = piece.of_mut(out)?;
        let Some(source) = &padded else {
            run(&x.cast()?, piece, &mut out.cast_mut()?)?;
            continue;
        };
        let scratch = scratch.nested();
        let mut target = pad(&scratch, &out)?;
        run(source, piece, &mut target)?;
        let mut bytes = out.into_cast::<u8>()?;
        frame.copy(&*target.cast()?.into_view(..bytes.len())?, &mut bytes)?;
    }
    Ok(())
}

fn is_words<T>() -> bool {
    size_of::<T>().is_multiple_of(4)
}

/// A copy that ends on a whole word.
#[track_caller]
fn pad<'f, T: Pod>(frame: &'f Frame<'_>, x: &Slice<T>) -> Result<ViewMut<'f, u32>> {
    let bytes = x.cast::<u8>()?;
    let mut padded = frame.alloc(bytes.len().div_ceil(4))?;
    frame.copy(&bytes, &mut *padded.cast_mut()?.into_view(..bytes.len())?)?;
    Ok(padded)
}

/// `out[indices[i]] = x[i]`. An index out of range is skipped. Where an index repeats, any one of
/// its values is stored.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if `x` and `indices` differ in length;
/// [`TooLarge`](crate::Error::TooLarge) if `out` is past the largest binding.
pub fn scatter<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    indices: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<()> {
    let target_len = index(out.len())?;
    Extent::of(x).and("scatter", indices)?.pieces(frame, 256)?.try_for_each(|piece| {
        let kernel = kernels::Scatter {
            source: &piece.of(x)?.into_cast()?,
            indices: &piece.of(indices)?,
            target: &mut out.cast_mut()?,
            len: piece.len,
            target_len,
        };
        frame.run(
            piece.grid(),
            kernel.specialize(kernels::scatter::Constants { words: words::<T>() }),
        )
    })
}

/// Copies each `x[i]` whose flag is not 0 to the start of `out`, in order, and gives their number
/// as a slice of one element.
///
/// The rest of `out` stays as it is. If `out` is too short it takes the first that fit, and the
/// number still counts them all.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if `x` and `flags` differ in length;
/// [`TooLarge`](crate::Error::TooLarge) if `x` or `out` is past the largest binding.
#[track_caller]
pub fn select<'f, T: Pod>(
    frame: &'f Frame<'_>,
    x: &Slice<T>,
    flags: &Slice<u32>,
    out: &mut Slice<T>,
) -> Result<ViewMut<'f, u32>> {
    same_len("select", x.len(), flags.len())?;
    let mut count = if x.is_empty() { frame.zeros(1)? } else { frame.alloc(1)? };
    let room = out.len().min(x.len());
    let mut out = out.view_mut(..room)?;
    if is_words::<T>() {
        compact(frame, flags, words::<T>(), &x.cast()?, &mut out.cast_mut()?, &mut count)?;
    } else {
        let scratch = frame.nested();
        let mut indices = scratch.alloc(room)?;
        frame.fill(&mut indices, u32::MAX)?;
        compact(frame, flags, 0, &flags.view(..0)?, &mut indices, &mut count)?;
        gather(frame, x, &indices, &mut out)?;
    }
    Ok(count)
}

/// Keeps `words` of `values` for each flag, or with 0 its index.
#[track_caller]
fn compact(
    frame: &Frame<'_>,
    flags: &Slice<u32>,
    words: u32,
    values: &Slice<u32>,
    kept: &mut Slice<u32>,
    count: &mut Slice<u32>,
) -> Result<()> {
    let (last, room) = (index(flags.len())?.wrapping_sub(1), index(kept.len())? / words.max(1));
    drive::scan(frame, Extent::of(flags), size_of::<u32>(), drive::INCLUSIVE, |piece, board| {
        let kernel = kernels::Select {
            vka_x: &piece.of(flags)?,
            vka_board: board,
            vka_len: piece.len,
            vka_first: piece.first,
            vka_mode: piece.mode,
            values,
            kept,
            count,
            last,
            room,
        };
        frame.run(piece.grid(), kernel.specialize(kernels::select::Constants { words }))
    })
}
