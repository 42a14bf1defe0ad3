//! Computes a node at an index. Views turn into index arithmetic, and arrays into loads.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::Op as Core;

use super::arithmetic::Value;
use super::body::{Body, Exchange, Id, Inst, Reg};
use super::index::{Confined, Form, Index};
use super::{Address, Memory, Store, Task, temporary_bytes};
use crate::graph::{Fold, Op};
use crate::plan::{NodeId, Work};
use crate::types::{DType, Shape};

type Key = (NodeId, Rc<Index>);

pub struct Lowering<'a> {
    pub task: Task<'a>,
    pub body: Body,
    pub stores: Vec<Store>,
    /// The results of the group's reductions and scans, for each element that an invocation
    /// stores, or one for all of them.
    pub team_values: FxHashMap<NodeId, Vec<Value>>,
    /// Which of those elements is being computed.
    pub element: usize,
    done: FxHashMap<Key, Value>,
    /// What is being computed, with inputs on top. It stands in for the call stack.
    pending: Vec<Key>,
}

impl<'a> Lowering<'a> {
    pub fn new(task: Task<'a>) -> Self {
        let (body, stores, team_values, done, pending) = Default::default();
        Self { task, body, stores, team_values, element: 0, done, pending }
    }

    pub fn value(&mut self, node: NodeId, index: Index) -> Value {
        let key = (node, Rc::new(index));
        self.pending.push(key.clone());
        while let Some(top) = self.pending.last().cloned() {
            if self.done.contains_key(&top) {
                self.pending.pop();
            } else if let Some(value) = self.attempt(top.0, &top.1) {
                self.done.insert(top, value);
            }
        }
        self.done[&key].clone()
    }

    /// An input's value. If that is not there yet, it is computed before the next attempt.
    fn input(&mut self, node: NodeId, index: impl Into<Rc<Index>>) -> Option<Value> {
        let key = (node, index.into());
        let value = self.done.get(&key).cloned();
        if value.is_none() {
            self.pending.push(key);
        }
        value
    }

    /// As `input`, for several, so that one further attempt is enough.
    fn inputs(&mut self, wanted: impl Iterator<Item = Key>) -> Option<Vec<Value>> {
        let start = self.pending.len();
        let values: Vec<_> = wanted.map(|(node, index)| self.input(node, index)).collect();
        self.pending[start..].reverse();
        values.into_iter().collect()
    }

    fn attempt(&mut self, id: NodeId, index: &Rc<Index>) -> Option<Value> {
        let Task { nodes, group, .. } = self.task;
        let (node, reg) = (&nodes[id], Reg::of(nodes[id].dtype));
        let op = match node.work {
            _ if group.reads.contains(&id) => {
                return Some(self.load(Memory::of(nodes, id), id, index));
            }
            Work::Plain(op) => op,
            Work::Total(fold) => return self.total(id, fold),
            _ => {
                let values = &self.team_values[&id];
                return Some(values[self.element.min(values.len() - 1)].clone());
            }
        };
        match op {
            Op::Number(slot) => {
                let part = |part| self.body.add(reg, Inst::Number { slot, part });
                Some((0..node.dtype.parts()).map(part).collect())
            }
            Op::Iota => Some([self.iota(id, index[0].clone())][..].into()),
            Op::Reduce { fold, axis } => self.short_reduction(id, fold, axis, index),
            _ if op.is_elementwise() => self.elementwise(id, op, index),
            _ => self.view(id, op, index),
        }
    }

    fn elementwise(&mut self, id: NodeId, op: Op, index: &Rc<Index>) -> Option<Value> {
        let node = &self.task.nodes[id];
        let values = self.inputs(node.inputs.iter().map(|&input| (input, index.clone())))?;
        let (body, from) = (&mut self.body, self.task.nodes[node.inputs[0]].dtype);
        Some(match (op, &values[..]) {
            (Op::Unary(op), [x]) => body.unary(op, from, x),
            (Op::Binary(op), [a, b]) => body.binary(op, from, a, b),
            (Op::Convert, [x]) => [body.convert(from, node.dtype, x[0])][..].into(),
            (Op::Select, [condition, yes, no]) => body.choose(condition[0], yes, no),
            (Op::Select, [condition, yes]) => body.mask(condition[0], node.dtype, yes, [0; 2]),
            _ => unreachable!("{op:?} with {} inputs is not elementwise", values.len()),
        })
    }

    fn view(&mut self, id: NodeId, op: Op, index: &Rc<Index>) -> Option<Value> {
        let (nodes, node) = (self.task.nodes, &self.task.nodes[id]);
        let (input, from) = (node.inputs[0], &nodes[node.inputs[0]].shape);
        let mut inner = index.to_vec();
        match op {
            Op::Reshape => inner = self.body.reshape(index, &node.shape, from),
            Op::Broadcast => {
                inner.drain(..index.len() - from.len());
                let repeated = inner.iter_mut().zip(from.iter()).filter(|(_, len)| **len == 1);
                repeated.for_each(|(form, _)| *form = Form::default());
            }
            Op::Permute(order) => {
                order
                    .iter()
                    .zip(&**index)
                    .for_each(|(&axis, form)| inner[usize::from(axis)] = form.clone());
            }
            Op::Slice { axis, start, step } => {
                inner[axis] = index[axis].clone() * step as i64 + start as i64
            }
            Op::Pad { axis, before, edge } => {
                let wanted = index[axis].clone() + -(before as i64);
                return match self.body.at_edge(wanted, from[axis] as i64, edge, 2 * id) {
                    Some(place) => self.or_zero(input, inner, axis, place),
                    None => Some(self.body.value(node.dtype, [0; 2])),
                };
            }
            Op::Concatenate { axis } => return self.concatenation(id, axis, index),
            Op::Take { axis } | Op::TakeAlong { axis } => {
                let indices = node.inputs[1];
                let own = match op {
                    Op::Take { .. } => inner
                        .splice(axis..axis + nodes[indices].shape.len(), [Form::default()])
                        .collect(),
                    _ => index.to_vec(),
                };
                let wanted = self.input(indices, own)?[0];
                let (index, is_inside) = self.body.bound(wanted, from[axis], 2 * id);
                return self.or_zero(
                    input,
                    inner,
                    axis,
                    Confined { index, is_inside: Some(is_inside) },
                );
            }
            _ => unreachable!("{op:?} is no view"),
        }
        self.input(input, inner)
    }

    /// The node at `place` along an axis, or zero where that is not the place that was wanted.
    fn or_zero(
        &mut self,
        node: NodeId,
        mut index: Index,
        axis: usize,
        place: Confined,
    ) -> Option<Value> {
        index[axis] = place.index;
        let value = self.input(node, index)?;
        Some(match place.is_inside {
            Some(is_inside) => {
                self.body.mask(is_inside, self.task.nodes[node].dtype, &value, [0; 2])
            }
            None => value,
        })
    }

    fn concatenation(&mut self, id: NodeId, axis: usize, index: &Index) -> Option<Value> {
        let nodes = self.task.nodes;
        let (mut start, mut wanted, mut is_first) = (0, Vec::new(), None);
        for (side, &part) in nodes[id].inputs.iter().enumerate() {
            let len = nodes[part].shape[axis] as i64;
            if let Some(place) = self.body.confine(index[axis].clone() + -start, len, 2 * id + side)
            {
                let mut index = index.clone();
                index[axis] = place.index;
                wanted.push((part, Rc::new(index)));
                is_first = is_first.or(place.is_inside);
            }
            start += len;
        }
        Some(match (&self.inputs(wanted.into_iter())?[..], is_first) {
            ([first, second], Some(is_first)) => self.body.choose(is_first, first, second),
            (only, _) => only[0].clone(),
        })
    }

    fn iota(&mut self, id: NodeId, form: Form) -> Id {
        let (body, dtype) = (&mut self.body, self.task.nodes[id].dtype);
        let base = body.base(&form);
        let offset = body.index(form + -base);
        let mut value = body.convert(DType::U32, dtype, offset);
        for word in (0..dtype.bytes() / 4).filter(|_| base > 0) {
            let part = body.argument((base >> (32 * word)) as u32, 2 * id + word);
            let part = body.convert(DType::U32, dtype, part);
            let part = body.core_with(Core::ShiftLeftLogical, part, 32 * word as u64);
            value = body.core(Core::IAdd, &[value, part]);
        }
        value
    }

    fn short_reduction(
        &mut self,
        id: NodeId,
        fold: Fold,
        axis: usize,
        index: &Index,
    ) -> Option<Value> {
        let node = &self.task.nodes[id];
        let (len, dtype) =
            (self.task.nodes[node.inputs[0]].shape[axis], self.task.nodes[node.inputs[0]].dtype);
        let at = |k: usize| {
            let mut index = index.clone();
            index.insert(axis, Form::constant(k as i64));
            Rc::new(index)
        };
        let all = self
            .inputs(node.inputs.iter().flat_map(|&input| (0..len).map(move |k| (input, at(k)))))?;
        let (values, positions) = all.split_at(len);
        let total = self.body.fold(fold, dtype, values);
        if positions.is_empty() {
            return Some(total);
        }
        Some(self.first_position(dtype, &total, values, positions))
    }

    /// The whole group is one team, in which each invocation holds at most one element.
    fn total(&mut self, id: NodeId, fold: Fold) -> Option<Value> {
        let Task { nodes, device, .. } = self.task;
        let (input, dtype) = (nodes[id].inputs[0], nodes[id].dtype);
        let (shape, own) = (&nodes[input].shape, self.body.add(Reg::U32, Inst::Invocation));
        let (flat, is_inside) = self.body.bound(own, shape.count(), 2 * id);
        let index = self.body.delinearize(flat, shape);
        let value = self.input(input, index)?;
        let value = self.body.mask(is_inside, dtype, &value, fold.identity(dtype));
        let strides = [1, device.group as u64].map(|it| self.body.constant(Reg::U32, it));
        self.exchange(fold, dtype, Exchange::Rows, strides, &[value]).pop()
    }

    /// The first of the positions whose value is `extreme`, or else `u32::MAX`. A NaN counts as
    /// equal to it, since the extreme is NaN if any value is.
    pub fn first_position(
        &mut self,
        dtype: DType,
        extreme: &Value,
        values: &[Value],
        positions: &[Value],
    ) -> Value {
        let body = &mut self.body;
        let none = body.value(DType::U32, Fold::Min.identity(DType::U32));
        values.iter().zip(positions).rfold(none, |later, (value, position)| {
            let mut is_hit = body.equal(value[0], extreme[0]);
            if dtype.is_float() {
                let is_nan = body.is_nan(value[0]);
                is_hit = body.core(Core::LogicalOr, &[is_hit, is_nan]);
            }
            body.choose(is_hit, position, &later)
        })
    }

    /// The address of each scalar of an element.
    fn addresses(
        &self,
        memory: Memory,
        dtype: DType,
        shape: &Shape,
        index: &[Form],
    ) -> Vec<Address> {
        let (parts, scalar) = (dtype.parts(), dtype.scalar());
        let len = match memory {
            Memory::Input(_) | Memory::Target(_) | Memory::Table(_) => shape.count() * parts,
            Memory::Stored(_) | Memory::Staged(_) => temporary_bytes(dtype, shape) / scalar.bytes(),
        };
        let first = self.body.linearize(index, shape) * parts as i64;
        let dtype = if scalar == DType::Bool { DType::U32 } else { scalar };
        (0..parts)
            .map(|part| Address { memory, dtype, len, index: first.clone() + part as i64 })
            .collect()
    }

    fn load(&mut self, memory: Memory, id: NodeId, index: &[Form]) -> Value {
        let (dtype, shape) = (self.task.nodes[id].dtype, &self.task.nodes[id].shape);
        let addresses = self.addresses(memory, dtype, shape, index);
        let load = |address: Address| {
            let loaded = self.body.add(Reg::of(address.dtype), Inst::Load(address));
            match dtype {
                DType::Bool => self.body.compare_with(Core::INotEqual, loaded, 0),
                DType::I8 | DType::I16 => self.body.narrow(dtype, loaded),
                _ => loaded,
            }
        };
        addresses.into_iter().map(load).collect()
    }

    /// Stores the element of each output that has this index in `shape`.
    pub fn store_outputs(&mut self, index: &[Form], shape: &Shape, guard: Id) {
        let Task { nodes, group, destinations, .. } = self.task;
        for (output, to) in group.outputs.iter().zip(destinations) {
            let node = &nodes[output.node];
            let index = self.body.reshape(index, shape, &node.shape);
            let mut value = self.value(output.node, index.clone());
            if node.dtype == DType::Bool {
                value[0] = self.body.convert(DType::Bool, DType::U32, value[0]);
            }
            let index: Index = index
                .into_iter()
                .zip(to.origin.iter())
                .map(|(form, &start)| form + start as i64)
                .collect();
            for (address, value) in
                self.addresses(to.memory, node.dtype, &to.shape, &index).into_iter().zip(value)
            {
                self.stores.push(Store { address, value, guard, adds: false });
            }
        }
    }

    /// Adds the element at `[row, column]` to its group, in one of the copies of the result.
    pub fn scatter(&mut self, index: &[Form], guard: Id) {
        let (id, to) = (self.task.group.outputs[0].node, &self.task.destinations[0]);
        let node = &self.task.nodes[id];
        let value = self.value(node.inputs[0], index.to_vec())[0];
        let label = self.value(node.inputs[1], index[..1].to_vec())[0];
        let (group, is_known) = self.body.bound(label, node.shape[1], 2 * id);
        let copy = self.body.divide(index[0].clone(), node.shape[0] as i64).1;
        let guard = self.body.core(Core::LogicalAnd, &[guard, is_known]);
        for address in
            self.addresses(to.memory, node.dtype, &node.shape, &[copy, group, index[1].clone()])
        {
            self.stores.push(Store { address, value, guard, adds: true });
        }
    }
}
