//! Commands with their barriers planned and encoded once. To the stream they are one command.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ash::vk;

use super::Stream;
use crate::memory::hazards::{BarrierHistory, Hazards};
use crate::memory::{BlockId, Blocks};
use crate::stream::List;
use crate::stream::command::{Command, EncodedBuffer, Operand, Place};
use crate::types::CommandNumber;
use crate::types::barrier::{Barrier, Domains};
use crate::types::error::Result;
use crate::types::stats::Activity;
use crate::vulkan::{CommandPool, Device};

pub struct Segment {
    pub(super) recorded: Arc<EncodedBuffer>,
    /// The barrier that it starts with, which orders it behind any piece of its graph.
    pub(super) opening: Barrier,
    /// All that it reads and writes, with neighbouring ranges joined.
    pub(super) footprint: Vec<Operand>,
    pub(super) weight: u64,
    pub(super) activity: Activity,
}

/// A piece that is planned and not yet encoded.
pub struct SegmentPlan {
    list: List,
    opening: Barrier,
    weight: u64,
    activity: Activity,
}

impl Segment {
    /// Plans the barriers. `domains` are all that the graph uses.
    pub fn plan<'a>(ops: impl Iterator<Item = Command<'a>>, domains: Domains) -> SegmentPlan {
        let opening = Barrier { from: domains, to: domains };
        let (mut order, mut hazards) =
            (BarrierHistory::default(), HashMap::<BlockId, Hazards>::new());
        let (mut list, mut weight, mut activity) = (List::default(), 0u64, Activity::default());
        for (before, op) in (0..).map(CommandNumber).zip(ops) {
            let touched =
                || op.operands.iter().filter_map(|operand| Some((operand.block()?, operand)));
            let mut barrier =
                if before == CommandNumber::NONE { opening } else { Barrier::default() };
            for (id, operand) in touched() {
                let last_access = hazards.entry(id).or_default().last_access(operand.range());
                order.require(&mut barrier, &last_access, operand.domains, operand.writes);
            }
            order.apply(barrier, before);
            for (id, operand) in touched() {
                hazards.entry(id).or_default().note(
                    operand.range(),
                    operand.domains,
                    operand.writes,
                    before.next(),
                );
            }
            activity.barriers += u64::from(!barrier.is_empty());
            op.count(&mut activity);
            weight = weight.saturating_add(op.weight());
            list.push(barrier, op);
        }
        SegmentPlan { list, opening, weight, activity }
    }
}

impl Stream {
    /// Encodes drafts, whose blocks the caller keeps for as long as it pushes the pieces.
    pub fn encode_segments(
        &mut self,
        device: &Arc<Device>,
        plans: &[SegmentPlan],
        blocks: &mut Blocks,
    ) -> Result<Vec<Segment>> {
        let mut pool = CommandPool::new(device, vk::CommandBufferLevel::PRIMARY)?;
        let mut encoded = Vec::new();
        for plan in plans {
            let mut keep_alive = Vec::new();
            // SAFETY: each command was checked by its maker, and the caller keeps its blocks.
            unsafe {
                self.encoder.encode(
                    (&plan.list, Barrier::default()),
                    blocks,
                    &mut pool,
                    &mut keep_alive,
                    false,
                    None,
                )
            }?;
            // A graph holds no replay, so a draft makes one buffer.
            encoded.push((self.encoder.buffers[0], keep_alive));
        }
        let pool = Arc::new(pool);
        let segment = |(plan, (buffer, keep_alive)): (&SegmentPlan, _)| Segment {
            recorded: Arc::new(EncodedBuffer {
                buffer,
                _pool: pool.clone(),
                _keep_alive: keep_alive,
            }),
            opening: plan.opening,
            footprint: footprint(&plan.list.operands),
            weight: plan.weight,
            activity: plan.activity,
        };
        Ok(plans.iter().zip(encoded).map(segment).collect())
    }
}

/// Joins ranges only where they touch: a gap may be the host's to map while the graph runs.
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
