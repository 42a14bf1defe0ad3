//! Reductions and scans. They work in types of at least 32 bits, and convert at the end.

use super::{Binary, Built, Fold, Node, Op};
use crate::types::{DType, Mistake, Shape, mistake};

impl Node {
    /// This node with the axis to reduce. For no axis, that is all elements in one row.
    fn along(self, axis: Option<isize>) -> Result<(Self, usize), Mistake> {
        match axis {
            Some(axis) => self.shape().axis(axis).map(|axis| (self, axis)),
            None => Ok((self.clone().reshape(Shape::of(&[self.shape().count()]))?, 0)),
        }
    }

    fn widen(self) -> Built {
        let dtype = self.dtype().widened();
        self.convert(dtype)
    }

    fn fold(self, fold: Fold, axis: usize) -> Built {
        let (dtype, shape) = (self.dtype(), self.shape().without(axis));
        if self.shape()[axis] == 0 {
            return Ok(Self::full(dtype, shape, fold.identity(dtype)));
        }
        Self::new(Op::Reduce { fold, axis }, dtype.widened(), shape, [self.widen()?]).convert(dtype)
    }

    pub fn reduce(mut self, fold: Fold, axis: Option<isize>) -> Built {
        // Over all elements any order will do, so read them in the order of memory.
        while axis.is_none() && matches!(self.0.op, Op::Permute(_)) {
            self = self.0.inputs[0].clone();
        }
        let (node, axis) = self.along(axis)?;
        node.fold(fold, axis)
    }

    /// `any` is the maximum of the truth values, and `all` their minimum.
    pub fn reduce_truth(self, fold: Fold, axis: Option<isize>) -> Built {
        self.convert(DType::Bool)?.widen()?.reduce(fold, axis)?.convert(DType::Bool)
    }

    /// The first position of the least or the greatest value.
    pub fn locate(self, fold: Fold, axis: Option<isize>) -> Built {
        let given = *self.shape();
        let (node, axis) = self.along(axis)?;
        let shape = *node.shape();
        if shape[axis] == 0 {
            mistake!("the shape {given:?} leaves no values to choose from");
        }
        if shape[axis] as u64 > 1 << 32 {
            let message = format!("a position among {} values does not fit a u32", shape[axis]);
            return Err(Mistake::too_large(message));
        }
        let mut column = Shape::of(&shape[axis..]);
        column[1..].fill(1);
        let positions = Self::arange(DType::U32, shape[axis])?.reshape(column)?.broadcast(shape)?;
        let inputs = [node.widen()?, positions];
        Ok(Self::new(Op::Reduce { fold, axis }, DType::U32, shape.without(axis), inputs))
    }

    fn average(self, axis: usize) -> Built {
        let len = self.shape()[axis];
        self.fold(Fold::Sum, axis)?.divide_by(len as f64)
    }

    pub fn mean(self, axis: Option<isize>) -> Built {
        let dtype = self.dtype();
        let (node, axis) = self.along(axis)?;
        node.widen()?.average(axis)?.convert(dtype)
    }

    /// The corrected two-pass algorithm: the mean of the deviations takes the rounding error of
    /// the first mean out again.
    pub fn var(self, axis: Option<isize>) -> Built {
        let dtype = self.dtype();
        let (node, axis) = self.widen()?.along(axis)?;
        let mean = node.clone().average(axis)?.insert_axis(axis as isize)?;
        let deviations = node.binary(Binary::Sub, mean)?;
        let excess = deviations.clone().average(axis)?.powi(2)?;
        let zero = excess.constant(0.0);
        let variance = deviations.powi(2)?.average(axis)?.binary(Binary::Sub, excess)?;
        variance.binary(Binary::Max, zero)?.convert(dtype)
    }

    pub fn cumsum(self, axis: isize) -> Built {
        let (dtype, shape, axis) = (self.dtype(), *self.shape(), self.shape().axis(axis)?);
        Self::new(Op::Cumsum { axis }, dtype.widened(), shape, [self.widen()?]).convert(dtype)
    }

    pub fn sum_by(self, labels: Self, groups: usize) -> Built {
        let (dtype, given) = (self.dtype(), *self.shape());
        if given.get(..1) != Some(labels.shape()) {
            mistake!("labels of the shape {:?} do not name each row of {given:?}", labels.shape());
        }
        let (shape, columns) = (given.with(0, groups).checked()?, given.stride(0));
        if given[0] == 0 {
            return Ok(Self::zeros(dtype, shape));
        }
        // A device without the atomics goes through every pair of a row and a group.
        Shape::new(&[given[0], groups, columns])?;
        let rows = self.widen()?.reshape(Shape::of(&[given[0], columns]))?;
        let sums =
            Self::new(Op::SumBy, rows.dtype(), Shape::of(&[groups, columns]), [rows, labels]);
        sums.reshape(shape)?.convert(dtype)
    }
}
