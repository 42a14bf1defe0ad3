//! Frames, arenas, and the order of the stream.

use std::time::Duration;

use vkarena::{Context, Frame, Grid, Result, Slice};

use crate::assert_fails;
use crate::shaders::core::{Count, Groups, Mix, Slow, mix};
use crate::support::{gpu, gpu_with, on_every_path};

/// What `Count` leaves after the steps `0..steps`.
pub fn counted(start: u32, steps: impl IntoIterator<Item = u32>) -> u32 {
    steps.into_iter().fold(start, |x, step| x.wrapping_mul(3).wrapping_add(step))
}

pub fn mix(frame: &Frame<'_>, from: &Slice<u32>, to: &mut Slice<u32>, add: u32) -> Result<()> {
    frame.run(to.len(), Mix { from, to, params: mix::Params::new(add) })
}

#[test]
fn work_runs_in_call_order_across_many_batches() {
    on_every_path(|gpu| {
        let mut x = gpu.zeros::<u32>(300).unwrap();
        for step in 0..1500 {
            gpu.frame().run(300, Count { x: &mut x, step }).unwrap();
        }
        assert_eq!(x.to_vec().unwrap(), [counted(0, 0..1500); 300]);
        assert!((3..200).contains(&gpu.activity().submits), "{:?}", gpu.activity());
    });
}

#[test]
fn a_barrier_stands_only_between_commands_that_conflict() {
    let gpu = gpu();
    let (mut x, frame) = (gpu.alloc::<u32>(1024).unwrap(), gpu.frame());
    let (mut left, mut right) = x.split_at_mut(512).unwrap();
    for (round, barriers) in [(0, 0), (1, 1)] {
        frame.run(512, Count { x: &mut left, step: round }).unwrap();
        frame.run(512, Count { x: &mut right, step: round }).unwrap();
        assert_eq!(gpu.activity().barriers, barriers);
    }
}

#[test]
fn a_temporary_each_step_needs_the_memory_of_one_frame() {
    on_every_path(|gpu| {
        let start: Vec<u32> = (0..1000).collect();
        let (mut x, mut warm) = (gpu.upload(&start).unwrap(), None);
        for step in 0..700 {
            let frame = gpu.frame();
            let mut reversed = frame.alloc(1000).unwrap();
            mix(&frame, &x, &mut reversed, step).unwrap();
            mix(&frame, &reversed, &mut x, 1).unwrap();
            assert_eq!(*warm.get_or_insert(gpu.memory()), gpu.memory());
        }
        let added: u32 = (1..=700).sum();
        assert!(x.to_vec().unwrap().into_iter().eq(start.iter().map(|x| x + added)));
    });
}

#[test]
fn a_frame_that_needed_several_chunks_is_followed_by_one_with_a_single_chunk() {
    let gpu = gpu();
    let allocations = [0; 4].map(|_| {
        let frame = gpu.frame();
        let mut all: Vec<_> = (0..40).map(|i| frame.upload(&vec![i; 30_000]).unwrap()).collect();
        frame.run(30_000, Count { x: &mut all[39], step: 0 }).unwrap();
        assert!((0..39).all(|i| all[i].to_vec().unwrap() == [i as u32; 30_000]));
        (gpu.memory().driver_allocations, gpu.memory().used)
    });
    assert_eq!(allocations[1], allocations[3]);
    assert_eq!((allocations[1].1, gpu.memory().used), (40 * 120_064, 0));
}

#[test]
fn a_fixed_arena_gives_exactly_its_capacity_again_and_again() {
    let gpu = gpu();
    let mut arena = gpu.arena(4000).unwrap();
    for _ in 0..3 {
        let frame = arena.frame();
        assert_eq!(frame.zeros::<u8>(1000).unwrap().len(), 1000);
        frame.nested().alloc::<u8>(2976).unwrap();
        let (refused, line) = (frame.alloc::<u8>(2977), line!());
        assert_fails!(refused, OutOfMemory, "arena", "3.9 KiB", format!("{}:{line}", file!()));
        frame.alloc::<u8>(2976).unwrap();
    }
    assert_eq!((arena.capacity(), arena.high_water(), gpu.memory().used), (4000, 4000, 4000));
}

#[test]
fn nested_frames_give_their_room_back_in_any_order_and_a_forgotten_one_is_reset() {
    let gpu = gpu();
    let mut arena = gpu.arena(2048).unwrap();
    {
        let frame = arena.frame();
        let mut current = frame.nested();
        for _ in 0..100 {
            let next = frame.nested();
            next.alloc::<u8>(1024).unwrap();
            current = next;
        }
        std::mem::forget(current);
        std::mem::forget(frame);
    }
    assert_eq!(arena.frame().upload(&[7u8; 2048]).unwrap().to_vec().unwrap(), [7; 2048]);
}

fn grid_seen<'g>(gpu: &Context, grid: impl Into<Grid<'g>>) -> Result<Vec<u32>> {
    let mut seen = gpu.zeros(4)?;
    gpu.frame().run(grid, Groups { seen: &mut seen })?;
    seen.to_vec()
}

#[test]
fn a_grid_is_rounded_up_to_whole_groups_and_kept_within_the_limits() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| limits.groups = [7, 5, 4]);
        builder
    });
    assert_eq!(grid_seen(&gpu, [3, 2]).unwrap(), [2, 2, 1, 8]);
    assert_eq!(grid_seen(&gpu, Grid::groups([7, 5, 4])).unwrap(), [7, 5, 4, 280]);
    assert_eq!(grid_seen(&gpu, [usize::MAX, 0]).unwrap(), [0; 4]);
    assert_fails!(grid_seen(&gpu, -1), InvalidArgument, "negative");
    assert_fails!(grid_seen(&gpu, 15), TooLarge, "vka_index()");
    assert_fails!(grid_seen(&gpu, [1, 6]), TooLarge, "[7, 5, 4]");
    assert_fails!(grid_seen(&gpu, [usize::MAX; 3]), TooLarge);

    let counts = gpu.upload(&[0u32, 3, u32::MAX, 2, 0]).unwrap();
    assert_eq!(
        grid_seen(&gpu, Grid::indirect(&counts.view(1..4).unwrap())).unwrap(),
        [3, 5, 2, 60]
    );
    assert_eq!(grid_seen(&gpu, Grid::indirect(&counts.view(..3).unwrap())).unwrap(), [0; 4]);
    assert_fails!(grid_seen(&gpu, Grid::indirect(&counts)), InvalidArgument, "not 5");

    for len in [7 * 64 + 1, 35 * 64 + 1, 140 * 64] {
        let mut x = gpu.zeros::<u32>(len).unwrap();
        gpu.frame().run(len, Count { x: &mut x, step: 1 }).unwrap();
        assert!(x.to_vec().unwrap() == vec![1; len], "a folded grid of {len}");
        assert_fails!(gpu.frame().run(140 * 64 + 1, Count { x: &mut x, step: 1 }), TooLarge);
    }
}

#[test]
fn a_timeout_is_no_error_and_a_download_does_not_wait_for_later_work() {
    on_every_path(|gpu| {
        let (early, mut busy) = (gpu.upload(&[4u32]).unwrap(), gpu.zeros::<u32>(1).unwrap());
        let slow = gpu.record(|frame| frame.run(1, Slow { x: &mut busy })).unwrap();
        // Whether the device is still at work is a race, which the host wins in one of a few tries.
        let overtook = |_| {
            let download = early.download().unwrap();
            slow.replay(128).unwrap();
            assert_eq!(download.wait().unwrap(), [4]);
            let finished = gpu.wait_timeout(Duration::ZERO).unwrap();
            assert!(gpu.wait_timeout(Duration::MAX).unwrap());
            !finished
        };
        assert!((0..20).any(overtook));
    });
}
