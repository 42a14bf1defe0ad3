//! Turns a graph into a list of steps, which decide its plan, and the arguments of one run.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkarena::View;

use super::{Leaf, Node, Op, Source};
use crate::types::{DType, Mistake, Number, Shape, mistake};

/// A node whose inputs are earlier steps.
#[derive(Debug)]
pub struct Step {
    pub op: Op,
    pub dtype: DType,
    pub shape: Shape,
    pub inputs: SmallVec<[u32; 4]>,
}

/// It borrows the graph, and so whatever the graph's expressions borrow.
pub struct Flat<'a> {
    steps: u32,
    pub numbers: SmallVec<[Number; 8]>,
    pub inputs: SmallVec<[View<'a, u8>; 8]>,
    /// The update whose targets may be read. `None` allows any, for a graph that will not run.
    update: Option<u64>,
    /// The step of each node that has several owners, and the input of each slice, by address.
    shared: Addresses,
    slices: Addresses,
}

/// A map that searches a short list, and so allocates nothing for a small graph.
#[derive(Default)]
struct Addresses {
    few: SmallVec<[(usize, u32); 16]>,
    many: FxHashMap<usize, u32>,
}

impl Addresses {
    fn get(&self, address: usize) -> Option<u32> {
        let found = self.few.iter().find(|(known, _)| *known == address);
        found.map(|(_, value)| value).or_else(|| self.many.get(&address)).copied()
    }

    fn insert(&mut self, address: usize, value: u32) {
        if self.few.len() < self.few.inline_size() {
            self.few.push((address, value));
        } else {
            self.many.insert(address, value);
        }
    }
}

impl<'a> Flat<'a> {
    pub fn new(update: Option<u64>) -> Self {
        Self {
            steps: 0,
            numbers: SmallVec::new(),
            inputs: SmallVec::new(),
            update,
            shared: Addresses::default(),
            slices: Addresses::default(),
        }
    }

    /// Gives `visit` the parts of each step of `root` that is new, and returns the number of its own.
    pub fn add(
        &mut self,
        root: &'a Node,
        mut visit: impl FnMut(Op, DType, &Shape, &[u32]),
    ) -> Result<u32, Mistake> {
        // Each node comes twice: to queue its inputs, and when their steps are on `done`.
        let mut pending = SmallVec::<[(&Node, bool); 32]>::from_slice(&[(root, false)]);
        let mut done = SmallVec::<[u32; 32]>::new();
        while let Some((node, has_inputs)) = pending.pop() {
            let (data, address) = (&**node.0, Arc::as_ptr(&node.0).addr());
            let is_shared = Arc::strong_count(&node.0) > 1;
            if !has_inputs
                && is_shared
                && let Some(step) = self.shared.get(address)
            {
                done.push(step);
            } else if !has_inputs && !data.inputs.is_empty() {
                pending.push((node, true));
                data.inputs.iter().rev().for_each(|input| pending.push((input, false)));
            } else {
                let (op, step) = (self.op_of(node)?, self.steps);
                let first = done.len() - data.inputs.len();
                visit(op, data.dtype, &data.shape, &done[first..]);
                self.steps += 1;
                done.truncate(first);
                done.push(step);
                if is_shared {
                    self.shared.insert(address, step);
                }
            }
        }
        Ok(done[0])
    }

    /// Moves what a leaf holds to the arguments, and leaves its place there in the operation.
    fn op_of(&mut self, node: &'a Node) -> Result<Op, Mistake> {
        Ok(match node.0.leaf {
            Leaf::Number(number) => {
                self.numbers.push(number);
                Op::Number(self.numbers.len() as u32 - 1)
            }
            Leaf::Slice { bytes, address } => {
                let input = self.slices.get(address).unwrap_or_else(|| {
                    let input = self.inputs.len() as u32;
                    self.slices.insert(address, input);
                    self.inputs.push(bytes);
                    input
                });
                Op::Array(Source::Input(input))
            }
            Leaf::Target { update } if self.update.is_some_and(|own| own != update) => mistake!(
                "the expression reads a target of another `update`, and only what that update's \
                 closure returns may do so: return it as the value of a further target"
            ),
            Leaf::Target { .. } | Leaf::None => node.0.op,
        })
    }
}
