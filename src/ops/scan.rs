//! Running sums.

use super::drive::{self, Extent};
use super::number::{Number, typed};
use crate::{Frame, Result, Slice};

/// `out[i] = x[0] + … + x[i]`. Floats are added in a tree that depends on `i` alone.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn inclusive_scan<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    prefix_sums(frame, (drive::INCLUSIVE, "inclusive_scan"), x, out)
}

/// `out[i] = x[0] + … + x[i - 1]`, and `out[0] = 0`.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn exclusive_scan<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    prefix_sums(frame, (drive::EXCLUSIVE, "exclusive_scan"), x, out)
}

#[track_caller]
fn prefix_sums<T: Number>(
    frame: &Frame<'_>,
    (mode, name): (u32, &str),
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    drive::scan(frame, Extent::of(x).and(name, out)?, size_of::<T>(), mode, |piece, board| {
        typed!(T, [PrefixSum32, PrefixSum64, PrefixSumF64], {
            let kernel = Typed {
                vka_x: &piece.of(x)?.into_cast()?,
                vka_out: &mut piece.of_mut(out)?.into_cast()?,
                vka_board: board,
                vka_len: piece.len,
                vka_first: piece.first,
                vka_mode: piece.mode,
            };
            frame.run(piece.grid(), kernel.specialize(Constants { kind: T::KIND as u32 }))
        })
    })
}
