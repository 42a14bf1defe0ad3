//! The rows, their sizes, and their targets, which are set for an H100.

use crate::problem::PIXELS;
use crate::row::Target::{Figure, Own, Peer};
use crate::row::{Direction, Lifetime, Row, Sampling, Steps, Unit, Work, within};
use vkarena::{DeviceInfo, DeviceKind};

const LIVE: usize = 100_000;

/// How much work a sample is. A software device gets less, so that it finishes.
pub struct Sizes {
    /// Steps in a chain.
    pub steps: usize,
    /// Round trips to the device.
    pub trips: usize,
    /// Floats in an array that no cache holds: 2^28 where there is room.
    pub large: usize,
    /// Passes over such an array.
    pub passes: usize,
    /// Elements in a buffer of 20 GiB, where there is room for two.
    pub huge: usize,
}

impl Sizes {
    pub fn of(device: &DeviceInfo) -> Self {
        if device.kind == DeviceKind::Software {
            return Self { steps: 100, trips: 50, large: 1 << 23, passes: 2, huge: 1 << 24 };
        }
        // Five contenders hold up to three arrays each.
        let bytes = (device.memory_bytes / 16).min(device.limits.binding_bytes);
        let floats = (bytes / 4).min(u64::from(device.limits.groups[0]) * 1024).min(1 << 28);
        let huge =
            ((device.memory_bytes / 3).min(device.limits.buffer_bytes).min(20 << 30) / 4) as usize;
        Self { steps: 10_000, trips: 1000, large: 1 << floats.ilog2(), passes: 20, huge }
    }
}

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let groups = [
        steps,
        host_costs,
        allocations,
        bandwidths,
        crate::ours::tools::rows,
        crate::streams::rows,
        crate::ops::rows,
        crate::arrays::rows,
    ];
    groups.into_iter().flat_map(|rows| rows(sizes)).collect()
}

fn steps(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, steps, targets| {
        let round_trip = matches!(steps, Steps::Wait | Steps::Item);
        let repeat = if round_trip { sizes.trips } else { sizes.steps };
        let work = Work::Steps(steps);
        let sampling = Sampling::CoreByCore;
        Row { id, title, work, len: PIXELS, repeat, unit: Unit::Micros, sampling, targets }
    };
    let interrupted =
        |id, title, steps| Row { sampling: Sampling::Interrupted, ..row(id, title, steps, vec![]) };
    vec![
        row(
            "chain",
            "A dependent chain, a frame a step",
            Steps::Chain,
            vec![Peer("ash", within(5.0)), Peer("wgpu", 1.0), Peer("CuPy", 2.4)],
        ),
        row(
            "chain-temporary",
            "The chain, with a new temporary each step",
            Steps::Temporary,
            vec![Own("chain", within(10.0)), Peer("wgpu", 1.8), Peer("CuPy", 4.0)],
        ),
        Row {
            unit: Unit::Reserved,
            ..row(
                "chain-reserved",
                "Memory that the chain with temporaries reserves",
                Steps::Temporary,
                vec![Figure(16.0)],
            )
        },
        row(
            "chain-buffer",
            "The chain, with a new Buffer each step",
            Steps::Buffer,
            vec![Own("chain", within(25.0))],
        ),
        Row {
            unit: Unit::HostMicros,
            ..row(
                "chain-host",
                "Host cost of a step in the chain",
                Steps::Chain,
                vec![Peer("wgpu", 1.0)],
            )
        },
        row("changing", "The chain, with a number that changes each step", Steps::Changing, vec![]),
        Row {
            unit: Unit::HostMicros,
            ..row("changing-host", "Host cost of a step in that chain", Steps::Changing, vec![])
        },
        row(
            "replay",
            "A step of a 100-step graph",
            Steps::Replay(100),
            vec![Peer("ash", within(5.0)), Peer("ash addresses", 0.97)],
        ),
        row("replay-one", "A step of a one-step graph", Steps::Replay(1), vec![Figure(2.8)]),
        Row {
            unit: Unit::HostMicros,
            ..row(
                "replay-host",
                "Host cost of a step of a one-step graph",
                Steps::Replay(1),
                vec![Figure(0.1)],
            )
        },
        row(
            "trip-wait",
            "One dispatch, then wait",
            Steps::Wait,
            vec![Figure(22.0), Peer("wgpu", 3.5), Peer("wgpu spinning", 3.5)],
        ),
        row("trip-item", "One dispatch, then item", Steps::Item, vec![Figure(28.0)]),
        interrupted("interrupted-wait", "The wait, on the core that takes interrupts", Steps::Wait),
        interrupted("interrupted-item", "The item, on the core that takes interrupts", Steps::Item),
    ]
}

fn host_costs(_: &Sizes) -> Vec<Row> {
    let row = |id, title, temporaries, live_buffers| Row {
        id,
        title,
        work: Work::Dispatch { temporaries, live_buffers },
        len: 64,
        repeat: 10_000,
        unit: Unit::HostMicros,
        sampling: Sampling::CoreByCore,
        // Some of the margin goes to cache misses, which no bookkeeping avoids.
        targets: vec![Peer(crate::ours::WITH_FEW, within(25.0))],
    };
    vec![
        row("dispatch-10000", "Host cost of a dispatch, 10,000 temporaries", 10_000, 0),
        row("dispatch-live", "Host cost of a dispatch, 100,000 live buffers", 10, LIVE),
    ]
}

fn allocations(_: &Sizes) -> Vec<Row> {
    let row = |id, title, lifetime, targets| {
        let (len, repeat) = match lifetime {
            Lifetime::Temporary => (256, 1_000_000),
            Lifetime::Frame => (2 * PIXELS, 100_000),
            Lifetime::Buffer { .. } => (2 * PIXELS, 10_000),
        };
        let (work, sampling) = (Work::Allocate(lifetime), Sampling::CoreByCore);
        Row { id, title, work, len, repeat, unit: Unit::Nanos, sampling, targets }
    };
    vec![
        row(
            "alloc-temporary",
            "A temporary, one of 1,000 in its frame",
            Lifetime::Temporary,
            vec![Figure(20.0)],
        ),
        row("alloc-frame", "A frame opened, given a temporary, dropped", Lifetime::Frame, vec![]),
        row(
            "alloc-buffer",
            "A Buffer, made and dropped",
            Lifetime::Buffer { live_buffers: 0 },
            vec![Figure(400.0)],
        ),
        row(
            "alloc-live",
            "A Buffer, made and dropped, with 100,000 live",
            Lifetime::Buffer { live_buffers: LIVE },
            vec![Figure(400.0)],
        ),
    ]
}

fn bandwidths(sizes: &Sizes) -> Vec<Row> {
    use Direction::{Down, Up};
    let row = |id, title, direction, pinned, targets| {
        let work = Work::Transfer { direction, pinned };
        let len = (sizes.large / 4).max(1 << 22);
        Row {
            id,
            title,
            work,
            len,
            repeat: 1,
            unit: Unit::Bandwidth(4),
            sampling: Sampling::Plain,
            targets,
        }
    };
    vec![
        row("write", "A Vec to the device", Up, false, vec![Figure(18.0), Peer("CuPy", 3.0)]),
        row("read", "The device to a Vec", Down, false, vec![Figure(18.0), Peer("CuPy", 1.8)]),
        row("pinned-write", "A host buffer to the device", Up, true, vec![Peer("ash", 0.9)]),
        row("pinned-read", "The device to a host buffer", Down, true, vec![Peer("ash", 0.9)]),
        Row {
            id: "copy",
            title: "A copy on the device",
            work: Work::Copy,
            len: sizes.large,
            repeat: sizes.passes,
            unit: Unit::Bandwidth(8),
            sampling: Sampling::Plain,
            targets: vec![Peer("ash", 0.98), Peer("wgpu", 1.0)],
        },
        Row {
            id: "axpy",
            title: "axpy, as a user's own kernel",
            work: Work::Axpy,
            len: sizes.large,
            repeat: sizes.passes,
            unit: Unit::Bandwidth(12),
            sampling: Sampling::Plain,
            targets: vec![Peer("ash", 0.98)],
        },
    ]
}
