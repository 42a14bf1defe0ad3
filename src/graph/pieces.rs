//! Cuts a graph into command buffers. A long graph gets several, so that it can be split over
//! submits; a short one is also unrolled, since each buffer costs the device a little.

use crate::engine::{Captured, Engine, Replay, State};
use crate::error::Result;
use crate::plan::hazards::Domains;
use crate::plan::pace::PIECE;
use crate::stream::Piece;

/// Every operand names a block, which the graph keeps.
pub fn prepare(engine: &Engine, captured: Captured) -> Result<Replay> {
    let Captured { commands, realigned, .. } = captured;
    let domains =
        commands.operands.iter().fold(Domains::NONE, |all, operand| all | operand.domains);
    let (mut drafts, mut total, mut ops) = (Vec::new(), 0u64, commands.ops().peekable());
    while ops.peek().is_some() {
        let mut weight = 0u64;
        let piece = std::iter::from_fn(|| {
            let op = ops.next_if(|_| weight < PIECE)?;
            weight = weight.saturating_add(op.weight());
            Some(op)
        });
        drafts.push(Piece::plan(piece, domains));
        total = total.saturating_add(weight);
    }
    let repeats =
        PIECE.checked_div(total).map(|repeats| repeats as usize).filter(|&repeats| repeats > 1);
    if let Some(repeats) = repeats {
        drafts.push(Piece::plan((0..repeats).flat_map(|_| commands.ops()), domains));
    }
    drop(ops);

    let mut pieces = engine.making_way(|| {
        let State { stream, pool, .. } = &mut *engine.enter()?;
        stream.encode_pieces(&engine.device, &drafts, &mut pool.blocks)
    })?;
    engine.check()?;
    let unrolled = repeats.and_then(|repeats| Some((repeats, pieces.pop()?)));
    let touches = crate::stream::footprint(&commands.operands)
        .iter()
        .filter_map(|operand| operand.touch())
        .collect();
    Ok(Replay { pieces, unrolled, commands, touches, realigned })
}
