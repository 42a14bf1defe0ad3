//! A segment is part of a graph, with its barriers planned and encoded into one command buffer. To
//! a queue it is a single command.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ash::vk;

use super::command::{Command, EncodedBuffer, Operand, Place};
use super::encoder::Resources;
use super::{KeepAlive, List, Scheduler};
use crate::memory::hazards::{BarrierHistory, Hazards};
use crate::memory::{BlockId, Blocks};
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::Result;
use crate::types::stats::Activity;
use crate::types::{CommandNumber, lock};
use crate::vulkan::{CommandPool, SharedCommandPool};

pub struct Segment {
    pub(super) encoded: Arc<EncodedBuffer>,
    /// The barrier that it starts with, which orders it after any segment of its graph.
    pub(super) opening: Barrier,
    /// All that it reads and writes, with neighbouring ranges joined.
    pub(super) footprint: Vec<Operand>,
    pub(super) weight: u64,
    pub(super) activity: Activity,
}

impl Scheduler {
    /// Encodes one or more commands. `domains` are all that their graph uses.
    ///
    /// # Safety
    /// Each command must be valid, and name only blocks that are alive and have memory.
    pub unsafe fn encode_segment<'a>(
        &mut self,
        commands: impl Iterator<Item = Command<'a>>,
        domains: Domains,
        blocks: &mut Blocks,
    ) -> Result<Segment> {
        let opening = Barrier { from: domains, to: domains };
        let (list, weight, activity) = with_barriers(commands, opening);
        let shared = match self.graph_pool.upgrade() {
            Some(shared) => shared,
            None => SharedCommandPool::new(&self.device)?,
        };
        self.graph_pool = Arc::downgrade(&shared);
        // SAFETY: only the scheduler uses that pool, and it is borrowed mutably.
        unsafe { shared.free_abandoned(false) };
        let mut pool = CommandPool::within(shared, vk::CommandBufferLevel::PRIMARY);
        let sets = self.graph_sets.upgrade().filter(|sets| lock(sets).has_room_for(list.len()));
        let sets = sets.unwrap_or_default();
        self.graph_sets = Arc::downgrade(&sets);
        let (list_and_end, mut keep_alive) =
            ((&list, 0..list.len(), Barrier::default()), vec![sets.clone() as KeepAlive]);
        let descriptors = &mut *lock(&sets);
        let resources = Resources { pool: &mut pool, descriptors, keep_alive: &mut keep_alive };
        // SAFETY: as above, and the caller's promise.
        unsafe { self.encoder.encode(list_and_end, blocks, resources, false, None) }?;
        // A graph holds no replay, so its commands make one buffer.
        let buffer = self.encoder.buffers[0];
        let encoded = Arc::new(EncodedBuffer { buffer, _pool: pool, _keep_alive: keep_alive });
        Ok(Segment { encoded, opening, footprint: footprint(&list.operands), weight, activity })
    }
}

/// The commands with the barriers between them, their weight, and their counts.
fn with_barriers<'a>(
    commands: impl Iterator<Item = Command<'a>>,
    opening: Barrier,
) -> (List, u64, Activity) {
    let (mut history, mut hazards) =
        (BarrierHistory::default(), HashMap::<BlockId, Hazards>::new());
    let (mut list, mut weight, mut activity) = (List::default(), 0u64, Activity::default());
    for (before, command) in (0..).map(CommandNumber).zip(commands) {
        let accessed =
            || command.operands.iter().filter_map(|operand| Some((operand.block()?, operand)));
        let mut barrier = if list.is_empty() { opening } else { Barrier::default() };
        for (id, operand) in accessed() {
            let last_access = hazards.entry(id).or_default().last_access(operand.range());
            history.require(&mut barrier, &last_access, operand.domains, operand.writes);
        }
        history.apply(barrier, before);
        for (id, operand) in accessed() {
            let hazards = hazards.entry(id).or_default();
            hazards.note(operand.range(), operand.domains, operand.writes, before.next());
        }
        activity.barriers += u64::from(!barrier.is_empty());
        command.count(&mut activity);
        weight = weight.saturating_add(command.weight());
        list.push(barrier, command);
    }
    (list, weight, activity)
}

/// The ranges that the operands read and write, sorted by block, by `writes` and by start.
///
/// Ranges are joined only where they touch, since the host may map a gap while the graph runs.
pub fn footprint(operands: &[Operand]) -> Vec<Operand> {
    let mut groups = BTreeMap::<(BlockId, bool), Vec<&Operand>>::new();
    for (id, operand) in operands.iter().filter_map(|operand| Some((operand.block()?, operand))) {
        groups.entry((id, operand.writes)).or_default().push(operand);
    }
    let mut joined = Vec::<Operand>::new();
    for ((id, writes), mut group) in groups {
        group.sort_by_key(|operand| operand.start);
        let first = joined.len();
        for operand in group {
            match joined[first..].last_mut().filter(|last| operand.start <= last.end) {
                Some(last) => {
                    last.end = last.end.max(operand.end);
                    last.domains |= operand.domains;
                }
                None => joined.push(
                    Operand::new(Place::Block(id), operand.range())
                        .used_in(operand.domains, writes),
                ),
            }
        }
    }
    joined
}
