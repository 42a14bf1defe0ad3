//! Sparse matrices. Their structure is checked once, on the host, so the kernels can trust it.

mod ellpack;
mod segments;

use std::borrow::Cow;
use std::fmt;

use ellpack::Ellpack;
use vkarena::{Context, Result};

use crate::array::Array;
use crate::expr::Expr;
use crate::graph::SparsePass;
use crate::types::{Element, Mistake, Shape, mistake};

/// Each pass with its structure, on the host.
type Passes = Vec<(SparsePass, Vec<u32>)>;

/// A sparse matrix in compressed rows, as SciPy and `sprs` keep one.
///
/// ```
/// use vkarena_array::prelude::*;
///
/// let gpu = vkarena::Context::new()?;
/// // [[1 0 2]
/// //  [0 3 0]]
/// let a = Csr::upload(&gpu, [2, 3], &[0, 2, 3], &[0, 2, 1], &[1.0f32, 2.0, 3.0])?;
/// let x = Array::upload(&gpu, [3], &[1.0, 10.0, 100.0])?;
/// assert_eq!(a.matmul(&x).eval(&gpu.frame())?.to_vec()?, [201.0, 30.0]);
/// # Ok::<(), vkarena::Error>(())
/// ```
pub struct Csr<T> {
    shape: [usize; 2],
    entries: usize,
    /// In the order that the first pass takes them.
    values: Array<T>,
    /// Each pass with its structure. A matrix without entries has none.
    passes: Vec<(SparsePass, Array<u32>)>,
}

impl<T: Element> Csr<T> {
    /// Checks the structure, and copies the matrix to the device. Row `i` has the entries
    /// `row_starts[i]..row_starts[i + 1]` of `columns` and `values`. A row's columns may be in any
    /// order, and repeats add up.
    ///
    /// # Errors
    /// - `InvalidArgument` for a malformed structure. It names the first row that is at fault.
    /// - `TooLarge` if the values, or the columns with the row starts, are past the largest binding.
    /// - Those of [`Context::upload`].
    #[track_caller]
    pub fn upload(
        gpu: &Context,
        shape: [usize; 2],
        row_starts: &[u32],
        columns: &[u32],
        values: &[T],
    ) -> Result<Self> {
        let most = gpu.device().limits.binding_bytes;
        let layout = check(shape, row_starts, columns, values.len())
            .and_then(|()| Self::lay_out(row_starts, columns, values, most));
        let (layout, stored) = match layout {
            Ok(layout) => layout,
            Err(mistake) => return Err(mistake.of("Csr::upload").error()),
        };
        let mut passes = Vec::new();
        for (pass, structure) in layout {
            passes.push((pass, Array::upload(gpu, [structure.len()], &structure)?));
        }
        Ok(Self {
            shape,
            entries: values.len(),
            values: Array::upload(gpu, [stored.len()], &stored)?,
            passes,
        })
    }

    /// The passes and the values, if none of their arrays has more than `most` bytes.
    fn lay_out<'a>(
        row_starts: &[u32],
        columns: &[u32],
        values: &'a [T],
        most: u64,
    ) -> Result<(Passes, Cow<'a, [T]>), Mistake> {
        if columns.is_empty() {
            return Ok((Vec::new(), values.into()));
        }
        let fits = |bytes: usize| match bytes as u64 <= most {
            true => Ok(()),
            false => Err(Mistake::too_large(format!(
                "the matrix needs an array of {bytes} bytes, and the device binds at most {most}: \
                 upload it in bands of rows"
            ))),
        };
        let size = T::DTYPE.widened().bytes();
        fits((columns.len() * size).max(size_of_val(row_starts) + size_of_val(columns)))?;
        if let Some(padded) = Ellpack::new(row_starts, columns, most / size as u64) {
            return Ok((vec![padded.pass()], padded.arrange(|_, entry| values[entry]).into()));
        }
        // A block's terms must fit in the 16 KiB of shared memory that every device has.
        let passes = segments::passes(row_starts, columns, if size > 8 { 512 } else { 1024 });
        fits(size_of_val(&*passes[0].1))?;
        Ok((passes, values.into()))
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The product with a dense vector or matrix.
    #[track_caller]
    pub fn matmul<'a>(&'a self, dense: impl Into<Expr<'a, T>>) -> Expr<'a, T> {
        let passes = self.passes.iter().map(|(pass, structure)| (*pass, node_of(structure)));
        let (values, passes) = (node_of(&self.values), passes.collect());
        dense.into().apply("matmul", |dense| dense.sparse_product(self.shape, values, passes))
    }
}

/// Two to a word, the first in its low half.
fn in_words(halves: &[u16]) -> impl Iterator<Item = u32> {
    halves.chunks(2).map(|pair| pair.iter().rfold(0, |word, &half| word << 16 | u32::from(half)))
}

/// The caller puts the node only into an expression that borrows the array.
fn node_of<T: Element>(array: &Array<T>) -> crate::graph::Node {
    array.expr().node().expect("an array has the length of its shape").clone()
}

fn check(
    shape: [usize; 2],
    row_starts: &[u32],
    columns: &[u32],
    entries: usize,
) -> Result<(), Mistake> {
    let [rows, width] = shape;
    shape.iter().try_for_each(|&len| Shape::new(&[len]).map(drop))?;
    if row_starts.len() != rows + 1 {
        mistake!("{rows} rows need {} row starts, and there are {}", rows + 1, row_starts.len());
    }
    if columns.len() != entries {
        mistake!("there are {} columns for {entries} values", columns.len());
    }
    if row_starts[0] != 0 {
        mistake!("row 0 starts at entry {}, and must start at 0", row_starts[0]);
    }
    for (row, bounds) in row_starts.windows(2).enumerate() {
        let (start, end) = (bounds[0] as usize, bounds[1] as usize);
        if end < start {
            mistake!("row {row} ends at entry {end}, before its start at {start}");
        }
        if end > entries {
            mistake!("row {row} ends at entry {end}, and there are only {entries}");
        }
        if let Some(column) = columns[start..end].iter().find(|&&it| it as usize >= width) {
            mistake!("row {row} has the column {column}, and the matrix has {width} columns");
        }
    }
    match (row_starts[rows] as usize, rows.checked_sub(1)) {
        (end, _) if end == entries => Ok(()),
        (end, Some(row)) => mistake!("the last row, row {row}, ends at entry {end} of {entries}"),
        (_, None) => mistake!("there are {entries} entries, and no rows"),
    }
}

impl<T: Element> fmt::Debug for Csr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Csr<{}> {{ shape: {:?}, entries: {} }}", T::DTYPE, self.shape, self.entries)
    }
}
