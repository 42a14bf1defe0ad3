//! After warm-up a loop allocates no heap. The driver's own `malloc` is not counted.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use vkarena::runtime::{Argument, Program};
use vkarena::{Buffer, Context, Format, Frame, Grid, Result, TextureDesc};

use crate::alone;
use crate::shaders::contract::Blend;
use crate::shaders::core::{Count, Mix, mix};
use crate::support::{gpu_with, on_every_path_with};

struct Counting;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

// SAFETY: `System` does the work. The default `realloc` and `alloc_zeroed` go through `alloc`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static HEAP: Counting = Counting;

/// Checks that `turn` allocates nothing after three turns of warm-up. That is too few to fill a
/// batch, so whatever a long queue of batches needs must have been allocated in advance.
fn assert_free(what: &str, gpu: &Context, mut turn: impl FnMut() -> Result<()>) {
    (0..3).try_for_each(|_| turn()).unwrap();
    gpu.wait().unwrap();
    let counts = || (ALLOCATIONS.get(), gpu.memory().driver_allocations);
    let before = counts();
    assert!(before.0 > 0, "the counter counts");
    (0..1500).try_for_each(|_| turn()).unwrap();
    gpu.wait().unwrap();
    assert_eq!(counts(), before, "heap and driver allocations of {what}");
}

/// Adds two to each element, by way of most things that a frame can do.
fn step(frame: &Frame<'_>, x: &mut Buffer<u32>) -> Result<()> {
    let (inner, params) = (frame.nested(), mix::Params::new(1));
    let (mut reversed, groups) = (inner.zeros(65)?, frame.upload(&[1; 3])?);
    inner.run(64, Mix { from: x, to: &mut reversed.view_mut(1..)?, params })?;
    inner.run(Grid::indirect(&groups), Mix { from: &reversed.view(1..)?, to: x, params })
}

const ADD: &str = "#version 450
    layout(local_size_x = 1) in;
    layout(binding = 0) readonly buffer Step { uint step[]; };
    layout(binding = 1) buffer Count { uint count[]; };
    layout(binding = 2) uniform More { uint value; } more;
    layout(push_constant) uniform Args { uint times; };
    void main() { count[0] += times * step[0] + more.value; }";

#[test]
fn after_warm_up_no_loop_allocates_on_the_heap_or_from_the_driver() {
    let _alone = alone();
    let program = Program::from_glsl("add", ADD).unwrap();
    let test = |gpu: &Context| {
        let (mut x, mut arena) = (gpu.zeros::<u32>(64).unwrap(), gpu.arena(4096).unwrap());
        assert_free("a growing arena", gpu, || step(&gpu.frame(), &mut x));
        assert_free("a fixed arena", gpu, || step(&arena.frame(), &mut x));
        let graph = gpu.record(|frame| step(frame, &mut x)).unwrap();
        assert_free("replays", gpu, || graph.replay(1));
        let mut seen = [0; 64];
        assert_free("reads", gpu, || x.read(&mut seen));
        assert_eq!(seen, [3 * 2 * 1503; 64]);
        assert_free("fresh buffers", gpu, || {
            gpu.frame().run(64, Count { x: &mut gpu.zeros(64)?, step: 1 })
        });
        let (step, mut count) = (gpu.upload(&[2u32]).unwrap(), gpu.zeros::<u32>(1).unwrap());
        assert_free("a program made at run time", gpu, || {
            let arguments = [
                Argument::value("times", 3u32),
                Argument::buffer_mut("count", &mut count),
                Argument::value("more", 1u32),
                Argument::buffer("step", &step),
            ];
            gpu.frame().run(1, program.bind(arguments)?)
        });
        assert_eq!(count.item().unwrap(), 7 * 1503);
        let desc = TextureDesc::d2(Format::R32Uint, [4, 4]);
        assert_free("textures", gpu, || {
            let (frame, from) = (gpu.frame(), gpu.texture(desc)?);
            frame.run([4, 4], Blend { from: &from, to: &mut frame.texture(desc)? })
        });
    };
    // The same work runs under validation elsewhere, and here that would take most of the time.
    on_every_path_with(|builder| builder.validation(false), test);
}

#[test]
fn after_warm_up_no_loop_of_reads_that_end_on_arrival_allocates() {
    let _alone = alone();
    let gpu = gpu_with(|builder, quirks| {
        (quirks.force_staging, quirks.reads_on_arrival) = (true, true);
        builder.validation(false)
    });
    let x = gpu.upload(&Vec::from_iter(0..100u32)).unwrap();
    for period in [1, 100] {
        let mut indices = (0..period).cycle();
        assert_free("small reads", &gpu, || {
            let index = indices.next().unwrap();
            x.view(index..=index)?.item().map(|value| assert_eq!(value as usize, index))
        });
    }
}
