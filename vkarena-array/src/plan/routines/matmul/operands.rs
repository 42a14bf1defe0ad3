//! Describes the operands of a product as strides over memory, and copies those that need it.

use super::problem::{Layout, Problem};
use crate::graph::Op;
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::plan::routines::strided::Strided;
use crate::types::{Edge, Shape};

/// The cooperative kernel loads `f16` in aligned packets of this many.
pub const PACKET: usize = 8;

/// The length of a batch axis, and the stride of each operand along it.
type BatchAxis = (usize, [isize; 2]);

/// The batch axes, without those of length one, and with evenly spaced neighbours merged.
fn batch_axes(batch: &[usize], operands: &[Strided; 2]) -> Vec<BatchAxis> {
    let mut axes: Vec<BatchAxis> = Vec::new();
    for (axis, &len) in batch.iter().enumerate().filter(|(_, len)| **len > 1) {
        let strides = operands.each_ref().map(|it| it.strides[axis]);
        match axes.last_mut() {
            Some(last) if last.1 == strides.map(|it| it * len as isize) => {
                *last = (last.0 * len, strides);
            }
            _ => axes.push((len, strides)),
        }
    }
    axes
}

impl Expander<'_> {
    /// The product whose result has this shape, and the nodes that hold its operands.
    pub(super) fn problem(&mut self, inputs: [NodeId; 2], shape: &Shape) -> (Problem, [NodeId; 2]) {
        let (batch, last) = (&shape[..shape.len() - 2], shape.len() - 1);
        let inputs = inputs.map(|input| {
            let own = self.expanded.nodes[input].shape;
            self.broadcast(input, Shape::of(&[batch, &own[own.len() - 2..]].concat()))
        });
        let mut operands = inputs.map(|it| self.strided(it));
        // The kernels have two batch axes, and packed operands need only one.
        if batch_axes(batch, &operands).len() > 2 {
            operands = inputs.map(|it| self.packed(it));
        }
        let mut axes = batch_axes(batch, &operands);

        // A stack of matrices times one matrix is a single product with more rows.
        let (mut rows, down) = (shape[last - 1], operands[0].strides[last - 1]);
        if let Some((len, _)) = axes.pop_if(|(_, strides)| *strides == [down * rows as isize, 0]) {
            rows *= len;
        }
        axes.resize(2, (1, [0; 2]));
        let layout = |i: usize, side: usize, depth: usize| {
            let Strided { offset, strides, .. } = &operands[i];
            let strides = [axes[0].1[i], axes[1].1[i], strides[side], strides[depth]];
            Layout { offset: *offset, strides }
        };
        let depth = self.expanded.nodes[inputs[0]].shape[last];
        let problem = Problem {
            batch: [axes[0].0, axes[1].0],
            rows,
            columns: shape[last],
            depth,
            chunk: depth,
            a: layout(0, last - 1, last),
            b: layout(1, last, last - 1),
            c_offset: 0,
        };
        (problem, operands.map(|it| it.base))
    }

    /// The same with operands that can be loaded in packets. Any other is copied, with zeros at the
    /// end of its rows.
    pub(super) fn problem_in_packets(
        &mut self,
        mut inputs: [NodeId; 2],
        shape: &Shape,
    ) -> (Problem, [NodeId; 2]) {
        // A copy always fits, but it may change how the other operand's batch is read.
        loop {
            let (problem, bases) = self.problem(inputs, shape);
            let is_depth_whole = problem.depth.is_multiple_of(PACKET);
            let fits = [(problem.a, bases[0]), (problem.b, bases[1])].map(|(layout, base)| {
                layout.is_aligned(PACKET)
                    && self.expanded.nodes[base].shape.count().is_multiple_of(PACKET)
                    && (is_depth_whole || !layout.is_along_depth())
            });
            if fits == [true; 2] {
                return (problem, bases);
            }
            // The operands must agree on the depth.
            if !fits[0] || !is_depth_whole {
                inputs[0] = self.padded(inputs[0], 1);
            }
            if !fits[1] || !is_depth_whole {
                let deep = self.padded(inputs[1], 2);
                inputs[1] = self.padded(deep, 1);
            }
        }
    }

    /// Adds zeros up to a whole packet along an axis, which is counted from the end.
    fn padded(&mut self, input: NodeId, from_end: usize) -> NodeId {
        let shape = self.expanded.nodes[input].shape;
        let axis = shape.len() - from_end;
        let padded = shape.with(axis, shape[axis].next_multiple_of(PACKET));
        self.view(Op::Pad { axis, before: 0, edge: Edge::Zero }, input, padded)
    }
}
