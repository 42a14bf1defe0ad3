//! Operations on a slice seen as a row-major matrix.

use super::drive::{Operation, grids, group_limit};
use super::kernels;
use super::number::{Number, typed, words};
use crate::{Error, Frame, Result, Slice};

/// `y = matrix · x`, for a row-major matrix of `y.len()` rows and `x.len()` columns.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if `matrix` has another length;
/// [`TooLarge`](Error::TooLarge) if a row is past the largest binding.
#[track_caller]
pub fn matvec<T: Number>(
    frame: &Frame<'_>,
    matrix: &Slice<T>,
    x: &Slice<T>,
    y: &mut Slice<T>,
) -> Result<()> {
    let (rows, columns) = (y.len(), x.len());
    let operation = Operation::new(frame, "matvec");
    // The matrix is indexed one part at a time, so it may have any number of elements.
    frame.check_slice(matrix, format_args!("`matrix` of {operation}"))?;
    operation.check_whole("`x`", x)?;
    operation.check("`y`", y)?;
    check_shape(operation, "`matrix`", matrix.len(), [rows, columns])?;
    let bytes = frame.context().device().limits.binding_bytes.min(1 << 31) as usize;
    // A power of two, so that the parts stay aligned.
    let step = 1 << (bytes / size_of::<T>() / columns.max(1)).max(1).ilog2();
    for first in (0..rows.max(1)).step_by(step) {
        let end = rows.min(first + step);
        let matrix = matrix.view(first * columns..end * columns)?;
        sum_rows(operation, &matrix, columns, Some(x), &mut *y.view_mut(first..end)?)?;
    }
    Ok(())
}

/// Sets `out` to the sums of the rows, with each column multiplied by its weight if there are any.
#[track_caller]
fn sum_rows<T: Number>(
    operation: Operation<'_>,
    matrix: &Slice<T>,
    columns: usize,
    weights: Option<&Slice<T>>,
    out: &mut Slice<T>,
) -> Result<()> {
    // An invocation loads eight columns at a time, and sums at most 64 in all.
    let lanes = columns.div_ceil(8).next_power_of_two().min(256);
    let segments = columns.div_ceil(64 * lanes).max(1);
    let rows = out.len();
    let (scratch, limits) = (operation.frame.nested(), &operation.frame.context().device().limits);
    let mut partial = if segments > 1 { Some(scratch.alloc(rows * segments)?) } else { None };
    let sums = partial.as_deref_mut().unwrap_or(out);
    let vector = weights.map_or_else(|| matrix.view(..0), |weights| weights.view(..))?;
    for (first_group, grid) in grids(limits, sums.len().div_ceil(256 / lanes)) {
        typed!(T, [Matvec32, Matvec64, MatvecF64], {
            let kernel = Typed {
                matrix: &matrix.cast()?,
                vector: &vector.cast()?,
                sums: &mut sums.cast_mut()?,
                rows: rows as u32,
                columns: columns as u32,
                segments: segments as u32,
                lanes: lanes as u32,
                first_group,
            };
            let constants = Constants { kind: T::KIND as u32, weighted: weights.is_some() };
            operation.run(grid, kernel.specialize(constants))?
        });
    }
    match partial {
        Some(partial) => sum_rows(operation, &partial, segments, None, out),
        None => Ok(()),
    }
}

/// Writes the transpose of `x`, a row-major matrix of `[rows, columns]`, to `out`.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if either slice has another length;
/// [`TooLarge`](Error::TooLarge) if they are past the largest binding.
#[track_caller]
pub fn transpose<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    shape: [usize; 2],
    out: &mut Slice<T>,
) -> Result<()> {
    let operation = Operation::new(frame, "transpose");
    operation.check("`x`", x)?;
    operation.check("`out`", out)?;
    check_shape(operation, "`x`", x.len(), shape)?;
    operation.check_same_len(("`x`", x.len()), ("`out`", out.len()))?;
    if shape.iter().any(|&extent| extent <= 1) {
        return frame.copy(x, out);
    }
    operation.check_fits::<T>("`x`", x.len())?;
    let [rows, columns] = shape.map(|extent| extent as u32);
    let (source, mut target) = (x.cast()?, out.cast_mut()?);
    let (limits, tiles) =
        (&frame.context().device().limits, rows.div_ceil(32) * columns.div_ceil(32));
    let limit = group_limit(limits);
    let constants = kernels::transpose::Constants { words: words::<T>(), strided: limit.is_some() };
    for (first_tile, grid) in grids(limits, tiles.min(limit.unwrap_or(tiles)) as usize) {
        let kernel =
            kernels::Transpose { source: &source, target: &mut target, rows, columns, first_tile };
        operation.run(grid, kernel.specialize(constants))?;
    }
    Ok(())
}

fn check_shape(
    operation: Operation<'_>,
    name: &str,
    len: usize,
    [rows, columns]: [usize; 2],
) -> Result<()> {
    if rows.checked_mul(columns) == Some(len) {
        return Ok(());
    }
    Err(Error::invalid_argument(format!(
        "{operation} needs {name} to have {rows} rows × {columns} columns, \
         but got {len} elements; pass its rows packed, one after the other"
    )))
}
