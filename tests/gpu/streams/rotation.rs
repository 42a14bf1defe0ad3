//! A loop that uploads, computes and downloads must not get the same memory each turn.

use std::collections::VecDeque;

use vkarena::{Context, ContextBuilder, Download, Frame, Slice};

use super::count;
use crate::support::shim::held_dispatches;
use crate::support::{Gpu, on_several_queues};

/// A megabyte, which has an allocation of the driver's to itself.
const LEN: usize = 1 << 18;
const BYTES: u64 = 4 * LEN as u64;

fn card(adjust: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Gpu {
    on_several_queues(|builder, _| adjust(builder))
}

fn turn(gpu: &Context, x: &mut Slice<u32>, step: u32) -> Download<u32> {
    x.write(&vec![step; LEN]).unwrap();
    // One element is enough, as the kernel is bound to all of them.
    gpu.frame().run(1, crate::shaders::core::Count { x, step: 1 }).unwrap();
    x.download().unwrap()
}

fn in_frame(frame: &Frame<'_>, step: u32) -> Download<u32> {
    turn(frame.context(), &mut frame.alloc(LEN).unwrap(), step)
}

/// Runs twelve turns with three in flight, and checks that only the first four take memory. Returns
/// the fewest earlier kernels that an upload overtook, once the loop was warm.
fn overtaken(gpu: &Context, mut turn: impl FnMut(u32) -> Download<u32>) -> u32 {
    let (mut pending, mut warm, mut fewest) = (VecDeque::new(), None, u32::MAX);
    for step in 0..12 {
        pending.push_back((step, turn(step)));
        if step >= 4 {
            // The staging ring holds two uploads, so this one has waited for the last but one.
            fewest = fewest.min(held_dispatches() - 1);
        }
        if let Some((step, download)) = (pending.len() == 3).then(|| pending.pop_front().unwrap()) {
            let values = download.wait().unwrap();
            assert_eq!([values[0], values[LEN - 1]], [3 * step + 1, step]);
        }
        let allocations = gpu.memory().driver_allocations;
        assert!(step < 3 || *warm.get_or_insert(allocations) == allocations, "turn {step}");
    }
    fewest
}

/// The device memory that the loop has left reserved, in turns. The ring and the downloads take five.
fn turns_reserved(gpu: &Context) -> u64 {
    gpu.memory().reserved / BYTES - 5
}

#[test]
fn frames_nested_frames_and_buffers_rotate_through_three_blocks() {
    let gpu = card(|builder| builder);
    assert_eq!(overtaken(&gpu, |step| in_frame(&gpu.frame(), step)), 2);
    assert_eq!(turns_reserved(&gpu), 3);

    gpu.trim().unwrap();
    let outer = gpu.frame();
    assert_eq!(overtaken(&gpu, |step| in_frame(&outer.nested(), step)), 2);
    assert!((3..=4).contains(&turns_reserved(&gpu)), "its last chunk doubles the arena");
    gpu.trim().unwrap();
    assert_eq!(gpu.memory().reserved, 0, "what rests is idle");

    assert_eq!(overtaken(&gpu, |step| turn(&gpu, &mut gpu.alloc(LEN).unwrap(), step)), 2);
    assert_eq!(turns_reserved(&gpu), 3);
}

#[test]
fn a_fixed_arena_never_rotates() {
    let gpu = card(|builder| builder);
    let mut arena = gpu.arena(3 * BYTES).unwrap();
    overtaken(&gpu, |step| in_frame(&arena.frame().nested(), step));
    assert_eq!((turns_reserved(&gpu), arena.high_water()), (3, BYTES));
}

#[test]
fn a_loop_of_kernels_alone_needs_one_block() {
    let gpu = card(|builder| builder);
    for step in 0..10 {
        count(&gpu, &mut gpu.frame().alloc(LEN).unwrap().view_mut(..1).unwrap(), step);
    }
    assert_eq!(gpu.memory().reserved, BYTES);
}

#[test]
fn rotation_stays_within_the_idle_limit_and_the_memory_limit() {
    let gpu = card(|builder| builder.idle_limit(BYTES));
    overtaken(&gpu, |step| in_frame(&gpu.frame(), step));
    assert_eq!(gpu.memory().peak_reserved / BYTES, 2 + 5);

    // There is room for the downloads, the ring and one turn, but not for two.
    for nests in [false, true] {
        let gpu = card(|builder| builder.memory_limit(5 * BYTES));
        let (outer, mut pending) = (gpu.frame(), VecDeque::new());
        let mut run = |steps: std::ops::Range<u32>| {
            for step in steps {
                pending
                    .push_back(in_frame(&if nests { outer.nested() } else { gpu.frame() }, step));
                if pending.len() == 3 {
                    assert_eq!(pending.pop_front().unwrap().wait().unwrap()[LEN - 1], step - 2);
                }
            }
            gpu.memory().driver_allocations
        };
        assert_eq!(run(0..6), run(6..12));
    }
}
