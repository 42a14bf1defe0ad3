//! Operations on a slice seen as a row-major matrix.

use super::drive::{batches, index, same_len};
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
    check_shape("matvec", matrix.len(), [rows, columns])?;
    let bytes = frame.context().device().limits.binding_bytes.min(1 << 31) as usize;
    // A power of two, so that the pieces stay aligned.
    let step = 1 << (bytes / size_of::<T>() / columns.max(1)).max(1).ilog2();
    for first in (0..rows.max(1)).step_by(step) {
        let end = rows.min(first + step);
        let matrix = matrix.view(first * columns..end * columns)?;
        sum_rows(frame, &matrix, columns, Some(x), &mut *y.view_mut(first..end)?)?;
    }
    Ok(())
}

#[track_caller]
fn sum_rows<T: Number>(
    frame: &Frame<'_>,
    matrix: &Slice<T>,
    columns: usize,
    weights: Option<&Slice<T>>,
    out: &mut Slice<T>,
) -> Result<()> {
    // An invocation loads eight columns at a time, and 64 at most.
    let lanes = columns.div_ceil(8).next_power_of_two().min(256);
    let segments = columns.div_ceil(64 * lanes).max(1);
    let rows = out.len();
    let scratch = frame.nested();
    let mut partial = if segments > 1 { Some(scratch.alloc(rows * segments)?) } else { None };
    let sums = partial.as_deref_mut().unwrap_or(out);
    let vector = weights.map_or_else(|| matrix.view(..0), |weights| weights.view(..))?;
    for (first_group, grid) in batches(frame, sums.len().div_ceil(256 / lanes)) {
        typed!(T, [Matvec32, Matvec64, MatvecF64], {
            let kernel = Typed {
                matrix: &matrix.cast()?,
                vector: &vector.cast()?,
                sums: &mut sums.cast_mut()?,
                rows: index(rows)?,
                columns: index(columns)?,
                segments: segments as u32,
                lanes: lanes as u32,
                first_group,
            };
            let constants = Constants { kind: T::KIND as u32, weighted: weights.is_some() };
            frame.run(grid, kernel.specialize(constants))?
        });
    }
    match partial {
        Some(partial) => sum_rows(&scratch, &partial, segments, None, out),
        None => Ok(()),
    }
}

/// Writes the transpose of `x`, a row-major matrix of `[rows, columns]`, to `out`.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if either slice has another length;
/// [`TooLarge`](Error::TooLarge) if they are past the largest binding.
pub fn transpose<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    shape: [usize; 2],
    out: &mut Slice<T>,
) -> Result<()> {
    check_shape("transpose", x.len(), shape)?;
    same_len("transpose", x.len(), out.len())?;
    if shape.iter().any(|&extent| extent <= 1) {
        return frame.copy(x, out);
    }
    let [rows, columns] = [index(shape[0])?, index(shape[1])?];
    let (source, mut target) = (x.cast()?, out.cast_mut()?);
    batches(frame, shape[0].div_ceil(32) * shape[1].div_ceil(32)).try_for_each(
        |(first_tile, grid)| {
            let kernel = kernels::Transpose {
                source: &source,
                target: &mut target,
                rows,
                columns,
                first_tile,
            };
            frame
                .run(grid, kernel.specialize(kernels::transpose::Constants { words: words::<T>() }))
        },
    )
}

fn check_shape(operation: &str, len: usize, [rows, columns]: [usize; 2]) -> Result<()> {
    if rows.checked_mul(columns) == Some(len) {
        return Ok(());
    }
    Err(Error::invalid_argument(format!(
        "`{operation}` needs a matrix of {rows} rows × {columns} columns, \
         but got {len} elements; pass its rows packed, one after the other"
    )))
}
