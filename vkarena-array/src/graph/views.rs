//! Nodes that move no data: they only change how their inputs are indexed.

use std::ops::{Bound, Range};

use super::{Built, Node, Op};
use crate::types::{Edge, MAX_AXES, Mistake, Shape, mistake};

impl Node {
    /// A view of this node. Two reshapes or two broadcasts in a row become one.
    fn view(self, op: Op, shape: Shape) -> Self {
        let merges = matches!(op, Op::Reshape | Op::Broadcast) && op == self.0.op;
        let input = if merges { self.0.inputs[0].clone() } else { self };
        Self::new(op, input.dtype(), shape, [input])
    }

    pub fn reshape(self, shape: Shape) -> Built {
        match *self.shape() {
            old if old == shape => Ok(self),
            old if old.count() == shape.count() => Ok(self.view(Op::Reshape, shape)),
            old => mistake!("the shapes {old:?} and {shape:?} differ in their number of elements"),
        }
    }

    pub fn broadcast(self, shape: Shape) -> Built {
        match *self.shape() {
            old if old == shape => Ok(self),
            old if old.broadcast(&shape).is_ok_and(|both| both == shape) => {
                Ok(self.view(Op::Broadcast, shape))
            }
            old => mistake!("the shape {old:?} cannot be broadcast to {shape:?}"),
        }
    }

    /// Broadcasts as an assignment does, which may also drop leading axes of length one.
    pub fn fit(self, shape: Shape) -> Built {
        let old = *self.shape();
        let (extra, rest) = old.split_at(old.len().saturating_sub(shape.len()));
        match extra.iter().all(|&len| len == 1) {
            true => self.reshape(Shape::of(rest))?.broadcast(shape),
            false => self.broadcast(shape),
        }
    }

    pub fn permute(self, axes: &[usize]) -> Built {
        let old = *self.shape();
        if axes.len() != old.len() || !(0..old.len()).all(|axis| axes.contains(&axis)) {
            mistake!("{axes:?} does not name each axis of the shape {old:?} once");
        }
        if axes.is_sorted() {
            return Ok(self);
        }
        let (mut shape, mut order) = (old, [0; MAX_AXES]);
        for (new, &axis) in axes.iter().enumerate() {
            (shape[new], order[new]) = (old[axis], axis as u8);
        }
        Ok(self.view(Op::Permute(order), shape))
    }

    /// Swaps the last two axes. As in NumPy, that leaves a vector or a number as it is.
    pub fn transpose(self) -> Built {
        let (mut axes, len) = ([0, 1, 2, 3, 4, 5, 6, 7], self.shape().len());
        axes[len.saturating_sub(2)..len].reverse();
        self.permute(&axes[..len])
    }

    pub fn insert_axis(self, axis: isize) -> Built {
        let axis = self.shape().new_axis(axis)?;
        let shape = self.shape().splice(axis..axis, &[1])?;
        self.reshape(shape)
    }

    pub fn index_axis(self, axis: isize, index: usize) -> Built {
        let (shape, axis) = (*self.shape(), self.shape().axis(axis)?);
        if index >= shape[axis] {
            mistake!("the index {index} is past axis {axis} of the shape {shape:?}");
        }
        self.stride(axis, index, 1, 1).reshape(shape.without(axis))
    }

    fn stride(self, axis: usize, start: usize, step: isize, len: usize) -> Self {
        match *self.shape() {
            shape if step == 1 && len == shape[axis] => self,
            shape => self.view(Op::Slice { axis, start, step }, shape.with(axis, len)),
        }
    }

    pub fn slice_axis(self, axis: isize, bounds: (Bound<usize>, Bound<usize>)) -> Built {
        let axis = self.shape().axis(axis)?;
        let start = match bounds.0 {
            Bound::Included(start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bounds.1 {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(end) => end,
            Bound::Unbounded => self.shape()[axis],
        };
        self.shape().check_range(axis, &(start..end))?;
        Ok(self.stride(axis, start, 1, end - start))
    }

    pub fn slice_box(self, ranges: &[Range<usize>]) -> Built {
        self.shape().of_box(ranges)?;
        let cut = |node: Self, (axis, range): (usize, &Range<usize>)| {
            node.stride(axis, range.start, 1, range.len())
        };
        Ok(ranges.iter().enumerate().fold(self, cut))
    }

    pub fn step_axis(self, axis: isize, step: isize) -> Built {
        let axis = self.shape().axis(axis)?;
        if step == 0 {
            mistake!("the step is zero");
        }
        let old = self.shape()[axis];
        let start = if step < 0 { old.saturating_sub(1) } else { 0 };
        let len = old.div_ceil(step.unsigned_abs());
        Ok(self.stride(axis, start, if len > 1 { step } else { 1 }, len))
    }

    pub fn shift(self, axis: isize, by: isize, edge: Edge) -> Built {
        let (shape, axis) = (*self.shape(), self.shape().axis(axis)?);
        let len = shape[axis] as isize;
        let before = match edge {
            _ if len == 0 => 0,
            Edge::Zero | Edge::Clamp => by.clamp(-len, len),
            Edge::Wrap => by % len,
            Edge::Mirror => by % len.saturating_mul(2),
        };
        Ok(if before == 0 { self } else { self.view(Op::Pad { axis, before, edge }, shape) })
    }

    pub fn pad(mut self, widths: &[[usize; 2]], edge: Edge) -> Built {
        let first = *self.shape();
        if widths.len() > first.len() {
            mistake!("there are {} widths for the shape {first:?}", widths.len());
        }
        for (axis, &[before, after]) in widths.iter().enumerate().filter(|(_, it)| **it != [0, 0]) {
            let len = first[axis].saturating_add(before).saturating_add(after);
            let shape = self.shape().with(axis, len).checked()?;
            self = match (first[axis], edge) {
                (0, Edge::Zero) => Self::zeros(self.dtype(), shape),
                (0, _) => mistake!("axis {axis} of the shape {first:?} has no values to repeat"),
                _ => self.view(Op::Pad { axis, before: before as isize, edge }, shape),
            };
        }
        Ok(self)
    }

    pub fn take(self, axis: isize, indices: Self) -> Built {
        let axis = self.shape().axis(axis)?;
        let shape = self.shape().splice(axis..axis + 1, indices.shape())?;
        Ok(self.gather(Op::Take { axis }, shape, indices))
    }

    pub fn take_along(self, axis: isize, indices: Self) -> Built {
        let (own, other, axis) = (*self.shape(), *indices.shape(), self.shape().axis(axis)?);
        let outside = (own.len() == other.len()).then(|| own.with(axis, 1).broadcast(&other));
        let Some(Ok(shape)) = outside else {
            mistake!("indices of the shape {other:?} do not fit axis {axis} of the shape {own:?}");
        };
        let data = self.broadcast(shape.with(axis, own[axis]).checked()?)?;
        Ok(data.gather(Op::TakeAlong { axis }, shape, indices.broadcast(shape)?))
    }

    fn gather(self, op: Op, shape: Shape, indices: Self) -> Self {
        match self.shape().count() {
            0 => Self::zeros(self.dtype(), shape),
            _ => Self::new(op, self.dtype(), shape, [self, indices]),
        }
    }

    pub fn concatenate(axis: isize, mut parts: Vec<Self>) -> Built {
        let Some(first) = parts.first().cloned() else { mistake!("there is nothing to join") };
        let (shape, axis, mut len) = (*first.shape(), first.shape().axis(axis)?, 0usize);
        for other in parts.iter().map(Self::shape) {
            if other.len() != shape.len() || other.with(axis, 0) != shape.with(axis, 0) {
                mistake!("the shapes {shape:?} and {other:?} differ outside axis {axis}");
            }
            len = len.saturating_add(other[axis]);
        }
        shape.with(axis, len).checked()?;
        parts.retain(|part| part.shape()[axis] > 0);
        // A balanced tree, so that an element passes through few joins.
        while parts.len() > 1 {
            let join = |pair: &[Self]| match pair {
                [a, b] => {
                    let shape = shape.with(axis, a.shape()[axis] + b.shape()[axis]);
                    Self::new(Op::Concatenate { axis }, a.dtype(), shape, [a.clone(), b.clone()])
                }
                _ => pair[0].clone(),
            };
            parts = parts.chunks(2).map(join).collect();
        }
        Ok(parts.pop().unwrap_or(first))
    }

    pub fn stack(axis: isize, parts: Vec<Self>) -> Built {
        if let Some([a, b]) = parts.array_windows().find(|[a, b]| a.shape() != b.shape()) {
            mistake!("the shapes {:?} and {:?} differ", a.shape(), b.shape());
        }
        let parts = parts.into_iter().map(|part| part.insert_axis(axis));
        Self::concatenate(axis, parts.collect::<Result<_, _>>()?)
    }
}

impl Shape {
    fn check_range(&self, axis: usize, range: &Range<usize>) -> Result<(), Mistake> {
        if range.start > range.end || range.end > self[axis] {
            mistake!("the range {range:?} does not lie within axis {axis} of the shape {self:?}");
        }
        Ok(())
    }

    /// The shape of the box that has these ranges along the first axes.
    pub fn of_box(&self, ranges: &[Range<usize>]) -> Result<Self, Mistake> {
        if ranges.len() > self.len() {
            mistake!("there are {} ranges for the shape {self:?}", ranges.len());
        }
        ranges.iter().enumerate().try_fold(*self, |shape, (axis, range)| {
            self.check_range(axis, range).map(|()| shape.with(axis, range.len()))
        })
    }
}
