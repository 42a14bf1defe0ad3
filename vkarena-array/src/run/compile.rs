//! Makes the plan for a request: it gives each group its memory, and its kernels.

use std::panic::Location;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use vkarena::{Error, Result};

use super::actions::{Action, Binding, Launch, Place, Plan};
use super::cache;
use crate::graph::{Fold, Op, Source, Step};
use crate::kernel::{Destination, Kernel, Memory, Task, pieces, temporary_bytes};
use crate::plan::{
    Device, Expanded, Group, Node, NodeId, Output, Routine, Slots, Work, expand, fuse,
};
use crate::spirv::emit;
use crate::types::Shape;

/// All that a plan depends on.
pub struct Request {
    pub steps: Vec<Step>,
    /// One for each target.
    pub roots: Vec<Root>,
    pub device: Device,
    /// The user's line, which names the kernels.
    pub site: &'static Location<'static>,
}

/// A step that goes into the box at `origin` of a target.
pub struct Root {
    pub step: u32,
    pub target: Shape,
    pub origin: Shape,
}

pub fn compile(request: &Request) -> Result<Plan> {
    let Expanded { nodes, places, routines, tables } = expand(&request.steps, &request.device);
    let changes = |(target, root): (u32, &Root)| {
        let node = places[root.step as usize]?;
        let is_same = nodes[node].work == Work::Plain(Op::Array(Source::Target(target)));
        (!is_same).then_some(Output { node, target: Some(target) })
    };
    let roots: Vec<_> = (0..).zip(&request.roots).filter_map(changes).collect();
    let is_whole = |target: u32| {
        let root = &request.roots[target as usize];
        request.steps[root.step as usize].shape == root.target
    };
    let mut groups = fuse(&nodes, &roots, is_whole, &request.device);
    let first_root = groups.partition_point(|group| group.outputs[0].target.is_none());
    put_readers_first(&nodes, &mut groups[first_root..]);

    let mut readers = FxHashMap::<Memory, usize>::default();
    for memory in groups.iter().flat_map(|group| reads(&nodes, group)) {
        *readers.entry(memory).or_default() += 1;
    }
    let (plan, slots, homes, copies) = Default::default();
    let mut compiler =
        Compiler { request, nodes: &nodes, routines, plan, slots, homes, readers, copies };
    groups.iter().try_for_each(|group| compiler.group(group))?;

    let Compiler { mut plan, slots, copies, .. } = compiler;
    plan.actions.extend(copies);
    plan.slots = slots.sizes;
    plan.tables = tables;
    plan.first_write = plan.actions.iter().position(Action::writes_a_target).unwrap_or(0);
    Ok(plan)
}

/// The memory that a group reads.
fn reads(nodes: &[Node], group: &Group) -> FxHashSet<Memory> {
    group.reads.iter().map(|&node| Memory::of(nodes, node)).collect()
}

/// Orders the groups that write targets so that, where possible, none writes what a later reads.
fn put_readers_first(nodes: &[Node], groups: &mut [Group]) {
    for first in 0..groups.len() {
        let rest = &groups[first..];
        let is_free = |&i: &usize| {
            let written = || rest[i].outputs.iter().filter_map(|it| it.target).map(Memory::Target);
            let conflicts = |other| written().any(|target| reads(nodes, other).contains(&target));
            !rest[..i].iter().chain(&rest[i + 1..]).any(conflicts)
        };
        let chosen = (0..rest.len()).find(is_free).unwrap_or(0);
        groups.swap(first, first + chosen);
    }
}

struct Compiler<'a> {
    request: &'a Request,
    nodes: &'a [Node],
    routines: Vec<Arc<dyn Routine>>,
    plan: Plan,
    slots: Slots,
    /// The slot of each hidden temporary.
    homes: FxHashMap<Memory, usize>,
    /// How many of the groups to come read each target or temporary.
    readers: FxHashMap<Memory, usize>,
    /// They come last, when no old value is needed any more.
    copies: Vec<Action>,
}

impl Compiler<'_> {
    fn group(&mut self, group: &Group) -> Result<()> {
        let read = reads(self.nodes, group);
        read.iter().for_each(|&memory| *self.readers.entry(memory).or_default() -= 1);
        let mut destinations: Vec<_> =
            group.outputs.iter().map(|it| self.destination(it)).collect();
        let kernels = loop {
            let kernels =
                if group.is_routine { Vec::new() } else { self.kernels(group, &destinations)? };
            // A target is written in place only if each old value is read by the invocation that
            // replaces it. Moving one target can change the pieces, so look again.
            let races = |to: &Destination| match group.is_routine {
                true => read.contains(&to.memory),
                false => kernels.iter().any(|kernel| kernel.races_on(to.memory)),
            };
            let Some(i) = destinations.iter().position(races) else { break kernels };
            let target = group.outputs[i].target.expect("only targets are read and written");
            destinations[i].memory = Memory::Staged(target);
        };

        for (output, to) in group.outputs.iter().zip(&destinations) {
            if matches!(to.memory, Memory::Target(_)) {
                continue;
            }
            let bytes = temporary_bytes(self.nodes[output.node].dtype, &to.shape);
            let slot = self.slots.take(bytes);
            self.homes.insert(to.memory, slot);
            match to.memory {
                Memory::Staged(target) => {
                    self.copies.push(Action::Copy { slot, target: target as usize })
                }
                _ if self.nodes[output.node].work == Work::Scatter => {
                    self.plan.actions.push(Action::Zero { slot, bytes })
                }
                _ => {}
            }
        }
        for kernel in &kernels {
            let launch = self.launch(group, kernel)?;
            self.plan.actions.push(Action::Launch(launch));
        }
        if group.is_routine {
            self.routine(group.outputs[0].node, destinations[0].memory);
        }
        let mut dead: Vec<_> = read
            .iter()
            .filter(|it| self.readers[it] == 0)
            .filter_map(|it| self.homes.get(it))
            .collect();
        dead.sort_unstable();
        dead.into_iter().for_each(|&slot| self.slots.give_back(slot));
        Ok(())
    }

    fn destination(&self, output: &Output) -> Destination {
        let Some(target) = output.target else {
            let shape = self.nodes[output.node].shape;
            return Destination {
                memory: Memory::Stored(output.node),
                shape,
                origin: shape.origin(),
            };
        };
        let Root { target: shape, origin, .. } = self.request.roots[target as usize];
        let is_read_later = self.readers.get(&Memory::Target(target)).is_some_and(|&left| left > 0);
        let memory = if is_read_later { Memory::Staged(target) } else { Memory::Target(target) };
        Destination { memory, shape, origin }
    }

    fn kernels(&self, group: &Group, destinations: &[Destination]) -> Result<Vec<Kernel>> {
        let Request { device, site, .. } = self.request;
        pieces(Task { nodes: self.nodes, group, destinations, device }).ok_or_else(|| {
            Error::too_large(format!(
                "the expression at {}:{} has a part of the shape {:?} that cannot be cut into pieces \
                 which each use at most {} bytes of an array and count to 2^31: run it on slices",
                site.file(),
                site.line(),
                group.shape,
                device.binding_bytes
            ))
        })
    }

    fn place(&self, memory: Memory) -> Place {
        match memory {
            Memory::Input(input) => Place::Input(input as usize),
            Memory::Target(target) => Place::Target(target as usize),
            Memory::Table(table) => Place::Table(table as usize),
            hidden => Place::Slot(self.homes[&hidden]),
        }
    }

    fn routine(&mut self, id: NodeId, output: Memory) {
        let Work::Routine(index) = self.nodes[id].work else { unreachable!("it heads the group") };
        let binding = |id: NodeId, memory, writes| {
            let bytes =
                0..self.nodes[id].shape.count().saturating_mul(self.nodes[id].dtype.bytes());
            Binding { place: self.place(memory), bytes, writes }
        };
        let inputs =
            self.nodes[id].inputs.iter().map(|&it| binding(it, Memory::of(self.nodes, it), false));
        let bindings = inputs.chain([binding(id, output, true)]).collect();
        self.plan.actions.push(Action::Routine { routine: self.routines[index].clone(), bindings });
    }

    fn launch(&mut self, group: &Group, kernel: &Kernel) -> Result<Launch> {
        let (code, arguments) = emit(kernel, &self.request.device);
        self.plan.code_bytes += size_of_val(&*code);
        let site = self.request.site;
        let name = format!("{} at {}:{}", kind(self.nodes, group), site.file(), site.line());
        let binding = |window: &crate::kernel::Window| {
            let place = self.place(window.memory);
            let [start, end] =
                [window.scalars.start, window.scalars.end].map(|it| it * window.dtype.bytes());
            Binding { place, bytes: start..end, writes: window.writes }
        };
        let bindings = kernel.windows.iter().map(binding).collect();
        let program = cache::program(name, code)?;
        Ok(Launch { program, groups: kernel.groups, bindings, arguments, shape: group.shape })
    }
}

/// A word for what a group does, for the name of its kernel.
fn kind(nodes: &[Node], group: &Group) -> &'static str {
    let first = group.outputs[0];
    let own = Some(first.node).filter(|_| first.target.is_none());
    let total = group.total.filter(|_| group.shape.count() == 1);
    let Some(node) = group.teams.last().copied().or(total).or(own).map(|node| &nodes[node]) else {
        return "map";
    };
    match node.work {
        Work::Reduce { fold, .. } | Work::Total(fold) => match (fold, node.inputs.len()) {
            (Fold::Sum, _) => "sum",
            (Fold::Product, _) => "product",
            (Fold::Min, 1) => "min",
            (Fold::Max, 1) => "max",
            (Fold::Min, _) => "argmin",
            (Fold::Max, _) => "argmax",
        },
        Work::Scan { .. } => "cumsum",
        Work::Scatter => "sum_by",
        Work::Plain(_) | Work::Routine(_) => "map",
    }
}
