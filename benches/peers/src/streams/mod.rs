//! The rows for streams, futures and large buffers, and vkarena's side of them. `raw/queues.rs` and
//! `cuda_peers.py` have the other sides.

mod large;
mod overlap;
mod requests;

use crate::job::Sampler;
use crate::row::Target::{Figure, Own, Peer};
use crate::row::{Row, Sampling, Unit, Work};
use crate::table::Sizes;
use anyhow::Result;
pub use overlap::{find_passes, passes};
use vkarena::Context;

/// The turns that are in flight at once.
pub const IN_FLIGHT: usize = 3;
/// The floats of a small request.
pub const SMALL: usize = 1024;
/// A sample of `stream-urgent` is the slowest of this many requests.
pub const REQUESTS: usize = 5;

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, (len, repeat), unit, targets| Row {
        id,
        title,
        work: Work::Streams,
        len,
        repeat,
        unit,
        sampling: Sampling::Plain,
        targets,
    };
    let turns = (overlap::len(sizes), 3 * sizes.passes);
    let mut rows = vec![
        row(
            "overlap-host",
            "A turn of 64 MiB up, 1.4 ms of kernels and 64 MiB down, through host buffers",
            turns,
            Unit::Micros,
            vec![Peer("ash", 0.9), Peer("CuPy", 0.9)],
        ),
        row(
            "overlap-one",
            "That turn through Vecs, one download in flight",
            turns,
            Unit::Micros,
            vec![],
        ),
        row(
            "overlap-three",
            "That turn through Vecs, three downloads in flight",
            turns,
            Unit::Micros,
            vec![Own("overlap-one", 1.4)],
        ),
        row(
            "stream-urgent",
            "A small request on a second stream, beside 200 kernels of 1 ms",
            (sizes.large, 10 * sizes.passes),
            Unit::Micros,
            vec![Figure(5000.0)],
        ),
        row(
            "stream-tasks",
            "One of 1,000 tasks that await their results on one thread",
            (SMALL, sizes.trips),
            Unit::Micros,
            vec![],
        ),
    ];
    for ([base, base_title], [huge, huge_title], bytes) in [
        (["large-fill-1", "Fill of 1 GiB"], ["large-fill-20", "Fill of 20 GiB"], 4),
        (["large-sum-1", "Sum of 1 GiB of u32"], ["large-sum-20", "Sum of 20 GiB of u32"], 4),
        (["large-scan-1", "Scan of 1 GiB of u32"], ["large-scan-20", "Scan of 20 GiB of u32"], 8),
    ] {
        let (unit, passes) =
            (Unit::Bandwidth(bytes), (sizes.passes * sizes.large).div_ceil(sizes.huge));
        rows.push(row(base, base_title, (sizes.large, sizes.passes), unit, vec![]));
        rows.push(row(huge, huge_title, (sizes.huge, passes), unit, vec![Own(base, 0.95)]));
    }
    rows
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Sampler> {
    match row.id {
        "overlap-host" => overlap::through_host_buffers(gpu, row),
        "overlap-one" => overlap::through_vecs(gpu, row, 1),
        "overlap-three" => overlap::through_vecs(gpu, row, IN_FLIGHT),
        "stream-urgent" => requests::urgent(gpu, row),
        "stream-tasks" => requests::tasks(gpu, row),
        _ => large::sampler(gpu, row),
    }
}
