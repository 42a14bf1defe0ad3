//! Cuts a group's work into boxes until each fits the device's bindings, grid and 32-bit indices.

use super::layout::Piece;
use super::lower::Lowering;
use super::windows::{Excess, finish};
use super::{Kernel, Task};

/// More than this would spend longer in dispatches than in work.
const MOST_PIECES: usize = 4096;

/// Invocations are counted in 32 bits, with room for whole groups past the end.
const MOST_ELEMENTS: usize = 1 << 30;

/// A kernel for each piece; nearly always one. It gives `None` if no cut helps.
pub fn pieces(task: Task<'_>) -> Option<Vec<Kernel>> {
    let shape = task.domain();
    if shape.count() / MOST_ELEMENTS > MOST_PIECES {
        return None;
    }
    let whole = Piece { origin: shape.origin(), shape };
    let (mut pending, mut kernels) = (vec![(whole, lower(task, &whole))], Vec::new());
    while let Some((piece, outcome)) = pending.pop() {
        match outcome {
            Ok(kernel) => kernels.push(kernel),
            Err(_) if kernels.len() + pending.len() >= MOST_PIECES => return None,
            Err(excess) => pending.extend(best_cut(task, &piece, excess)?.into_iter().rev()),
        }
    }
    Some(kernels)
}

type Outcome = Result<Kernel, Excess>;

fn lower(task: Task<'_>, piece: &Piece) -> Outcome {
    if piece.shape.count() > MOST_ELEMENTS {
        // Greater than any excess of a piece that can be lowered.
        return Err((piece.shape.count() as Excess) << 60);
    }
    let mut lowering = Lowering::new(task);
    let groups = lowering.lay_out(piece);
    finish(&lowering.body, lowering.stores, groups, task.device)
}

/// The halves along the axis where halving helps most, if it helps along any.
fn best_cut(task: Task<'_>, piece: &Piece, excess: Excess) -> Option<[(Piece, Outcome); 2]> {
    let cut = |axis: usize| {
        let (len, start) = (piece.shape[axis], piece.origin[axis]);
        // Cutting between vectors lets the pieces share their code.
        let middle = if len >= 8 { (len / 2).next_multiple_of(4) } else { len / 2 };
        [(start, middle), (start + middle, len - middle)].map(|(start, len)| {
            let half = Piece {
                origin: piece.origin.with(axis, start),
                shape: piece.shape.with(axis, len),
            };
            (half, lower(task, &half))
        })
    };
    let left = |halves: &[(Piece, Outcome); 2]| -> Excess {
        halves.iter().filter_map(|(_, outcome)| outcome.as_ref().err()).sum()
    };
    let mut best = None;
    for axis in (0..piece.shape.len()).filter(|&axis| piece.shape[axis] > 1) {
        let halves = cut(axis);
        if left(&halves) < best.as_ref().map_or(2 * excess, left) {
            best = Some(halves);
        }
        if best.as_ref().is_some_and(|best| left(best) == 0) {
            break;
        }
    }
    best
}
