//! Puts nodes into groups, each of which becomes a kernel.
//!
//! It visits users before their inputs. By the time it reaches a node, it knows each kernel that
//! wants the node and at how many places. It then either computes the node inside those kernels,
//! or stores it in a temporary and starts a group for it.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Device, Node, NodeId, Team, Work};
use crate::graph::{Binary, Op, Unary};
use crate::types::{DType, Shape};

/// The most that one element of a kernel may cost, in units of about one instruction.
const BUDGET: usize = 512;
/// The same for a kernel with teams, where an invocation holds many elements.
const TEAM_BUDGET: usize = 160;
/// Work up to this cost is quicker to repeat in several kernels than to store and load.
const CHEAP: usize = 64;
const MOST_REPEATS: usize = 8;
/// Stencils of stencils multiply the places at which a node is wanted.
const MOST_PLACES: usize = 16;
/// With more elements, repeating a [`Work::Total`] in each group costs more than a dispatch.
const MOST_FOR_TOTALS: usize = 1 << 21;

/// The nodes of one kernel.
#[derive(Debug)]
pub struct Group {
    /// The shape of its first output. All have as many elements.
    pub shape: Shape,
    pub outputs: Vec<Output>,
    /// Its reductions and scans, inputs first. They all have one [`Team`].
    pub teams: Vec<NodeId>,
    /// One of the totals that it computes.
    pub total: Option<NodeId>,
    /// The arrays and the stored nodes that it loads.
    pub reads: FxHashSet<NodeId>,
    /// Whether a shipped kernel computes its one output, from what it reads.
    pub is_routine: bool,
    pub cost: usize,
    /// Whether it has more than elementwise work on whole arrays.
    pub has_views: bool,
    /// Its outputs, and the nodes that it wants and that may yet be loaded.
    buffers: usize,
    /// Greater than that of each group that reads its outputs.
    level: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub node: NodeId,
    /// The target that takes it. Without one it goes to the node's temporary.
    pub target: Option<u32>,
}

/// Stands for the index at which a kernel wants a node: a hash of the views on the way to it.
type Place = u64;

/// The node's elements are wanted in row-major order, each for a stretch of the kernel's own.
const IN_ORDER: Place = 0;

/// The groups in an order in which they can run. Those that write targets come last.
/// `is_whole` says whether all of a target is written.
pub fn fuse(
    nodes: &[Node],
    roots: &[Output],
    is_whole: impl Fn(u32) -> bool,
    device: &Device,
) -> Vec<Group> {
    let (uses, is_pinned) = uses(nodes, roots);
    let mut fuser = Fuser {
        nodes,
        device,
        tree_costs: tree_costs(nodes, &is_pinned),
        is_pinned,
        groups: Vec::new(),
        wanted: vec![Vec::new(); nodes.len()],
        open: FxHashSet::default(),
        homes: FxHashMap::default(),
        siblings: FxHashMap::default(),
    };
    for &root in roots {
        let routine = sole_routine(nodes, &uses, root.node);
        match routine.filter(|_| root.target.is_some_and(&is_whole)) {
            Some(node) => fuser.add_routine(Output { node, ..root }),
            None => fuser.add_root(root),
        }
    }
    let root_groups = fuser.groups.len();
    (0..nodes.len()).rev().for_each(|node| fuser.visit(node));
    fuser.in_order(root_groups)
}

/// How often each node is used, and whether a routine reads it.
fn uses(nodes: &[Node], roots: &[Output]) -> (Vec<usize>, Vec<bool>) {
    let (mut uses, mut is_pinned) = (vec![0; nodes.len()], vec![false; nodes.len()]);
    roots.iter().for_each(|root| uses[root.node] += 1);
    for (id, node) in nodes.iter().enumerate().rev() {
        if uses[id] > 0 {
            for &input in &node.inputs {
                uses[input] += 1;
                is_pinned[input] |= matches!(node.work, Work::Routine(_));
            }
        }
    }
    (uses, is_pinned)
}

/// The routine whose result is this node in some shape, if nothing else uses that.
fn sole_routine(nodes: &[Node], uses: &[usize], id: NodeId) -> Option<NodeId> {
    match nodes[id].work {
        _ if uses[id] > 1 => None,
        Work::Plain(Op::Reshape) => sole_routine(nodes, uses, nodes[id].inputs[0]),
        Work::Routine(_) => Some(id),
        _ => None,
    }
}

fn cost(node: &Node) -> usize {
    let width = node.dtype.bytes().div_ceil(4);
    match node.work {
        Work::Plain(Op::Reshape | Op::Broadcast | Op::Number(_)) => 0,
        Work::Plain(Op::Unary(Unary::Call("sqrt")) | Op::Binary(Binary::Div)) => 4 * width * width,
        Work::Plain(Op::Unary(Unary::Call(_)) | Op::Binary(Binary::Call(_) | Binary::Rem)) => {
            12 * width
        }
        Work::Plain(Op::Pad { .. } | Op::Concatenate { .. } | Op::Reduce { .. }) => 2,
        // The result is rounded by hand.
        Work::Plain(op) if op.is_elementwise() && node.dtype == DType::F16 => 4,
        Work::Plain(_) => 1,
        Work::Reduce { .. } | Work::Scan { .. } | Work::Total(_) => 4,
        Work::Scatter | Work::Routine(_) => 4,
    }
}

/// What each node costs with all that is under it, counting shared parts each time.
fn tree_costs(nodes: &[Node], is_pinned: &[bool]) -> Vec<usize> {
    let mut costs: Vec<usize> = Vec::with_capacity(nodes.len());
    for (node, &is_pinned) in nodes.iter().zip(is_pinned) {
        let times = match node.work {
            Work::Plain(Op::Reduce { axis, .. }) => nodes[node.inputs[0]].shape[axis],
            Work::Plain(_) => 1,
            _ => 0,
        };
        let inputs: usize = node.inputs.iter().map(|&input| costs[input]).sum();
        costs.push(if is_pinned { 1 } else { (cost(node) + times * inputs).min(2 * BUDGET) });
    }
    costs
}

struct Fuser<'a> {
    nodes: &'a [Node],
    device: &'a Device,
    tree_costs: Vec<usize>,
    /// Whether a routine reads each node, which must then be in memory.
    is_pinned: Vec<bool>,
    groups: Vec<Group>,
    /// For each node, the groups that want it and where.
    wanted: Vec<Vec<(usize, Place)>>,
    /// The pairs of a group and a node that count towards `Group::buffers`.
    open: FxHashSet<(usize, NodeId)>,
    /// The group that stores each stored node.
    homes: FxHashMap<NodeId, usize>,
    /// The latest group that reduces a shape with a team, by its level.
    siblings: FxHashMap<(Shape, Team, usize), usize>,
}

impl Fuser<'_> {
    fn new_group(&mut self, shape: Shape, level: usize) -> usize {
        let (outputs, teams, reads) = Default::default();
        let group = Group {
            shape,
            outputs,
            teams,
            total: None,
            reads,
            is_routine: false,
            cost: 0,
            has_views: false,
            buffers: 0,
            level,
        };
        self.groups.push(group);
        self.groups.len() - 1
    }

    fn add_root(&mut self, root: Output) {
        let shape = self.nodes[root.node].shape;
        let fits = |group: &Group| {
            !group.is_routine && group.shape == shape && group.buffers + 2 <= self.device.buffers
        };
        let group = self.groups.iter().position(fits).filter(|_| self.device.fuses);
        let group = group.unwrap_or_else(|| self.new_group(shape, 0));
        self.groups[group].outputs.push(root);
        self.groups[group].buffers += 1;
        self.want(group, root.node, IN_ORDER);
    }

    /// A routine that writes straight to a target.
    fn add_routine(&mut self, root: Output) {
        let group = self.new_group(self.nodes[root.node].shape, 0);
        self.groups[group].outputs.push(root);
        self.compute(group, root.node, IN_ORDER);
    }

    fn want(&mut self, group: usize, node: NodeId, place: Place) {
        self.wanted[node].push((group, place));
        if self.needs_buffer(node) && self.open.insert((group, node)) {
            self.groups[group].buffers += 1;
        }
    }

    /// False for numbers, broadcast or not.
    fn needs_buffer(&self, node: NodeId) -> bool {
        self.tree_costs[node] > 0
    }

    fn visit(&mut self, id: NodeId) {
        let mut wanted = std::mem::take(&mut self.wanted[id]);
        wanted.sort_unstable();
        wanted.dedup();
        let users: Vec<_> = wanted.chunk_by(|a, b| a.0 == b.0).collect();
        if self.is_inlined(id, &users) {
            for user in users {
                let group = user[0].0;
                self.groups[group].buffers -= usize::from(self.open.remove(&(group, id)));
                user.iter().for_each(|&(group, place)| self.compute(group, id, place));
            }
            return;
        }
        for user in &users {
            let group = &mut self.groups[user[0].0];
            group.reads.insert(id);
            group.cost += user.len();
        }
        if !matches!(self.nodes[id].work, Work::Plain(Op::Array(_))) {
            let level = users.iter().map(|user| self.groups[user[0].0].level + 1).max();
            level.into_iter().for_each(|level| self.store(id, level));
        }
    }

    /// `users` has, for each group that wants the node, the places where it does.
    fn is_inlined(&self, id: NodeId, users: &[&[(usize, Place)]]) -> bool {
        let (node, tree_cost) = (&self.nodes[id], self.tree_costs[id]);
        match node.work {
            _ if self.is_pinned[id] => false,
            Work::Plain(Op::Array(_)) | Work::Scatter | Work::Routine(_) => false,
            // Storing these would gain nothing, and might take far more memory than their inputs.
            Work::Plain(Op::Number(_) | Op::Iota | Op::Reshape | Op::Broadcast) => true,
            _ if !self.device.fuses => false,
            Work::Plain(_) if tree_cost <= 5 && node.inputs.len() == 1 && users.len() <= 1 => {
                users.iter().all(|user| user.len() <= BUDGET)
            }
            Work::Plain(_) => {
                let repeats =
                    users.len() <= 1 || (tree_cost <= CHEAP && users.len() <= MOST_REPEATS);
                repeats
                    && users.iter().all(|user| {
                        let places = user.len();
                        (places <= MOST_PLACES || places * tree_cost <= BUDGET)
                            && self.has_room(user[0].0, id, places, 1)
                    })
            }
            Work::Total(_) => {
                let fits = |user: &&[(usize, Place)]| {
                    self.groups[user[0].0].shape.count() <= MOST_FOR_TOTALS
                        && self.has_room(user[0].0, id, user.len(), 1)
                };
                users.len() <= MOST_REPEATS && users.iter().all(fits)
            }
            Work::Reduce { team, .. } | Work::Scan { team, .. } => match users {
                [[(group, IN_ORDER)]] => {
                    self.takes_team(*group, id, team) && self.has_room(*group, id, 1, 1)
                }
                _ => false,
            },
        }
    }

    fn takes_team(&self, group: usize, id: NodeId, team: Team) -> bool {
        let group = &self.groups[group];
        if let Some(&first) = group.teams.first() {
            return self.nodes[first].work.team().is_some_and(|(_, own)| own == team);
        }
        let (count, own) = (group.shape.count(), self.nodes[id].shape.count());
        count == own || (team.holds_rows() && count == own * team.len)
    }

    /// Whether a group can compute a node at that many places. `freed` is 1 if the group then
    /// needs no buffer for the node itself, and −1 if it needs a new one.
    fn has_room(&self, index: usize, id: NodeId, places: usize, freed: isize) -> bool {
        let (group, node) = (&self.groups[index], &self.nodes[id]);
        let has_teams = !group.teams.is_empty() || node.work.team().is_some();
        let budget = if has_teams { TEAM_BUDGET } else { BUDGET };
        let is_new = |&(i, &input): &(usize, &NodeId)| {
            self.needs_buffer(input)
                && !self.open.contains(&(index, input))
                && !node.inputs[..i].contains(&input)
        };
        let buffers = group.buffers + node.inputs.iter().enumerate().filter(is_new).count();
        group.cost + places * cost(node) <= budget
            && buffers as isize - freed <= self.device.buffers as isize
    }

    /// Gives a node a temporary, and a group that fills it.
    fn store(&mut self, id: NodeId, level: usize) {
        let node = &self.nodes[id];
        // Reductions of one shape on one level cannot depend on each other, and often load the
        // same values.
        let key = node
            .work
            .team()
            .filter(|_| self.device.fuses)
            .map(|(_, team)| (node.shape, team, level));
        let sibling = key.and_then(|key| self.siblings.get(&key).copied());
        let sibling = sibling.filter(|&group| self.has_room(group, id, 1, -1));
        let group = sibling.unwrap_or_else(|| self.new_group(node.shape, level));
        self.siblings.extend(key.map(|key| (key, group)));
        self.homes.insert(id, group);
        self.groups[group].outputs.push(Output { node: id, target: None });
        self.groups[group].buffers += 1;
        self.compute(group, id, IN_ORDER);
    }

    /// Adds a node at one place to a group, which then wants its inputs.
    fn compute(&mut self, index: usize, id: NodeId, place: Place) {
        let (nodes, group) = (self.nodes, &mut self.groups[index]);
        let node = &nodes[id];
        group.cost += cost(node);
        group.is_routine |= matches!(node.work, Work::Routine(_));
        if node.work.team().is_some() {
            group.teams.insert(0, id);
        } else if let Work::Total(_) = node.work {
            group.total = Some(id);
        }
        for (i, &input) in node.inputs.iter().enumerate() {
            let from = &nodes[input].shape;
            let elsewhere =
                |k: usize| FxBuildHasher.hash_one((place, node.work, node.shape, i, k)) | 1;
            let place = match node.work {
                Work::Plain(op) if op.is_elementwise() || op == Op::Reshape => place,
                Work::Plain(Op::Broadcast) if !self.needs_buffer(input) => place,
                Work::Reduce { team, .. } if team.holds_rows() => place,
                work => {
                    self.groups[index].has_views = true;
                    match work {
                        Work::Plain(Op::Broadcast) if keeps_order(from, &node.shape) => place,
                        Work::Plain(Op::Reduce { axis, .. }) => {
                            (1..from[axis]).for_each(|k| self.want(index, input, elsewhere(k)));
                            elsewhere(0)
                        }
                        // Which element a gather takes depends on its indices too.
                        Work::Plain(Op::Take { .. } | Op::TakeAlong { .. }) => elsewhere(id),
                        _ => elsewhere(0),
                    }
                }
            };
            self.want(index, input, place);
        }
    }

    /// Depth first, so that a temporary is made shortly before it is used.
    fn in_order(self, root_groups: usize) -> Vec<Group> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.groups.len()]);
        let mut pending: Vec<_> = (0..root_groups).rev().map(|group| (group, false)).collect();
        while let Some((group, is_ready)) = pending.pop() {
            if is_ready {
                order.extend(Some(group).filter(|&group| group >= root_groups));
            } else if !std::mem::replace(&mut seen[group], true) {
                pending.push((group, true));
                let mut stored: Vec<_> = self.groups[group].reads.iter().collect();
                // The earliest in the graph is on top, so they run as the user wrote them.
                stored.sort_unstable_by(|a, b| b.cmp(a));
                pending
                    .extend(stored.iter().filter_map(|node| Some((*self.homes.get(node)?, false))));
            }
        }
        let mut groups: Vec<_> = self.groups.into_iter().map(Some).collect();
        order.into_iter().chain(0..root_groups).filter_map(|group| groups[group].take()).collect()
    }
}

/// Whether a broadcast only repeats each element in place, as one along the last axes does.
fn keeps_order(from: &Shape, to: &Shape) -> bool {
    let padded = std::iter::repeat_n(&1, to.len() - from.len()).chain(from.iter());
    padded.zip(to.iter()).skip_while(|(from, to)| from == to).all(|(&from, _)| from == 1)
}
