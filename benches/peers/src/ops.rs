//! The rows for `vkarena::ops`, and vkarena's side of them. `cuda_peers.py` has the other side.

use crate::job::Sampler;
use crate::row::Target::{Figure, Peer};
use crate::row::{Row, Unit, Work};
use crate::table::Sizes;
use anyhow::Result;
use vkarena::Context;

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, unit, targets| {
        let (len, repeat) = (sizes.large, sizes.passes);
        Row { id, title, work: Work::Op, len, repeat, unit, targets }
    };
    let near_torch = || vec![Peer("PyTorch", 0.97)];
    vec![
        row("ops-axpy", "axpy of f32", Unit::Bandwidth(12), near_torch()),
        row("ops-sum", "Sum of f32", Unit::Bandwidth(4), near_torch()),
        row("ops-dot", "Dot product of f32", Unit::Bandwidth(8), near_torch()),
        row(
            "ops-scan",
            "Inclusive scan of f32",
            Unit::Bandwidth(8),
            vec![Peer("PyTorch", 1.0), Peer("CuPy", 2.0)],
        ),
        // One sort a sample, in place: the keys are put back in `reset`, which is not timed.
        Row {
            len: sizes.large / 4,
            repeat: 1,
            ..row("ops-sort", "Sort of random u32", Unit::Gigakeys, vec![Peer("CuPy", 0.7)])
        },
        Row {
            len: 1000,
            repeat: sizes.trips,
            ..row("ops-item", "Sum of 1,000 f32, then item", Unit::Micros, vec![Figure(35.0)])
        },
    ]
}

/// One arm for each `row.id`, built with `Job` as in `ours/bandwidth.rs`.
pub fn sampler(_gpu: &Context, _row: &Row) -> Result<Option<Sampler>> {
    Ok(None)
}
