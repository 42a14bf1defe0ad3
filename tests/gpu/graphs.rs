//! Recording and replaying.

use std::sync::atomic::{AtomicBool, Ordering};

use vkarena::{Error, Frame, Grid, HolderKind, Result, Slice};

use crate::assert_fails;
use crate::frames::{counted, mix};
use crate::shaders::core::{Count, Groups};
use crate::support::{gpu, on_every_path};

/// Uses each kind of buffer command, a misaligned view and a nested frame.
fn step(frame: &Frame<'_>, x: &mut Slice<u32>) -> Result<()> {
    let mut sum = frame.zeros::<u32>(x.len())?;
    frame.copy(&frame.upload(&[5, 6, 7])?, &mut sum.view_mut(1..4)?)?;
    {
        let inner = frame.nested();
        let mut reversed = inner.alloc(x.len())?;
        mix(&inner, x, &mut reversed, 2)?;
        inner.copy(&reversed.view(4..)?, &mut sum.view_mut(4..)?)?;
    }
    frame.fill(&mut sum.view_mut(5..7)?.cast_mut()?, [8u32, 9])?;
    frame.run(50, Count { x: &mut sum.view_mut(3..53)?, step: 1 })?;
    frame.copy(&sum, x)
}

fn step_on_the_host(x: &mut Vec<u32>) {
    *x = x.iter().rev().map(|x| x.wrapping_add(2)).collect();
    x[..4].copy_from_slice(&[0, 5, 6, 7]);
    x[5..7].copy_from_slice(&[8, 9]);
    x[3..53].iter_mut().for_each(|x| *x = counted(*x, [1]));
}

#[test]
fn one_function_gives_the_same_run_at_once_and_replayed() {
    on_every_path(|gpu| {
        let mut expected: Vec<u32> = (0..100).collect();
        let mut x = gpu.upload(&expected).unwrap();
        let graph = gpu.record(|frame| step(frame, &mut x)).unwrap();
        assert_eq!(x.to_vec().unwrap(), expected, "recording runs nothing");
        for times in [0, 1, 2, 37] {
            graph.replay(times).unwrap();
            step(&gpu.frame(), &mut x).unwrap();
            (0..=times).for_each(|_| step_on_the_host(&mut expected));
            assert_eq!(x.to_vec().unwrap(), expected);
        }
    });
}

#[test]
fn ten_thousand_replays_each_run_in_order_in_few_submits() {
    let gpu = gpu();
    let mut x = gpu.zeros::<u32>(200).unwrap();
    let graph = gpu.record(|frame| frame.run(200, Count { x: &mut x, step: 1 })).unwrap();
    graph.replay(10_000).unwrap();
    assert_eq!(x.to_vec().unwrap(), [counted(0, [1; 10_000]); 200]);
    let activity = gpu.activity();
    assert!(activity.dispatches == 10_000 && activity.submits < 1000, "{activity:?}");
}

#[test]
fn a_long_chain_of_fresh_temporaries_needs_the_room_of_two() {
    on_every_path(|gpu| {
        let mut x = gpu.upload(&[1u32; 1024]).unwrap();
        let chain = |frame: &Frame<'_>| {
            let mut last = frame.alloc(1024)?;
            frame.copy(&x, &mut last)?;
            for add in 0..300 {
                let mut next = frame.alloc(1024)?;
                mix(frame, &last, &mut next, add)?;
                last = next;
            }
            frame.alloc::<u8>(1 << 20)?;
            frame.copy(&last, &mut x)
        };
        let graph = gpu.record(chain).unwrap();
        assert_eq!(graph.scratch_bytes(), 2 * 4096);
        graph.replay(3).unwrap();
        assert_eq!(x.to_vec().unwrap(), [1 + 3 * (0..300).sum::<u32>(); 1024]);
    });
}

#[test]
fn a_graph_keeps_what_it_uses_and_is_a_holder() {
    let gpu = gpu();
    let (input, mut output) = (gpu.upload(&[3u32; 64]).unwrap(), gpu.zeros::<u32>(64).unwrap());
    let (graph, line) = (gpu.record(|frame| frame.copy(&input, &mut output)).unwrap(), line!());
    drop(input);
    let _would_take_its_block = gpu.upload(&[9u32; 64]).unwrap();
    graph.replay(1).unwrap();
    let holders = gpu.holders();
    assert!(
        holders.iter().any(|h| (h.kind, h.count, h.site.line()) == (HolderKind::Graph, 1, line))
    );
    assert_eq!(gpu.memory().used, 3 * 256);
    drop(graph);
    assert_eq!((output.to_vec().unwrap(), gpu.memory().used), (vec![3; 64], 2 * 256));
}

#[test]
fn a_recorded_indirect_grid_reads_its_counts_at_each_replay() {
    on_every_path(|gpu| {
        let (mut counts, mut seen) =
            (gpu.upload(&[1u32; 3]).unwrap(), gpu.zeros::<u32>(4).unwrap());
        let grow = |frame: &Frame<'_>| {
            frame.run(Grid::indirect(&counts), Groups { seen: &mut seen })?;
            frame.run(1, Count { x: &mut counts.view_mut(..1)?, step: 0 })
        };
        gpu.record(grow).unwrap().replay(4).unwrap();
        assert_eq!(seen.to_vec().unwrap(), [27, 1, 1, 2 * (1 + 3 + 9 + 27)]);
    });
}

#[test]
fn each_misuse_of_a_recording_is_refused() {
    let gpu = gpu();
    let (mut x, mut untouched) = (gpu.zeros::<u32>(4).unwrap(), gpu.zeros::<u32>(4).unwrap());
    let (outside, other) = (gpu.frame(), gpu.record(|_| Ok(())).unwrap());
    let mut lent = outside.zeros::<u32>(4).unwrap();
    let misuse = |frame: &Frame<'_>| {
        let mut own = frame.zeros::<u32>(4)?;
        let made_at_once = gpu.upload(&[1, 2, 3, 4])?;
        assert_eq!(
            (made_at_once.to_vec()?, gpu.zeros::<u8>(3)?.to_vec()?),
            (vec![1, 2, 3, 4], vec![0; 3])
        );
        frame.copy(&made_at_once, &mut x)?;
        untouched.write(&[1; 4])?;

        assert_fails!(frame.copy(&x, &mut lent), InvalidArgument, "outside this recording");
        assert_fails!(outside.copy(&x, &mut own), InvalidArgument, "no part of");
        assert_fails!(gpu.record(|inner| inner.fill(&mut own, 1)), InvalidArgument, "no part of");
        assert_fails!(outside.fill(&mut untouched, 2), InvalidArgument, "while it is recording");
        assert_fails!(gpu.frame().upload(&[1]), InvalidArgument, "while it is recording");
        assert_fails!(other.replay(1), InvalidArgument, "while it is recording");
        assert_fails!(own.to_vec(), InvalidArgument, "recording's temporary");
        assert_fails!(own.write(&[0; 4]), InvalidArgument, "recording's temporary");
        assert_fails!(x.download(), InvalidArgument, "open recording");
        assert_fails!(x.map_mut(|_| ()), InvalidArgument, "open recording");
        assert_fails!(made_at_once.to_vec(), InvalidArgument, "open recording");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                assert_fails!(x.to_vec(), InvalidArgument, "open recording");
                gpu.frame().fill(&mut untouched, 3).unwrap();
            });
        });
        Ok(())
    };
    gpu.record(misuse).unwrap().replay(1).unwrap();
    other.replay(usize::MAX).unwrap();
    assert_eq!([x.to_vec().unwrap(), untouched.to_vec().unwrap()], [[1, 2, 3, 4], [3; 4]]);
}

#[test]
fn a_recording_that_fails_or_panics_keeps_nothing() {
    let gpu = gpu();
    let touch = |frame: &Frame<'_>| frame.fill(&mut gpu.alloc::<u32>(4)?, 1);
    assert_fails!(gpu.record(|frame| touch(frame).and(Err(Error::other("mine")))), Other, "mine");
    let panics = || gpu.record(|frame| touch(frame).map(|()| panic!("inside a recording")));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(panics)).is_err());
    assert_eq!(gpu.holders(), []);
    touch(&gpu.frame()).unwrap();
}

#[test]
fn a_replay_fails_on_memory_that_is_mapped() {
    on_every_path(|gpu| {
        let (mut from, mut to) = (gpu.upload(&[1u32, 2]).unwrap(), gpu.zeros::<u32>(2).unwrap());
        let graph = gpu.record(|frame| frame.copy(&from, &mut to)).unwrap();
        assert_fails!(to.map(|_| graph.replay(1)).unwrap(), InvalidArgument, "mapped");
        assert_fails!(from.map_mut(|_| graph.replay(1)).unwrap(), InvalidArgument, "mapped");
        from.map(|_| graph.replay(1)).unwrap().unwrap();
        assert_eq!(to.to_vec().unwrap(), [1, 2]);
    });
}

#[test]
fn another_thread_never_sees_a_replay_half_done() {
    on_every_path(|gpu| {
        let (mut x, stop) = (gpu.zeros::<u32>(5000).unwrap(), AtomicBool::new(false));
        // Between its two halves, and only there, `x` holds the value 7. They are far enough
        // apart to fall in different command buffers.
        let there_and_back = |frame: &Frame<'_>| {
            frame.fill(&mut x, 7)?;
            let mut idle = frame.zeros::<u32>(1)?;
            (0..200).try_for_each(|step| frame.run(1, Count { x: &mut idle, step }))?;
            frame.fill(&mut x, 0)
        };
        let graph = gpu.record(there_and_back).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !stop.load(Ordering::Relaxed) {
                    match graph.replay(5) {
                        Ok(()) | Err(Error::InvalidArgument { .. }) => {}
                        Err(error) => panic!("{error}"),
                    }
                }
            });
            let is_whole = |values: &[u32]| values.iter().all(|&value| value == 0);
            let seen = (0..12).map(|turn| match turn % 4 {
                0 => x.to_vec().map(|values| is_whole(&values)),
                1 => x.map(is_whole),
                2 => x.download()?.wait().map(|values| is_whole(&values)),
                _ => {
                    let mut copy = gpu.alloc(x.len())?;
                    gpu.frame().copy(&x, &mut copy)?;
                    copy.map(is_whole)
                }
            });
            let seen: Result<Vec<bool>> = seen.collect();
            stop.store(true, Ordering::Relaxed);
            assert_eq!(seen.unwrap(), [true; 12]);
        });
    });
}
