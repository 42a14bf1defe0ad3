//! Many threads on one context, many contexts, and panics.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::thread::scope;
use std::time::Duration;

use vkarena::{Format, TextureDesc};

use crate::frames::counted;
use crate::model;
use crate::shaders::core::{Count, Slow};
use crate::support::{
    Quirks, builder, gpu, gpu_with, on_every_path, on_every_path_with, on_several_queues,
    short_or_long,
};

/// Starts eight threads at the same moment, each with its number.
fn on_eight_threads(work: impl Fn(u32) + Sync) {
    let (start, work) = (&Barrier::new(8), &work);
    scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || (start.wait(), work(thread)));
        }
    });
}

#[test]
fn eight_threads_run_random_programs_on_one_context() {
    on_every_path(|gpu| {
        on_eight_threads(|thread| model::agrees(gpu, 100 + u64::from(thread), 1));
        gpu.trim().unwrap();
        assert_eq!((gpu.memory().used, gpu.memory().reserved), (0, 0));
    });
}

#[test]
fn eight_threads_run_random_programs_on_a_stream_each() {
    let large = |builder, quirks: &mut Quirks| (quirks.large_copy_bytes = Some(256), builder).1;
    for gpu in [gpu_with(large), on_several_queues(large)] {
        on_eight_threads(|thread| {
            let streams = [(); 2].map(|()| gpu.stream().unwrap());
            model::agrees_on(&streams.each_ref(), 200 + u64::from(thread), 1);
        });
        gpu.trim().unwrap();
        assert_eq!((gpu.memory().used, gpu.memory().reserved), (0, 0));
    }
}

#[test]
fn eight_threads_share_one_frame_and_one_graph() {
    on_every_path(|gpu| {
        let (mut total, frame) = (gpu.zeros::<u32>(100).unwrap(), gpu.frame());
        let graph = gpu.record(|frame| frame.run(100, Count { x: &mut total, step: 1 })).unwrap();
        on_eight_threads(|thread| {
            for round in 0..10 {
                let inner = frame.nested();
                let mut x = inner.upload(&vec![thread; 1000 * round + 1]).unwrap();
                inner.run(x.len(), Count { x: &mut x, step: 2 }).unwrap();
                graph.replay(3).unwrap();
                assert!(x.to_vec().unwrap() == vec![counted(thread, [2]); x.len()]);
                let seen = total.to_vec().unwrap();
                assert_eq!(seen, [seen[0]; 100], "a replay is seen whole");
            }
        });
        assert_eq!(total.to_vec().unwrap(), [counted(0, [1; 240]); 100]);
    });
}

/// All that is alive at once fits, so no allocation may fail, however the threads interleave.
#[test]
fn eight_threads_near_a_limit_take_turns_with_idle_memory_and_the_staging_ring() {
    let limit = 12 << 20;
    on_every_path_with(
        |builder| builder.memory_limit(limit),
        |gpu| {
            on_eight_threads(|thread| {
                let mut random = fastrand::Rng::with_seed(thread.into());
                for _ in 0..short_or_long(12, 400) {
                    let data = vec![random.u8(..); random.usize(100_000..1 << 20)];
                    assert!(gpu.upload(&data).unwrap().to_vec().unwrap() == data);
                }
            });
            assert!(gpu.memory().peak_reserved <= limit);
        },
    );
}

#[test]
fn eight_threads_open_and_close_contexts() {
    on_eight_threads(|thread| {
        for step in 0..short_or_long(1, 10) {
            let gpu = builder(|builder, _| builder).build().unwrap();
            let mut x = gpu.upload(&[thread]).unwrap();
            gpu.frame().run(1, Count { x: &mut x, step }).unwrap();
            assert_eq!(x.item().unwrap(), counted(thread, [step]));
            drop(x);
            gpu.shutdown().unwrap();
        }
    });
}

#[test]
fn handles_work_and_drop_on_other_threads_after_their_context() {
    let gpu = builder(|builder, _| builder).build().unwrap();
    let (mut x, mut arena) = (gpu.upload(&[1u32]).unwrap(), gpu.arena(256).unwrap());
    let texture = gpu.upload_texture(TextureDesc::d1(Format::R8Uint, 2), &[3u8, 4]).unwrap();
    let graph = gpu.record(|frame| frame.run(1, Count { x: &mut x, step: 0 })).unwrap();
    let download = x.download().unwrap();
    drop(gpu);
    scope(|scope| {
        scope.spawn(move || assert_eq!(download.wait().unwrap(), [1]));
        scope.spawn(move || assert_eq!(texture.to_vec::<u8>().unwrap(), [3, 4]));
        scope.spawn(move || assert_eq!(arena.frame().upload(&[5]).unwrap().item().unwrap(), 5));
        scope.spawn(move || graph.replay(2).unwrap());
    });
    assert_eq!(x.item().unwrap(), 9);
}

#[test]
fn a_thread_that_waits_for_the_device_holds_no_other_up() {
    let gpu = gpu();
    let (mut busy, early) = (gpu.zeros::<u32>(1).unwrap(), gpu.host_buffer::<u32>(1).unwrap());
    let slow = gpu.record(|frame| frame.run(1, Slow { x: &mut busy })).unwrap();
    gpu.wait().unwrap();
    // Whether the device is still at work is a race, which the host wins in one of a few tries.
    let overtook = |_| {
        slow.replay(128).unwrap();
        scope(|scope| {
            scope.spawn(|| gpu.wait().unwrap());
            std::thread::sleep(Duration::from_millis(2));
            assert_eq!((early.item().unwrap(), gpu.alloc::<u8>(1).unwrap().len()), (0, 1));
            !gpu.wait_timeout(Duration::ZERO).unwrap()
        })
    };
    assert!((0..20).any(overtook));
}

#[test]
fn a_panic_inside_a_frame_or_a_map_leaves_the_context_whole() {
    fn panics<T>(work: impl FnOnce() -> T) {
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
    }
    on_every_path(|gpu| {
        let (mut x, mut arena) = (gpu.upload(&[1u32, 1]).unwrap(), gpu.arena(256).unwrap());
        let graph = gpu.record(|frame| frame.run(2, Count { x: &mut x, step: 0 })).unwrap();
        let before = gpu.holders();
        for frame in [gpu.frame(), arena.frame()] {
            panics(|| {
                let frame = frame;
                let inner = frame.nested();
                inner.texture(TextureDesc::d1(Format::R8Uint, 1)).unwrap();
                inner.copy(&inner.upload(&[2, 2]).unwrap(), &mut x).unwrap();
                panic!("inside a frame")
            });
        }
        panics(|| x.map(|_| panic!("inside a map")));
        panics(|| {
            x.map_mut(|values| {
                values[1] = 5;
                panic!("inside a map")
            })
        });
        assert_eq!(gpu.holders(), before);

        // A pin that outlived its map would refuse this.
        graph.replay(1).unwrap();
        assert!(matches!(x.to_vec().unwrap()[..], [6, 6 | 15]));
        arena.frame().alloc::<u8>(256).unwrap();
    });
}

/// Closing the last instance unloads the driver, with any destructor that it has left on a thread.
#[test]
fn the_thread_that_opened_a_context_may_end_after_another_has_closed_it() {
    let (sender, opened) = std::sync::mpsc::channel();
    let closed = Barrier::new(2);
    scope(|scope| {
        let opener = scope.spawn(|| {
            sender.send(vkarena::Context::new().unwrap()).unwrap();
            closed.wait();
        });
        let gpu = opened.recv().unwrap();
        let (values, result) = (gpu.upload(&[7u32]).and_then(|x| x.to_vec()), gpu.shutdown());
        closed.wait();
        opener.join().unwrap();
        assert_eq!(result.and(values).unwrap(), [7]);
    });
}
