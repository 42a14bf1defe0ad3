//! A loop that builds its expression anew each turn keeps nothing, on the device or on the host.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use vkarena_array::prelude::*;

use crate::gpu;
use crate::plans::project;
use crate::support::short_or_long;

thread_local! {
    /// The bytes that this thread has allocated, less those that it has freed.
    static LIVE: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it hands every call to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.set(LIVE.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.set(LIVE.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_loop_with_a_new_number_each_turn_stays_flat() {
    let gpu = gpu();
    let [mut p, n] = [(); 2].map(|()| Array::upload(&gpu, [2, 10, 2], &[3.0; 40]).unwrap());
    let f = Array::zeros(&gpu, [2, 10]).unwrap();
    let mut memory_after = |turns: u32| {
        for turn in 0..turns {
            project(&gpu.frame(), &mut p, &n, &f, 1.0 + turn as f32).unwrap();
            // The stream's own lists grow with the length of a batch, up to a bound.
            if turn % 10 == 9 {
                gpu.wait().unwrap();
            }
        }
        (gpu.memory().peak_reserved, gpu.memory().driver_allocations, LIVE.get())
    };
    let (warm, turns) = (memory_after(200), short_or_long(3000, 1_000_000));
    let end = memory_after(turns);
    assert_eq!((end.0, end.1), (warm.0, warm.1));
    // Anything that a turn kept would take at least a byte.
    assert!(end.2 - warm.2 < 3000, "the host's heap grew from {} to {}", warm.2, end.2);
}
