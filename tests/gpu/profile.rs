//! What a profile measures.

mod browser;
mod files;

use std::time::{Duration, Instant};

use vkarena::profile::{Line, Report, Timing};
use vkarena::{Buffer, Context, Error, Format, HolderKind, Slice, TextureDesc};

use crate::shaders::core::{Count, Slow};
use crate::support::{gpu, gpu_with, on_every_path};

pub const MIB: u64 = 1 << 20;

pub fn named<'a>(rows: &'a [Timing], name: &str) -> &'a Timing {
    let found = rows.iter().find(|row| row.name.to_lowercase().ends_with(name));
    found.unwrap_or_else(|| panic!("no row is named {name}: {rows:?}"))
}

fn at_line(report: &Report, line: u32) -> &Line {
    let is_it = |row: &&Line| row.site.file() == file!() && row.site.line() == line;
    report.lines().iter().find(is_it).unwrap_or_else(|| panic!("line {line} is not in {report}"))
}

pub fn count(gpu: &Context, x: &mut Slice<u32>, times: usize) {
    for _ in 0..times {
        gpu.frame().run(x.len(), Count { x, step: 1 }).unwrap();
    }
}

/// What `count` makes of a zero.
fn counted(times: usize) -> u32 {
    (0..times).fold(0u32, |x, _| x.wrapping_mul(3).wrapping_add(1))
}

/// Profiles a loop that leaks 1 MiB a step, beside lines that do not. Returns the leaking line too.
pub fn leaky(gpu: &Context) -> (Report, u32) {
    let mut x = gpu.zeros::<u32>(64).unwrap();
    count(gpu, &mut x, 1);
    gpu.wait().unwrap();
    let profile = gpu.profile().unwrap();
    let _tables: Vec<Buffer<u32>> = (0..16).map(|_| gpu.alloc(1 << 16).unwrap()).collect();
    let mut kept = Vec::new();
    for _ in 0..40 {
        let _passing = gpu.alloc::<u8>(2 << 20).unwrap();
        kept.push((gpu.alloc::<u8>(1 << 20).unwrap(), line!()));
        count(gpu, &mut x, 1);
        x.to_vec().unwrap();
        std::thread::sleep(Duration::from_millis(2));
    }
    (profile.finish().unwrap(), kept[0].1)
}

#[test]
fn device_time_goes_to_the_kernel_that_took_it() {
    on_every_path(|gpu| {
        let mut x = gpu.zeros::<u32>(1).unwrap();
        let mut work = |rounds| {
            for _ in 0..rounds {
                gpu.frame().run(1, Slow { x: &mut x }).unwrap();
                count(gpu, &mut x, 2);
            }
            gpu.wait().unwrap();
        };
        work(1);
        let (start, profile) = (Instant::now(), gpu.profile().unwrap());
        work(20);
        let (report, wall) = (profile.finish().unwrap(), start.elapsed());

        let (slow, quick) = (named(report.kernels(), "slow"), named(report.kernels(), "count"));
        assert_eq!((slow.count, quick.count, slow.barriers), (20, 40, 20));
        // Bounds that hold on any machine, however busy: 50,000 dependent steps take over 10 µs.
        assert!(report.has_device_times() && slow.shortest > Duration::from_micros(10), "{report}");
        assert!(quick.shortest < slow.shortest && slow.total + quick.total <= wall, "{report}");
        assert!((20 * slow.shortest..=20 * slow.longest).contains(&slow.total));
    });
}

#[test]
fn a_profile_covers_its_own_stretch_and_no_more() {
    let gpu = gpu();
    let mut x = gpu.zeros::<u32>(64).unwrap();
    count(&gpu, &mut x, 3);
    let (outer, before) = (gpu.profile().unwrap(), gpu.activity());
    count(&gpu, &mut x, 5);
    let (inner, dropped) = (gpu.profile().unwrap(), gpu.profile().unwrap());
    count(&gpu, &mut x, 7);
    drop(dropped);
    let inner = inner.finish().unwrap();
    count(&gpu, &mut x, 11);
    let (outer, after) = (outer.finish().unwrap(), gpu.activity());
    count(&gpu, &mut x, 13);

    assert_eq!((inner.kernels()[0].count, inner.activity().dispatches), (7, 7));
    assert_eq!((outer.kernels()[0].count, outer.activity().dispatches), (23, 23));
    assert_eq!(outer.activity().barriers, after.barriers - before.barriers);
    assert_eq!(outer.activity().barriers, outer.kernels()[0].barriers);
    assert_eq!(named(outer.calls(), "submit").count, after.submits - before.submits);
    assert_eq!(x.to_vec().unwrap(), [counted(39); 64]);
}

#[test]
fn kernels_in_replays_are_timed_and_still_run_in_order() {
    on_every_path(|gpu| {
        let (mut x, mut y) = (gpu.zeros::<u32>(64).unwrap(), gpu.zeros::<u32>(64).unwrap());
        let graph = gpu.record(|frame| {
            let mut through = frame.alloc(64)?;
            frame.run(64, Count { x: &mut x, step: 1 })?;
            frame.copy(&x, &mut through)?;
            frame.copy(&through, &mut y)
        });
        let graph = graph.unwrap();
        graph.replay(50).unwrap();
        let profile = gpu.profile().unwrap();
        graph.replay(500).unwrap();
        let report = profile.finish().unwrap();
        graph.replay(50).unwrap();

        let (kernel, copy) = (named(report.kernels(), "count"), named(report.copies(), "copy"));
        assert_eq!((kernel.count, copy.count, copy.bytes), (500, 1000, 1000 * 256));
        assert!(kernel.total > Duration::ZERO && report.activity().submits > 2, "{report}");
        assert!(named(report.calls(), "back-pressure").count > 0);
        assert_eq!(y.to_vec().unwrap(), [counted(600); 64]);
    });
}

#[test]
fn transfers_are_counted_by_line_with_their_bytes() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.force_staging = true;
        builder
    });
    let (mut x, data) = (gpu.alloc::<u8>(3 << 20).unwrap(), vec![7; 3 << 20]);
    let profile = gpu.profile().unwrap();
    let first = line!() + 1;
    (0..2).for_each(|_| x.write(&data).unwrap());
    assert!(x.to_vec().unwrap() == data);
    assert_eq!(x.view(..10).unwrap().download().unwrap().wait().unwrap(), [7; 10]);
    let desc = TextureDesc::d2(Format::R8Unorm, [5, 3]);
    let _texture = gpu.texture(desc).unwrap();
    let report = profile.finish().unwrap();

    let rows = ["write", "read", "download"].map(|name| named(report.calls(), name));
    assert_eq!(
        rows.map(|row| (row.site.unwrap().line() - first, row.count, row.bytes)),
        [(0, 2, 6 * MIB), (1, 1, 3 * MIB), (2, 1, 10)]
    );
    assert_eq!(named(report.copies(), "copy").bytes, 9 * MIB + 10);
    assert!(named(report.calls(), "wait").count > 0);
    let on_device: u64 = report.copies().iter().map(|row| row.count).sum();
    assert_eq!(
        on_device,
        report.activity().copies + named(report.copies(), "prepare texture").count
    );
}

#[test]
fn the_leaking_line_comes_first_and_alone_is_called_growing() {
    let (report, line) = leaky(&gpu());
    let growing: Vec<_> = report.lines().iter().filter(|line| line.growing).collect();
    let leak = &report.lines()[0];
    assert_eq!((growing.len(), leak.growing, leak.site.line()), (1, true, line));
    assert_eq!((leak.at_start, leak.peak, leak.at_end), (0, 40 * MIB, 40 * MIB));
    assert_eq!((leak.kind, leak.made, leak.dropped), (HolderKind::Buffer, 40, 0));
    let passing = at_line(&report, line - 1);
    assert_eq!((passing.peak, passing.at_end, passing.made, passing.dropped), (2 * MIB, 0, 40, 40));
    let verdict = format!("profile.rs:{line} kept growing, from 0 B to 40.0 MiB in 40 buffers");
    assert!(report.to_string().contains(&verdict), "{report}");
    assert!(!report.is_thinned());
}

#[test]
fn memory_held_before_the_start_is_charged_to_its_line() {
    let gpu = gpu();
    let (early, line) = (gpu.alloc::<u8>(1000).unwrap(), line!());
    let profile = gpu.profile().unwrap();
    drop((early, Context::clone(&gpu)));
    let report = profile.finish().unwrap();
    let early = at_line(&report, line);
    assert_eq!((early.at_start, early.peak, early.at_end, early.dropped), (1000, 1000, 0, 1));
    assert_eq!(report.lines().len(), 1);
}

#[test]
fn two_calls_on_one_line_are_told_apart_by_their_columns() {
    let gpu = gpu();
    let profile = gpu.profile().unwrap();
    let _pair = (gpu.alloc::<u8>(10).unwrap(), gpu.alloc::<u8>(20).unwrap());
    let report = profile.finish().unwrap();
    assert_eq!(Vec::from_iter(report.lines().iter().map(|line| line.peak)), [20, 10]);
    assert!(report.lines().iter().all(|line| report.to_string().contains(&line.site.to_string())));
}

#[test]
fn a_long_run_is_thinned_and_says_so_while_its_totals_stay_exact() {
    let gpu = gpu();
    let profile = gpu.profile().unwrap();
    let line = line!() + 1;
    (0..20_000).for_each(|step| drop(gpu.alloc::<u8>(if step == 77 { 9000 } else { 64 }).unwrap()));
    let report = profile.finish().unwrap();
    let row = at_line(&report, line);
    assert_eq!((row.made, row.dropped, row.peak), (20_000, 20_000, 9000));
    assert!(report.is_thinned());
    for text in [report.to_string(), report.to_html(), report.to_trace()] {
        assert!(text.contains("was thinned") && text.len() < 2 << 20);
    }
    assert!(report.to_trace().contains(r#"{"bytes":9000}"#), "the peak survives");
}

#[test]
fn a_queue_without_timestamps_counts_and_says_that_it_cannot_time() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.timestamp_bits = Some(0);
        builder
    });
    let (mut x, profile) = (gpu.zeros::<u32>(64).unwrap(), gpu.profile().unwrap());
    count(&gpu, &mut x, 30);
    let report = profile.finish().unwrap();
    assert!(!report.has_device_times());
    assert_eq!((report.kernels()[0].count, report.kernels()[0].total), (30, Duration::ZERO));
    assert!(report.to_string().contains("no timestamps"));
    assert!(report.to_html().contains("no timestamps"));
}

#[test]
fn a_profile_reserves_nothing_and_only_its_handle_keeps_the_device_open() {
    let gpu = crate::support::builder(|builder, _| builder).build().unwrap();
    let (profile, line) = (gpu.profile().unwrap(), line!());
    count(&gpu, &mut gpu.zeros::<u32>(64).unwrap(), 100);
    gpu.trim().unwrap();
    assert_eq!((gpu.memory().reserved, gpu.holders().len()), (0, 0));
    let Err(Error::StillInUse { holders, .. }) = gpu.clone().shutdown() else { panic!() };
    assert!(holders.iter().any(|holder| holder.site.line() == line));
    let report = profile.finish().unwrap();
    gpu.shutdown().unwrap();
    assert_eq!(report.kernels()[0].count, 100);
}

#[test]
fn profiles_can_come_and_go_while_other_threads_run_and_replay() {
    let gpu = gpu();
    let (mut x, mut y) = (gpu.zeros::<u32>(64).unwrap(), gpu.zeros::<u32>(64).unwrap());
    let graph = gpu.record(|frame| frame.run(64, Count { x: &mut x, step: 1 })).unwrap();
    std::thread::scope(|scope| {
        let workers =
            [scope.spawn(|| graph.replay(2000).unwrap()), scope.spawn(|| count(&gpu, &mut y, 500))];
        while !workers.iter().all(|worker| worker.is_finished()) {
            let profile = gpu.profile().unwrap();
            std::thread::sleep(Duration::from_millis(2));
            let report = profile.finish().unwrap();
            let timed: u64 = report.kernels().iter().map(|kernel| kernel.count).sum();
            assert_eq!(timed, report.activity().dispatches);
            std::thread::sleep(Duration::from_millis(2));
        }
    });
    assert_eq!((x.to_vec().unwrap()[0], y.to_vec().unwrap()[0]), (counted(2000), counted(500)));
}
