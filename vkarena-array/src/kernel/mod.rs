//! Lowers a group of nodes to straight-line code for one invocation.
//!
//! It works with the true lengths, so it knows the range of every index. Those lengths reach the
//! code only as arguments, so other lengths mostly give the same code.

mod arithmetic;
mod body;
mod index;
mod layout;
mod lower;
mod pieces;
mod windows;

pub use body::{Exchange, Id, Inst, Reg};
pub use index::{Form, Terms};
pub use pieces::pieces;

use std::ops::Range;

use crate::graph::{Op, Source};
use crate::plan::{Device, Group, Node, NodeId, Work};
use crate::types::{DType, Shape};

/// Some memory that a call reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    Input(u32),
    Target(u32),
    Table(u32),
    /// The hidden temporary of a stored node.
    Stored(NodeId),
    /// The hidden temporary that holds a target's new value while the old one is still needed.
    Staged(u32),
}

impl Memory {
    /// Where an array or a stored node is.
    pub fn of(nodes: &[Node], id: NodeId) -> Self {
        match nodes[id].work {
            Work::Plain(Op::Array(Source::Input(input))) => Self::Input(input),
            Work::Plain(Op::Array(Source::Target(target))) => Self::Target(target),
            Work::Plain(Op::Array(Source::Table(table))) => Self::Table(table),
            _ => Self::Stored(id),
        }
    }
}

/// Where one output of a group goes: into the box at `origin` of an array.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    pub memory: Memory,
    pub shape: Shape,
    pub origin: Shape,
}

/// All that a group's kernels are made from.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub nodes: &'a [Node],
    pub group: &'a Group,
    /// One for each of the group's outputs.
    pub destinations: &'a [Destination],
    pub device: &'a Device,
}

/// The code and the bindings of one dispatch.
#[derive(Debug)]
pub struct Kernel {
    /// Each instruction comes after those that it uses. One that nothing needs is `None`.
    pub code: Vec<Option<(Inst, Reg)>>,
    /// They follow all of the code, and so all loads.
    pub stores: Vec<Store>,
    pub windows: Vec<Window>,
    /// The window of each load, by its place in the code.
    pub window_of: rustc_hash::FxHashMap<Id, usize>,
    pub groups: [usize; 2],
}

/// A scalar in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub memory: Memory,
    /// The type of its scalars, and how many it holds.
    pub dtype: DType,
    pub len: usize,
    pub index: Form,
}

#[derive(Debug)]
pub struct Store {
    pub address: Address,
    pub value: Id,
    /// It happens only where this is true.
    pub guard: Id,
    /// Whether it is an atomic addition.
    pub adds: bool,
}

/// The part of some memory that one binding takes.
#[derive(Clone, Debug)]
pub struct Window {
    pub memory: Memory,
    pub dtype: DType,
    pub scalars: Range<usize>,
    pub writes: bool,
}

impl Kernel {
    /// Whether an invocation may load from `memory` what another stores there, or what another
    /// piece of the same group does.
    pub fn races_on(&self, memory: Memory) -> bool {
        self.code.iter().flatten().any(|(inst, _)| match inst {
            Inst::Load(address) if address.memory == memory => {
                !self.stores.iter().any(|store| store.address == *address)
            }
            _ => false,
        })
    }
}

/// The bytes of a hidden temporary. It ends on a whole vector.
pub fn temporary_bytes(dtype: DType, shape: &Shape) -> usize {
    shape.count().saturating_mul(dtype.bytes()).saturating_add(15) & !15
}
