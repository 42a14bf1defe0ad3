//! Matrix products, dense and sparse. Like reductions, they work in types of at least 32 bits.

use super::{Binary, Built, Fold, Node, Op, SparsePass};
use crate::types::{DType, MAX_AXES, Shape, mistake};

impl Node {
    /// NumPy's `@`.
    pub fn matmul(self, other: Self) -> Built {
        let (dtype, left, right) = (self.dtype(), *self.shape(), *other.shape());
        let refuse =
            |why: &str| mistake!("the shapes {left:?} and {right:?} cannot be multiplied: {why}");
        if left.is_empty() || right.is_empty() {
            return refuse("each needs an axis; use `*` to scale by a number");
        }
        // A vector is one row on the left, and one column on the right.
        let a = if left.len() == 1 { self.insert_axis(0)? } else { self };
        let b = if right.len() == 1 { other.insert_axis(1)? } else { other };
        let [(a_batch, rows, depth), (b_batch, b_depth, columns)] = [&a, &b].map(|it| {
            let (batch, matrix) = it.shape().split_at(it.shape().len() - 2);
            (Shape::of(batch), matrix[0], matrix[1])
        });
        if depth != b_depth {
            return refuse(&format!(
                "the first has {depth} columns, and the second {b_depth} rows"
            ));
        }
        let batch = match a_batch.broadcast(&b_batch) {
            Err(it) if !it.too_large => {
                return refuse("their batches cannot be broadcast together");
            }
            batch => batch?,
        };
        let full = batch.splice(batch.len()..batch.len(), &[rows, columns])?;
        let shape = if right.len() == 1 { full.without(batch.len() + 1) } else { full };
        let shape = if left.len() == 1 { shape.without(batch.len()) } else { shape };
        if depth == 0 || shape.count() == 0 {
            return Ok(Self::zeros(dtype, shape));
        }

        // With a vector or with tiny matrices, tiles would be mostly empty. A reduction does as
        // well there, and it fuses with the work around it.
        let wide = dtype.widened();
        let sum = |a: Self, b: Self, axis| {
            a.convert(wide)?.binary(Binary::Mul, b.convert(wide)?)?.reduce(Fold::Sum, Some(axis))
        };
        let product = if columns == 1 {
            sum(a, b.transpose()?, -1)?
        } else if rows == 1 {
            sum(a.transpose()?, b, -2)?
        } else if (depth == 1 || depth <= 8 && rows * columns <= 64) && full.len() < MAX_AXES {
            sum(a.insert_axis(-1)?, b.insert_axis(-3)?, -2)?
        } else {
            // Whether `f16` must be widened depends on the device, so the plan decides that.
            let operands = if dtype == DType::F16 { dtype } else { wide };
            Self::new(Op::MatMul, operands, full, [a.convert(operands)?, b.convert(operands)?])
        };
        product.reshape(shape)?.convert(dtype)
    }

    /// The product of a sparse matrix of this shape with `self`. Each pass comes with its
    /// structure, and there are none if the matrix has no entries.
    pub fn sparse_product(
        self,
        [rows, columns]: [usize; 2],
        values: Self,
        passes: Vec<(SparsePass, Self)>,
    ) -> Built {
        let (dtype, given) = (self.dtype(), *self.shape());
        if !(1..=2).contains(&given.len()) || given[0] != columns {
            mistake!(
                "a sparse matrix of the shape {:?} takes a vector or a matrix of {columns} rows, \
                 not the shape {given:?}",
                [rows, columns]
            );
        }
        let (shape, width, wide) =
            (given.with(0, rows).checked()?, given.stride(0), dtype.widened());
        if passes.is_empty() || width == 0 {
            return Ok(Self::zeros(dtype, shape));
        }
        let mut values = Some(values.convert(wide)?);
        let mut sums = self.convert(wide)?.reshape(Shape::of(&[columns, width]))?;
        for (pass, structure) in passes {
            let (op, shape) = (Op::Sparse(pass), Shape::new(&[pass.rows(), width])?);
            sums = match values.take() {
                Some(values) => Self::new(op, wide, shape, [sums, structure, values]),
                None => Self::new(op, wide, shape, [sums, structure]),
            };
        }
        sums.reshape(shape)?.convert(dtype)
    }
}
