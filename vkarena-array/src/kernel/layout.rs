//! Which elements each invocation works on. Invocations past the end repeat the last one's loads
//! and store nothing, so no kernel leaves its bindings and all reach every barrier.

use spirv::Op;

use super::Task;
use super::arithmetic::Value;
use super::body::{Exchange, Id, Inst, Reg};
use super::index::{Form, Index};
use super::lower::Lowering;
use crate::graph::Fold;
use crate::plan::{NodeId, SHORT_AXIS, Team, Work};
use crate::types::{DType, Shape};

/// The most that all lanes of an invocation may cost together.
const UNROLL_BUDGET: usize = 640;

/// A box of a kernel's domain.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub origin: Shape,
    pub shape: Shape,
}

/// The roles of a layout's arguments. Those of nodes count up from zero.
#[derive(Clone, Copy)]
enum Role {
    Last,
    LastAcross,
    Shift,
    Mask,
    Teams,
    Size,
    Stride,
    LastChunk,
    Runs,
}

impl Role {
    fn id(self) -> usize {
        usize::MAX - self as usize
    }
}

impl Task<'_> {
    fn scatters(&self) -> bool {
        let first = self.group.outputs[0];
        first.target.is_none() && self.nodes[first.node].work == Work::Scatter
    }

    fn team(&self) -> Option<(usize, Team)> {
        self.nodes[*self.group.teams.first()?].work.team()
    }

    /// What the kernel's grid runs over: the elements of its outputs, the chunks of its teams, or
    /// the elements that it scatters.
    pub(super) fn domain(&self) -> Shape {
        match self.team() {
            Some((axis, team)) => self.nodes[self.group.teams[0]].shape.with(axis, team.chunks()),
            None if self.scatters() => {
                self.nodes[self.nodes[self.group.outputs[0].node].inputs[0]].shape
            }
            None => self.group.shape,
        }
    }
}

/// One element that an invocation holds for its team.
struct Item {
    index: Index,
    is_inside: Id,
}

impl Lowering<'_> {
    /// Generates the code for a piece, and returns the number of groups that it takes.
    pub fn lay_out(&mut self, piece: &Piece) -> usize {
        if let Some((axis, team)) = self.task.team() {
            return self.teams(piece, axis, team);
        }
        let Task { nodes, group, .. } = self.task;
        let transposed =
            group.outputs.iter().find_map(|output| nodes[output.node].transposed_axis());
        let is_worth_tiles =
            |&axis: &usize| piece.shape[axis].min(piece.shape.stride(axis)) > SHORT_AXIS;
        match transposed.filter(|_| !self.task.scatters()).filter(is_worth_tiles) {
            Some(axis) => self.tiles(piece, axis),
            None => self.rows(piece),
        }
    }

    fn index_in(&mut self, piece: &Piece, flat: Form) -> Index {
        let index = self.body.delinearize(flat, &piece.shape);
        index
            .into_iter()
            .zip(piece.origin.iter())
            .map(|(form, &start)| form + start as i64)
            .collect()
    }

    fn argument(&mut self, value: usize, role: Role) -> Id {
        self.body.argument(value as u32, role.id())
    }

    fn multiply_add(&mut self, a: Id, b: Id, c: Id) -> Id {
        let product = self.body.core(Op::IMul, &[a, b]);
        self.body.core(Op::IAdd, &[product, c])
    }

    /// The elements of the outputs that fill a vector of 16 bytes, but at most four.
    fn full_vector(&self) -> usize {
        let Task { nodes, group, .. } = self.task;
        let bytes = group.outputs.iter().map(|output| nodes[output.node].dtype.bytes());
        bytes.map(|bytes| 16 / bytes).fold(4, usize::min)
    }

    /// Each invocation takes a few neighbouring elements, which become vector loads and stores.
    fn rows(&mut self, piece: &Piece) -> usize {
        let (Task { group, device, .. }, count) = (self.task, piece.shape.count());
        let (scatters, full, cost) = (self.task.scatters(), self.full_vector(), group.cost.max(1));
        // With three arrays or more, half a vector of each keeps enough bytes in flight, and
        // shorter code starts sooner.
        let is_wide = |&node: &NodeId| {
            self.task.nodes[node].dtype.bytes() >= 4
                && 8 * self.task.nodes[node].shape.count() >= count
        };
        let full = if group.reads.iter().filter(|it| is_wide(it)).count() >= 3 {
            full.div_ceil(2)
        } else {
            full
        };
        // An invocation that has all of a short last axis computes what they share once, and can
        // write them in place.
        let last = piece.shape.iter().rfind(|&&len| len > 1);
        let unit = last.filter(|&&len| group.has_views && len <= SHORT_AXIS).map_or(1, |&len| len);
        let wanted = [unit, 2 * unit, 4 * unit].into_iter().find(|lanes| lanes % full == 0);
        let fits =
            |lanes: &usize| count % lanes == 0 && *lanes <= 12 && lanes * cost <= UNROLL_BUDGET;
        let wider =
            [4 * unit, 2 * unit].into_iter().filter(|&lanes| Some(lanes) <= wanted).find(fits);
        let lanes = if scatters { 1 } else { wider.unwrap_or(unit) };
        // Without whole vectors, further elements a group apart keep as many bytes in flight.
        let repeats = if cost <= UNROLL_BUDGET / 16 { (full / lanes).max(1) } else { 1 };

        let [place, own] = [Inst::Group, Inst::Invocation].map(|it| self.body.add(Reg::U32, it));
        let stride = self.body.constant(Reg::U32, (device.group * repeats) as u64);
        let first = self.multiply_add(place, stride, own);
        for repeat in 0..repeats {
            let wanted = self.body.core_with(Op::IAdd, first, (repeat * device.group) as u64);
            let (vector, guard) = self.body.bound(wanted, count / lanes, Role::Last.id());
            for lane in 0..lanes {
                let index = self.index_in(piece, vector.clone() * lanes as i64 + lane as i64);
                match scatters {
                    true => self.scatter(&index, guard),
                    false => self.store_outputs(&index, &group.shape, guard),
                }
            }
        }
        (count / lanes).div_ceil(device.group * repeats)
    }

    /// For inputs that are contiguous along `axis`. A group takes a square tile, and an invocation
    /// a block of it: it loads vectors along one side, and stores vectors along the other.
    fn tiles(&mut self, piece: &Piece, axis: usize) -> usize {
        let Task { group, device, .. } = self.task;
        let full = self.full_vector();
        let full = if full * full * group.cost <= UNROLL_BUDGET { full } else { 1 };
        let width = piece.shape.stride(axis);
        let [down, across] =
            [piece.shape[axis], width].map(|len| if len % full == 0 { full } else { 1 });
        let blocks = [piece.shape.count() / width / down, width / across];
        let bits = device.group.ilog2() / 2;
        let sides = [device.group >> bits, 1 << bits];
        let tiles = [0, 1].map(|i| blocks[i].div_ceil(sides[i]));

        let [place, own] = [Inst::Group, Inst::Invocation].map(|it| self.body.add(Reg::U32, it));
        let tile = [Inst::Quotient, Inst::Remainder]
            .map(|of| self.body.add(Reg::U32, of(place, tiles[1] as i64)));
        let within = [(Op::ShiftRightLogical, bits.into()), (Op::BitwiseAnd, sides[1] as u64 - 1)];
        let [(row, row_guard), (column, column_guard)] = [0, 1].map(|i| {
            let own = self.body.core_with(within[i].0, own, within[i].1);
            let side = self.body.constant(Reg::U32, sides[i] as u64);
            let wanted = self.multiply_add(tile[i], side, own);
            self.body.bound(wanted, blocks[i], [Role::Last, Role::LastAcross][i].id())
        });
        let guard = self.body.core(Op::LogicalAnd, &[row_guard, column_guard]);
        for (i, j) in (0..down as i64).flat_map(|i| (0..across as i64).map(move |j| (i, j))) {
            let flat = (row.clone() * down as i64 + i) * width as i64
                + (column.clone() * across as i64 + j);
            let index = self.index_in(piece, flat);
            self.store_outputs(&index, &group.shape, guard);
        }
        tiles[0] * tiles[1]
    }

    /// Each team takes one chunk of an axis in each of its lanes.
    fn teams(&mut self, piece: &Piece, axis: usize, team: Team) -> usize {
        let (Task { group, device, .. }, count) = (self.task, piece.shape.count());
        let lanes = if count % team.lanes == 0 { team.lanes } else { 1 };
        let teams = device.group / team.size;
        let (low, strides) = match team.along_rows {
            true => (team.size, [1, team.size]),
            false => (teams, [teams, device.group]),
        };
        let strides = [(strides[0], Role::Stride), (strides[1], Role::LastAcross)];
        let strides = strides.map(|(stride, role)| self.argument(stride, role));
        let [place, own] = [Inst::Group, Inst::Invocation].map(|it| self.body.add(Reg::U32, it));
        let split = [
            (Op::BitwiseAnd, low - 1, Role::Mask),
            (Op::ShiftRightLogical, low.ilog2() as usize, Role::Shift),
        ];
        let [fast, slow] = split.map(|(op, value, role)| {
            let by = self.argument(value, role);
            self.body.core(op, &[own, by])
        });
        let (member, slot) = if team.along_rows { (fast, slow) } else { (slow, fast) };
        let per_group = self.argument(teams, Role::Teams);
        let wanted = self.multiply_add(place, per_group, slot);
        let (slot, guard) = self.body.bound(wanted, count / lanes, Role::Last.id());

        let chunk = |lane| self.index_in(piece, slot.clone() * lanes as i64 + lane as i64);
        let chunks: Vec<_> = (0..lanes).map(chunk).collect();
        let items: Vec<_> =
            chunks.iter().map(|chunk| self.items(chunk, axis, &team, member)).collect();
        let (domain, whole) = (self.task.domain(), self.task.domain().with(axis, team.len));
        for &node in &group.teams {
            let values = match self.task.nodes[node].work {
                Work::Reduce { fold, .. } => self.reduce(node, fold, &items, &whole, strides),
                _ => self.scan(node, &chunks, &items, &whole, strides),
            };
            self.team_values.insert(node, values);
        }

        if team.scans || group.shape.count() != team.count {
            for (element, item) in items.iter().flatten().enumerate() {
                self.element = element;
                let guard = self.body.core(Op::LogicalAnd, &[guard, item.is_inside]);
                self.store_outputs(&item.index, &whole, guard);
            }
        } else {
            let is_first = self.body.compare_with(Op::IEqual, member, 0);
            let guard = self.body.core(Op::LogicalAnd, &[guard, is_first]);
            for (element, chunk) in chunks.iter().enumerate() {
                self.element = element;
                self.store_outputs(chunk, &domain, guard);
            }
        }
        (count / lanes).div_ceil(teams)
    }

    /// The elements of a chunk that one member of its team holds.
    fn items(&mut self, chunk: &Index, axis: usize, team: &Team, member: Id) -> Vec<Item> {
        let (runs, last_chunk) = (team.chunk / team.run, team.chunks() - 1);
        let mut last = self.argument(runs - 1, Role::Runs);
        if last_chunk > 0 {
            let tail = (team.len - last_chunk * team.chunk) / team.run;
            let tail = self.argument(tail - 1, Role::LastChunk);
            let distance = self.body.index(chunk[axis].clone() + -(last_chunk as i64));
            let is_last = self.body.compare_with(Op::IEqual, distance, 0);
            last = self.body.select(is_last, tail, last);
        }
        let (size, mut items) = (self.argument(team.size, Role::Size), Vec::new());
        for k in 0..team.runs {
            // A scan needs each member's runs in a row. A reduction interleaves them, which
            // coalesces its loads.
            let [k, each] = [k, team.runs].map(|it| self.body.constant(Reg::U32, it as u64));
            let wanted = match team.scans {
                true => self.multiply_add(member, each, k),
                false => self.multiply_add(k, size, member),
            };
            let is_inside = self.body.compare(Op::ULessThanEqual, wanted, last);
            let run = self.body.glsl(spirv::GLOp::UMin, &[wanted, last]);
            let first = self.body.atom(run, [0, runs as i64 - 1]) * team.run as i64;
            for lane in 0..team.run as i64 {
                let mut index = chunk.clone();
                index[axis] = chunk[axis].clone() * team.chunk as i64 + first.clone() + lane;
                items.push(Item { index, is_inside });
            }
        }
        items
    }

    /// A node at each item. Those that lie past the end repeat the last run.
    fn gather(&mut self, node: NodeId, items: &[Item], whole: &Shape) -> Vec<Value> {
        let shape = &self.task.nodes[node].shape;
        let value = |item: &Item| {
            let index = self.body.reshape(&item.index, whole, shape);
            self.value(node, index)
        };
        items.iter().map(value).collect()
    }

    /// Combines the values of the items that lie before the end.
    fn fold_items(
        &mut self,
        fold: Fold,
        dtype: DType,
        items: &[Item],
        mut values: &[Value],
    ) -> Value {
        // A repeated value changes no extreme.
        if matches!(fold, Fold::Min | Fold::Max) {
            return self.body.fold(fold, dtype, values);
        }
        let run = |run: &[Item]| {
            let own;
            (own, values) = values.split_at(run.len());
            let total = self.body.fold(fold, dtype, own);
            self.body.mask(run[0].is_inside, dtype, &total, fold.identity(dtype))
        };
        let runs: Vec<_> = items.chunk_by(|a, b| a.is_inside == b.is_inside).map(run).collect();
        self.body.fold(fold, dtype, &runs)
    }

    /// Combines the value of each lane across the team.
    pub fn exchange(
        &mut self,
        fold: Fold,
        dtype: DType,
        exchange: Exchange,
        strides: [Id; 2],
        lanes: &[Value],
    ) -> Vec<Value> {
        let (reg, values) = (Reg::of(dtype), lanes.iter().flatten().copied().collect());
        let all = self.body.add(reg, Inst::Team { fold, dtype, exchange, strides, values });
        let mut parts = (0..).map(|part| self.body.add(reg, Inst::Part(all, part)));
        lanes.iter().map(|lane| parts.by_ref().take(lane.len()).collect()).collect()
    }

    fn reduce(
        &mut self,
        id: NodeId,
        fold: Fold,
        items: &[Vec<Item>],
        whole: &Shape,
        strides: [Id; 2],
    ) -> Vec<Value> {
        let inputs = &self.task.nodes[id].inputs;
        let dtype = self.task.nodes[inputs[0]].dtype;
        let values: Vec<_> = items.iter().map(|lane| self.gather(inputs[0], lane, whole)).collect();
        let own: Vec<_> = items
            .iter()
            .zip(&values)
            .map(|(items, values)| self.fold_items(fold, dtype, items, values))
            .collect();
        let along_rows = self.task.team().is_some_and(|(_, team)| team.along_rows);
        let exchange = if along_rows { Exchange::Rows } else { Exchange::Columns };
        let totals = self.exchange(fold, dtype, exchange, strides, &own);
        let Some(&positions) = inputs.get(1) else { return totals };
        let first = |lane: usize| {
            let positions = self.gather(positions, &items[lane], whole);
            self.first_position(dtype, &totals[lane], &values[lane], &positions)
        };
        let own: Vec<_> = (0..items.len()).map(first).collect();
        self.exchange(Fold::Min, DType::U32, exchange, strides, &own)
    }

    fn scan(
        &mut self,
        id: NodeId,
        chunks: &[Index],
        items: &[Vec<Item>],
        whole: &Shape,
        strides: [Id; 2],
    ) -> Vec<Value> {
        let (node, domain) = (&self.task.nodes[id], self.task.domain());
        let (dtype, mut lanes) = (node.dtype, Vec::new());
        for lane in items {
            let mut values = self.gather(node.inputs[0], lane, whole);
            for (value, item) in values.iter_mut().zip(lane) {
                *value = self.body.mask(item.is_inside, dtype, value, [0; 2]);
            }
            for i in 1..values.len() {
                values[i] = self.body.fold(Fold::Sum, dtype, &values[i - 1..=i]);
            }
            lanes.push(values);
        }
        let own: Vec<_> = lanes.iter().map(|lane| lane[lane.len() - 1].clone()).collect();
        let befores = self.exchange(Fold::Sum, dtype, Exchange::Scan, strides, &own);
        for ((lane, mut before), chunk) in lanes.iter_mut().zip(befores).zip(chunks) {
            if let Some(&carries) = node.inputs.get(1) {
                let index = self.body.reshape(chunk, &domain, &self.task.nodes[carries].shape);
                let carry = self.value(carries, index);
                before = self.body.fold(Fold::Sum, dtype, &[carry, before]);
            }
            for value in lane {
                *value = self.body.fold(Fold::Sum, dtype, &[before.clone(), value.clone()]);
            }
        }
        lanes.concat()
    }
}
