//! Sees through the views that are a stride for each axis, so that a routine reads them in place.

use smallvec::SmallVec;

use crate::graph::Op;
use crate::plan::expand::Expander;
use crate::plan::{NodeId, Work};
use crate::types::{MAX_AXES, Shape};

/// Element `[i, j, …]` is element `offset + i·strides[0] + j·strides[1] + …` of `base`, counted in
/// row-major order. A stride may be negative. It is zero for an axis that is broadcast, or whose
/// length is one.
#[derive(Clone, Debug)]
pub struct Strided {
    /// What to give to [`Expander::routine`].
    pub base: NodeId,
    pub offset: usize,
    pub strides: SmallVec<[isize; MAX_AXES]>,
}

impl Strided {
    fn packed(base: NodeId, shape: &Shape) -> Self {
        let stride = |axis| if shape[axis] > 1 { shape.stride(axis) as isize } else { 0 };
        Self { base, offset: 0, strides: (0..shape.len()).map(stride).collect() }
    }

    /// The same after a view from one shape to another, unless no strides describe that.
    fn through(mut self, op: Op, from: &Shape, to: &Shape) -> Option<Self> {
        match op {
            Op::Permute(order) => {
                self.strides =
                    order[..to.len()].iter().map(|&it| self.strides[usize::from(it)]).collect();
            }
            Op::Slice { axis, start, step } => {
                self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
                self.strides[axis] *= if to[axis] > 1 { step } else { 0 };
            }
            Op::Broadcast => self.strides.insert_many(0, (from.len()..to.len()).map(|_| 0)),
            _ => self.strides = self.reshaped(from, to)?,
        }
        Some(self)
    }

    /// From the last axis on, each new axis takes its elements from a run of evenly spaced ones.
    fn reshaped(&self, from: &Shape, to: &Shape) -> Option<SmallVec<[isize; MAX_AXES]>> {
        let mut old = from.iter().zip(&self.strides).rev().filter(|(len, _)| **len > 1);
        let (mut strides, mut run, mut stride) = (SmallVec::from_elem(0, to.len()), 1usize, 0);
        for axis in (0..to.len()).rev().filter(|&axis| to[axis] > 1) {
            while !run.is_multiple_of(to[axis]) {
                let (&len, &next) = old.next()?;
                if run == 1 {
                    stride = next;
                } else if next != stride * run as isize {
                    return None;
                }
                run *= len;
            }
            strides[axis] = stride;
            (run, stride) = (run / to[axis], stride * to[axis] as isize);
        }
        Some(strides)
    }
}

impl Expander<'_> {
    /// A node as strides over an array, or else over a node that will be stored.
    pub fn strided(&self, node: NodeId) -> Strided {
        let nodes = &self.expanded.nodes;
        let (mut base, mut views) = (node, Vec::new());
        while let Work::Plain(
            op @ (Op::Permute(_) | Op::Slice { .. } | Op::Broadcast | Op::Reshape),
        ) = nodes[base].work
        {
            views.push((base, op));
            base = nodes[base].inputs[0];
        }
        views.into_iter().rev().fold(
            Strided::packed(base, &nodes[base].shape),
            |strided, (view, op)| {
                let (input, to) = (nodes[view].inputs[0], &nodes[view].shape);
                strided
                    .through(op, &nodes[input].shape, to)
                    .unwrap_or_else(|| Strided::packed(input, to))
            },
        )
    }

    /// A node with the strides of row-major order. It needs no copy if its elements lie so now,
    /// and then its offset may not be zero.
    pub fn packed(&self, node: NodeId) -> Strided {
        let (strided, copy) =
            (self.strided(node), Strided::packed(node, &self.expanded.nodes[node].shape));
        if strided.strides == copy.strides { strided } else { copy }
    }
}
