//! Finds a product that a transform can work out as it loads, such as a signal times a window, or a
//! spectrum times a transfer function. That saves a pass over memory.

use super::pass::{Factors, Pass};
use crate::graph::{Binary, Op, Unary};
use crate::plan::expand::Expander;
use crate::plan::routines::strided::Strided;
use crate::plan::{NodeId, Work};
use crate::types::Shape;

impl Expander<'_> {
    /// If `node` is such a product, tells `pass` of its factors. Returns the node that the pass
    /// then reads, and the base of the factors.
    pub(super) fn take_on_product(&mut self, node: NodeId, pass: &mut Pass) -> Option<[NodeId; 2]> {
        let &[a, b] = self.inputs_of(node, Op::Binary(Binary::Mul))? else { return None };
        if !self.device.fuses {
            return None;
        }
        [[a, b], [b, a]].into_iter().find_map(|[x, factors]| {
            let conjugated = self.conjugate_of(factors);
            self.in_memory(x, pass)?;
            let found = self.in_memory(conjugated.unwrap_or(factors), pass)?;
            let fits = self.expanded.nodes[found.base].shape.count() <= pass.bindable(pass.reads);
            fits.then(|| {
                let (offset, strides) = (found.offset, [0, 1, 2].map(|axis| found.strides[axis]));
                pass.factors =
                    Some(Factors { offset, strides, is_conjugated: conjugated.is_some() });
                [x, found.base]
            })
        })
    }

    fn inputs_of(&self, node: NodeId, op: Op) -> Option<&[NodeId]> {
        let node = &self.expanded.nodes[node];
        (node.work == Work::Plain(op)).then_some(&node.inputs)
    }

    /// `z`, if `node` is `z.conj()`, which may be broadcast.
    fn conjugate_of(&mut self, node: NodeId) -> Option<NodeId> {
        let input = |node, op| Some(self.inputs_of(node, op)?[0]);
        let whole = input(node, Op::Broadcast).unwrap_or(node);
        let &[re, im] = self.inputs_of(whole, Op::Binary(Binary::Complex))? else { return None };
        let z = input(re, Op::Unary(Unary::Re))?;
        let is_conjugate = input(input(im, Op::Unary(Unary::Neg))?, Op::Unary(Unary::Im))? == z;
        is_conjugate.then(|| self.broadcast(z, self.expanded.nodes[node].shape))
    }

    /// The lines of `node` as strides, if no kernel has to store them for that.
    fn in_memory(&mut self, node: NodeId, pass: &Pass) -> Option<Strided> {
        let lines = self.reshape(node, Shape::of(&[pass.outer, pass.x_len, pass.inner]));
        let found = self.strided(lines);
        let work = self.expanded.nodes[found.base].work;
        matches!(work, Work::Plain(Op::Array(_)) | Work::Routine(_)).then_some(found)
    }
}
