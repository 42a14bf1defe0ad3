//! Rewrites a graph into nodes that kernels can compute: it spells out broadcasts, merges equal
//! nodes, and cuts long reductions and scans into passes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Device, Node, NodeId, Routine, SHORT_AXIS, Table, Team, Work, contiguous_axis};
use crate::graph::{Binary, Fold, Op, Step};
use crate::types::{DType, Edge, MAX_AXES, Shape};

/// What a graph becomes.
#[derive(Default)]
pub struct Expanded {
    pub nodes: Vec<Node>,
    /// The node of each step that has elements.
    pub places: Vec<Option<NodeId>>,
    pub routines: Vec<Arc<dyn Routine>>,
    pub tables: Vec<Table>,
}

pub fn expand(steps: &[Step], device: &Device) -> Expanded {
    let mut expander =
        Expander { expanded: Expanded::default(), known: FxHashMap::default(), device };
    let mut done = FxHashMap::default();
    for step in steps {
        let places = &expander.expanded.places;
        let inputs: Option<Vec<_>> = step.inputs.iter().map(|&it| places[it as usize]).collect();
        let node = inputs.filter(|_| step.shape.count() > 0).map(|inputs| {
            let key = (step.op, step.dtype, step.shape, inputs);
            *done.entry(key).or_insert_with_key(|(.., inputs)| expander.step(step, inputs.clone()))
        });
        expander.expanded.places.push(node);
    }
    expander.expanded
}

pub(super) struct Expander<'a> {
    pub expanded: Expanded,
    pub device: &'a Device,
    known: FxHashMap<Node, NodeId>,
}

impl Expander<'_> {
    fn step(&mut self, step: &Step, mut inputs: Vec<NodeId>) -> NodeId {
        let &Step { op, dtype, shape, .. } = step;
        match op {
            Op::Reduce { fold, axis } => {
                let reduced = self.reduce(fold, axis, &inputs);
                self.reshape(reduced, shape)
            }
            Op::Fourier { axis, kind } => self.fourier(inputs[0], axis, kind, shape),
            Op::Correlate { edge } => self.correlate(inputs[0], inputs[1], edge),
            Op::Cumsum { axis } => self.scan(inputs[0], axis, false),
            Op::SumBy => self.sum_by(inputs[0], inputs[1], shape),
            Op::MatMul => self.matmul([inputs[0], inputs[1]], shape),
            Op::Sparse(pass) => self.sparse(pass, &inputs, shape),
            Op::Reshape => self.reshape(inputs[0], shape),
            _ if op.is_elementwise() => {
                inputs.iter_mut().for_each(|input| *input = self.broadcast(*input, shape));
                self.plain(op, dtype, shape, &inputs)
            }
            _ => self.plain(op, dtype, shape, &inputs),
        }
    }

    pub fn add(&mut self, work: Work, dtype: DType, shape: Shape, inputs: &[NodeId]) -> NodeId {
        let contiguous = self.contiguous(work, &shape, inputs);
        let node = Node { work, dtype, shape, inputs: inputs.into(), contiguous };
        *self.known.entry(node).or_insert_with_key(|node| {
            self.expanded.nodes.push(node.clone());
            self.expanded.nodes.len() - 1
        })
    }

    pub fn plain(&mut self, op: Op, dtype: DType, shape: Shape, inputs: &[NodeId]) -> NodeId {
        self.add(Work::Plain(op), dtype, shape, inputs)
    }

    pub fn view(&mut self, op: Op, input: NodeId, shape: Shape) -> NodeId {
        self.plain(op, self.expanded.nodes[input].dtype, shape, &[input])
    }

    pub fn broadcast(&mut self, input: NodeId, shape: Shape) -> NodeId {
        if self.expanded.nodes[input].shape == shape {
            input
        } else {
            self.view(Op::Broadcast, input, shape)
        }
    }

    pub fn reshape(&mut self, mut input: NodeId, shape: Shape) -> NodeId {
        if self.expanded.nodes[input].work == Work::Plain(Op::Reshape) {
            input = self.expanded.nodes[input].inputs[0];
        }
        if self.expanded.nodes[input].shape == shape {
            input
        } else {
            self.view(Op::Reshape, input, shape)
        }
    }

    /// Swaps two axes. If at most one axis from the first to the second is longer than one, that
    /// is only a reshape.
    fn swap(&mut self, input: NodeId, a: usize, b: usize) -> NodeId {
        let mut shape = self.expanded.nodes[input].shape;
        shape.swap(a, b);
        if shape[a.min(b)..=a.max(b)].iter().filter(|&&len| len > 1).count() <= 1 {
            return self.reshape(input, shape);
        }
        let mut order: [u8; MAX_AXES] = std::array::from_fn(|axis| axis as u8);
        order.swap(a, b);
        self.view(Op::Permute(order), input, shape)
    }

    fn contiguous(&self, work: Work, shape: &Shape, inputs: &[NodeId]) -> Option<usize> {
        let (Work::Plain(op), Some(&first)) = (work, inputs.first()) else {
            let is_computed = matches!(work, Work::Plain(Op::Number(_) | Op::Iota));
            return contiguous_axis(shape).filter(|_| !is_computed);
        };
        let first = &self.expanded.nodes[first];
        let natural = first.contiguous.and(contiguous_axis(shape));
        match (op, first.contiguous) {
            (Op::Permute(order), Some(axis)) => {
                order.iter().position(|&it| usize::from(it) == axis)
            }
            (Op::Broadcast, _) if first.shape.count() != shape.count() => None,
            (Op::Reshape | Op::Broadcast, _) => {
                let same = |old| {
                    let place = |shape: &Shape, axis| (shape[axis], shape.stride(axis));
                    (0..shape.len()).find(|&new| place(shape, new) == place(&first.shape, old))
                };
                first.transposed_axis().and_then(same).or(natural)
            }
            (Op::Reduce { axis, .. }, Some(old)) if old != axis => {
                Some(old - usize::from(old > axis))
            }
            (Op::Reduce { .. } | Op::Take { .. } | Op::TakeAlong { .. }, _) => natural,
            _ => {
                let inputs = || inputs.iter().map(|&input| &self.expanded.nodes[input]);
                let transposed = inputs().find_map(Node::transposed_axis);
                let found = transposed.or_else(|| inputs().find_map(|it| it.contiguous));
                found.filter(|&axis| shape[axis] > 4).or(natural)
            }
        }
    }

    /// The result has the right elements in the right order, but may have kept the axis.
    fn reduce(&mut self, fold: Fold, axis: usize, inputs: &[NodeId]) -> NodeId {
        let input = &self.expanded.nodes[inputs[0]];
        let (shape, last) = (input.shape, input.shape.len() - 1);
        if shape[axis] <= SHORT_AXIS {
            let dtype = self.expanded.nodes[inputs[inputs.len() - 1]].dtype;
            return self.plain(Op::Reduce { fold, axis }, dtype, shape.without(axis), inputs);
        }
        let is_row = shape.stride(axis) == 1 && shape[axis] <= Team::longest_row(self.device);
        match input.transposed_axis() {
            // Teams side by side read along the last axis, so make the contiguous one the last.
            Some(contiguous) if contiguous != axis && contiguous != last && !is_row => {
                let swapped: Vec<_> =
                    inputs.iter().map(|&it| self.swap(it, contiguous, last)).collect();
                let axis = if axis == last { contiguous } else { axis };
                let reduced = self.passes(fold, axis, swapped, false);
                self.swap(reduced, contiguous, last)
            }
            _ => self.passes(fold, axis, inputs.to_vec(), false),
        }
    }

    /// Reduces chunks, and chunks of their results, until one element is left along the axis.
    pub fn passes(
        &mut self,
        fold: Fold,
        axis: usize,
        mut inputs: Vec<NodeId>,
        mut of_partials: bool,
    ) -> NodeId {
        loop {
            let input = &self.expanded.nodes[inputs[0]];
            let len = input.shape[axis];
            if of_partials
                && inputs.len() == 1
                && input.shape.count() == len
                && len <= self.device.group
            {
                return self.add(
                    Work::Total(fold),
                    input.dtype,
                    input.shape.with(axis, 1),
                    &inputs,
                );
            }
            let is_light = inputs.len() == 1 && matches!(input.work, Work::Plain(Op::Array(_)));
            let team = Team::new(input, axis, of_partials, is_light, self.device);
            let (work, shape) =
                (Work::Reduce { fold, axis, team }, self.expanded.nodes[inputs[0]].shape);
            // To locate an extreme, a pass hands on each chunk's extreme and also its position.
            let pass = |end: usize| {
                let dtype = self.expanded.nodes[inputs[end]].dtype;
                self.add(work, dtype, shape.with(axis, team.chunks()), &inputs[..=end])
            };
            inputs = (0..inputs.len()).map(pass).collect();
            if team.chunks() == 1 {
                return inputs[inputs.len() - 1];
            }
            of_partials = true;
        }
    }

    fn scan(&mut self, input: NodeId, axis: usize, of_partials: bool) -> NodeId {
        let Node { dtype, shape, .. } = self.expanded.nodes[input];
        if shape[axis] == 1 {
            return input;
        }
        let team = Team::new(&self.expanded.nodes[input], axis, of_partials, false, self.device);
        let mut inputs = vec![input];
        if team.chunks() > 1 {
            let (work, partial) =
                (Work::Reduce { fold: Fold::Sum, axis, team }, shape.with(axis, team.chunks()));
            let totals = self.add(work, dtype, partial, &[input]);
            let running = self.scan(totals, axis, true);
            inputs.push(self.view(Op::Pad { axis, before: 1, edge: Edge::Zero }, running, partial));
        }
        self.add(Work::Scan { axis, team: Team { scans: true, ..team } }, dtype, shape, &inputs)
    }

    fn sum_by(&mut self, rows: NodeId, labels: NodeId, shape: Shape) -> NodeId {
        let (dtype, len) = (self.expanded.nodes[rows].dtype, self.expanded.nodes[rows].shape[0]);
        let copies = if dtype.bytes() == 8 && !self.device.has_64_bit_atomics {
            self.one_hot(rows, labels, shape)
        } else {
            // Several copies of a small result keep the atomics apart, and the sums short.
            let room = self.device.binding_bytes.min(1 << 20) as usize / dtype.bytes();
            let count = (room / shape.count()).min(len.next_multiple_of(2));
            let count = if count >= 2 { count.min(1024) } else { 1 };
            self.add(Work::Scatter, dtype, Shape::of(&[count, shape[0], shape[1]]), &[rows, labels])
        };
        let sums = match self.expanded.nodes[copies].shape[0] {
            1 => copies,
            _ => self.passes(Fold::Sum, 0, vec![copies], true),
        };
        self.reshape(sums, shape)
    }

    /// For each row, a result that has zeros but for that row in its group. It is never stored.
    fn one_hot(&mut self, rows: NodeId, labels: NodeId, shape: Shape) -> NodeId {
        let (dtype, len) = (self.expanded.nodes[rows].dtype, self.expanded.nodes[rows].shape[0]);
        let all = Shape::of(&[len, shape[0], shape[1]]);
        let groups = self.plain(Op::Iota, DType::U32, Shape::of(&shape[..1]), &[]);
        let spread =
            [(groups, [1, shape[0], 1]), (labels, [len, 1, 1]), (rows, [len, 1, shape[1]])];
        let [groups, labels, rows] = spread.map(|(node, lengths)| {
            let node = self.reshape(node, Shape::of(&lengths));
            self.broadcast(node, all)
        });
        let is_member = self.plain(Op::Binary(Binary::Equal), DType::Bool, all, &[groups, labels]);
        self.plain(Op::Select, dtype, all, &[is_member, rows])
    }
}
