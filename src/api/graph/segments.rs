//! Cuts a graph into command buffers. A long graph gets several, so that it can be split over
//! submits; a short one is also unrolled, since each buffer costs the device a little.

use crate::engine::claims::Access;
use crate::engine::{Engine, RecordedWork, Replay, State};
use crate::stream::Segment;
use crate::stream::pace::SEGMENT_WEIGHT;
use crate::types::barrier::Domains;
use crate::types::error::Result;

/// Every operand names a block, which the graph keeps.
pub fn prepare(engine: &Engine, recorded: RecordedWork) -> Result<Replay> {
    let RecordedWork { commands, realigned, .. } = recorded;
    let domains =
        commands.operands.iter().fold(Domains::NONE, |all, operand| all | operand.domains);
    let (mut plans, mut total, mut ops) = (Vec::new(), 0u64, commands.ops().peekable());
    while ops.peek().is_some() {
        let mut weight = 0u64;
        let segment = std::iter::from_fn(|| {
            let op = ops.next_if(|_| weight < SEGMENT_WEIGHT)?;
            weight = weight.saturating_add(op.weight());
            Some(op)
        });
        plans.push(Segment::plan(segment, domains));
        total = total.saturating_add(weight);
    }
    let repeats = SEGMENT_WEIGHT
        .checked_div(total)
        .map(|repeats| repeats as usize)
        .filter(|&repeats| repeats > 1);
    if let Some(repeats) = repeats {
        plans.push(Segment::plan((0..repeats).flat_map(|_| commands.ops()), domains));
    }
    drop(ops);

    let mut segments = engine.with_reclaim(|| {
        let State { stream, pool, .. } = &mut *engine.enter()?;
        stream.encode_segments(&engine.device, &plans, &mut pool.blocks)
    })?;
    engine.check()?;
    let unrolled = repeats.and_then(|repeats| Some((repeats, segments.pop()?)));
    let accesses =
        crate::stream::footprint(&commands.operands).iter().filter_map(Access::of).collect();
    Ok(Replay { segments, unrolled, commands, accesses, realigned })
}
