//! Running sums.

use super::drive::{self, Operands, Operation};
use super::number::{Number, typed};
use crate::{Frame, Result, Slice};

/// `out[i] = x[0] + … + x[i]`. Floats are added in a tree that depends on `i` alone.
///
/// Neighbouring sums are rounded differently, so those of floats can go down even if no element is
/// negative. For weights to sample from, [`convert`](super::convert) them to integers first.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ.
#[track_caller]
pub fn inclusive_scan<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    prefix_sums(Operation::new(frame, "inclusive_scan"), drive::INCLUSIVE, x, out)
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
    prefix_sums(Operation::new(frame, "exclusive_scan"), drive::EXCLUSIVE, x, out)
}

#[track_caller]
pub(super) fn prefix_sums<T: Number>(
    operation: Operation<'_>,
    mode: u32,
    x: &Slice<T>,
    out: &mut Slice<T>,
) -> Result<()> {
    let operands = Operands::new(operation, "`x`", x)?.and("`out`", out)?;
    let scratch = operation.frame.nested();
    let (dispatches, mut board) = operands.scan(&scratch, size_of::<T>(), mode)?;
    for dispatch in dispatches {
        typed!(T, [PrefixSum32, PrefixSum64, PrefixSumF64], {
            let kernel = Typed {
                vka_x: &dispatch.part(x)?.into_cast()?,
                vka_out: &mut dispatch.part_mut(out)?.into_cast()?,
                vka_board: &mut board,
                vka_len: dispatch.len,
                vka_first: dispatch.first,
                vka_mode: dispatch.mode,
            };
            operation
                .run(dispatch.grid(), kernel.specialize(Constants { kind: T::KIND as u32 }))?;
        });
    }
    Ok(())
}
