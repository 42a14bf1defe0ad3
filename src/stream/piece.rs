//! Commands with their barriers planned and encoded once. To the stream they are one command.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ash::vk;

use super::Stream;
use crate::command::{List, Op, Operand, Place, Recorded};
use crate::error::Result;
use crate::memory::{BlockId, Blocks};
use crate::plan::hazards::{Barrier, Domains, Hazards, Order};
use crate::stats::Activity;
use crate::vulkan::{CommandPool, Device};

pub struct Piece {
    pub(super) recorded: Arc<Recorded>,
    /// The barrier that it starts with, which orders it behind any piece of its graph.
    pub(super) opening: Barrier,
    /// All that it reads and writes, with neighbouring ranges joined.
    pub(super) footprint: Vec<Operand>,
    pub(super) weight: u64,
    pub(super) activity: Activity,
}

/// A piece that is planned and not yet encoded.
pub struct Draft {
    list: List,
    opening: Barrier,
    weight: u64,
    activity: Activity,
}

impl Piece {
    /// Plans the barriers. `domains` are all that the graph uses.
    pub fn plan<'a>(ops: impl Iterator<Item = Op<'a>>, domains: Domains) -> Draft {
        let opening = Barrier { from: domains, to: domains };
        let (mut order, mut pasts) = (Order::default(), HashMap::<BlockId, Hazards>::new());
        let (mut list, mut weight, mut activity) = (List::default(), 0u64, Activity::default());
        for (before, op) in (0..).zip(ops) {
            let touched =
                || op.operands.iter().filter_map(|operand| Some((operand.block()?, operand)));
            let mut barrier = if before == 0 { opening } else { Barrier::default() };
            for (id, operand) in touched() {
                let past = pasts.entry(id).or_default().past(operand.range());
                order.require(&mut barrier, &past, operand.domains, operand.writes);
            }
            order.apply(barrier, before);
            for (id, operand) in touched() {
                pasts.entry(id).or_default().note(
                    operand.range(),
                    operand.domains,
                    operand.writes,
                    before + 1,
                );
            }
            activity.barriers += u64::from(!barrier.is_empty());
            op.count(&mut activity);
            weight = weight.saturating_add(op.weight());
            list.push(barrier, op);
        }
        Draft { list, opening, weight, activity }
    }
}

impl Stream {
    /// Encodes drafts, whose blocks the caller keeps for as long as it pushes the pieces.
    pub fn encode_pieces(
        &mut self,
        device: &Arc<Device>,
        drafts: &[Draft],
        blocks: &mut Blocks,
    ) -> Result<Vec<Piece>> {
        let mut pool = CommandPool::new(device, vk::CommandBufferLevel::PRIMARY)?;
        let mut encoded = Vec::new();
        for draft in drafts {
            let mut kept = Vec::new();
            // SAFETY: each command was checked by its maker, and the caller keeps its blocks.
            unsafe {
                self.encoder.encode(
                    (&draft.list, Barrier::default()),
                    blocks,
                    &mut pool,
                    &mut kept,
                    false,
                    None,
                )
            }?;
            // A graph holds no replay, so a draft makes one buffer.
            encoded.push((self.encoder.buffers[0], kept));
        }
        let pool = Arc::new(pool);
        let piece = |(draft, (buffer, kept)): (&Draft, _)| Piece {
            recorded: Arc::new(Recorded { buffer, _pool: pool.clone(), _kept: kept }),
            opening: draft.opening,
            footprint: footprint(&draft.list.operands),
            weight: draft.weight,
            activity: draft.activity,
        };
        Ok(drafts.iter().zip(encoded).map(piece).collect())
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
