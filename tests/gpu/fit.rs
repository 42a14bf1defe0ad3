//! Only what is alive decides whether memory fits.

use vkarena::testing::moves;
use vkarena::{Buffer, Context, Error, Format, Frame, Result, Slice, TextureDesc, ViewMut, ops};

use crate::assert_fails;
use crate::frames::counted;
use crate::shaders::core::{Count, Slow};
use crate::support::{gpu, gpu_with, on_every_path_with};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const LIMIT: u64 = 64 << 20;

fn under(limit: u64, test: impl Fn(&Context)) {
    on_every_path_with(
        |builder| builder.memory_limit(limit),
        |gpu| {
            test(gpu);
            assert!(gpu.memory().peak_reserved <= limit);
        },
    );
}

/// Words that differ from each other, and from those of any other seed.
fn words(seed: usize, bytes: usize) -> Vec<u32> {
    (0..bytes as u32 / 4)
        .map(|index| index.wrapping_mul(0x9e37_79b9) ^ (seed as u32) << 20)
        .collect()
}

#[track_caller]
fn assert_holds(slice: &Slice<u32>, seed: usize) {
    assert!(slice.to_vec().unwrap() == words(seed, 4 * slice.len()), "the values of seed {seed}");
}

/// Makes 48 MiB of objects of 256 KiB, and keeps every sixteenth: one on each shared page.
fn scattered<T>(make: impl Fn(usize) -> Result<T>) -> Vec<(usize, T)> {
    let all: Vec<_> = (0..192).map(|seed| (seed, make(seed).unwrap())).collect();
    all.into_iter().step_by(16).collect()
}

fn scattered_buffers(gpu: &Context) -> Vec<(usize, Buffer<u32>)> {
    scattered(|seed| match seed % 16 {
        0 => gpu.upload(&words(seed, 256 * KIB)),
        _ => gpu.alloc(64 * KIB),
    })
}

#[test]
fn one_live_scalar_does_not_pin_the_idle_chunks_of_its_frame() {
    under(LIMIT, |gpu| {
        let allocations = [1, 2, 3, 4, 5, 6].map(|turn| {
            let frame = gpu.frame();
            let scalar = frame.upload(&[turn]).unwrap();
            drop(gpu.alloc::<u8>(35 * MIB).unwrap());
            frame.alloc::<u8>(35 * MIB).unwrap();
            assert_eq!(scalar.item().unwrap(), turn);
            gpu.memory().driver_allocations
        });
        assert_eq!(allocations[3], allocations[5], "the loop settles");
    });
}

#[test]
fn a_nested_temporary_can_grow_a_little_each_turn_up_to_the_limit() {
    for limit in [256 << 20, u64::MAX] {
        let gpu = gpu_with(|builder, _| builder.memory_limit(limit));
        let frame = gpu.frame();
        let (kept, mut bytes) = (frame.upload(&words(1, 400)).unwrap(), MIB);
        while bytes < 200 * MIB {
            frame.nested().alloc::<u8>(bytes).unwrap();
            bytes += bytes / 100;
        }
        assert_holds(&kept, 1);
        assert!(gpu.memory().peak_used < 201 << 20, "{:?}", gpu.memory());
    }
}

#[test]
fn a_growing_view_can_be_sorted_again_and_again_in_one_frame() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(2 << 20));
    let mut expected = words(0, 400 * KIB);
    let (mut keys, frame) = (gpu.upload(&expected).unwrap(), gpu.frame());
    let _scalar = frame.alloc::<f32>(1).unwrap();
    for len in (80..=100).map(|percent| percent * KIB) {
        ops::sort(&frame, &mut *keys.view_mut(..len).unwrap()).unwrap();
    }
    expected.sort_unstable();
    assert!(keys.to_vec().unwrap() == expected);
}

#[test]
fn scattered_buffers_move_together_in_a_trim_or_before_an_allocation_fails() {
    under(LIMIT, |gpu| {
        for trims in [true, false] {
            let kept = scattered_buffers(gpu);
            if trims {
                gpu.trim().unwrap();
                assert_eq!(gpu.memory().reserved, 3 << 20);
            }
            let _large = gpu.alloc::<u8>(48 * MIB).unwrap();
            kept.iter().for_each(|(seed, buffer)| assert_holds(buffer, *seed));
        }
    });
}

#[test]
fn textures_move_with_every_level_and_layer() {
    under(LIMIT, |gpu| {
        let desc = TextureDesc::d2(Format::R32Uint, [64, 128]).with_layers(4).with_levels(3);
        let bytes = |level: usize| (128 * KIB) >> (2 * level);
        let kept = scattered(|seed| {
            let mut texture = gpu.texture(desc)?;
            for level in (0..3).filter(|_| seed % 16 == 0) {
                texture.level_mut(level)?.write(&words(seed + level, bytes(level)))?;
            }
            Ok(texture)
        });
        let _large = gpu.alloc::<u8>(48 * MIB).unwrap();
        for ((seed, texture), level) in
            kept.iter().flat_map(|kept| (0..3).map(move |level| (kept, level)))
        {
            let texels = texture.level(level).unwrap().to_vec::<u32>().unwrap();
            assert!(texels == words(seed + level, bytes(level)), "level {level} of {seed}");
        }
    });
}

#[test]
fn a_graph_pins_no_page_and_replays_on_its_memory_after_a_move() {
    under(LIMIT, |gpu| {
        let mut kept = scattered_buffers(gpu);
        let record = |frame: &Frame<'_>| {
            kept.iter_mut().try_for_each(|(_, x)| {
                let mut copy = frame.alloc(64)?;
                frame.copy(&x.view(..64)?, &mut copy)?;
                frame.run(64, Count { x: &mut copy, step: 1 })?;
                frame.copy(&copy, &mut *x.view_mut(..64)?)
            })
        };
        let long = gpu.record(record).unwrap();
        let first = &mut kept[0].1;
        let short = gpu
            .record(|frame| frame.run(64, Count { x: &mut first.view_mut(..64)?, step: 1 }))
            .unwrap();
        let replay = || long.replay(1).and_then(|()| short.replay(65)).unwrap();
        replay();
        let _large = gpu.alloc::<u8>(48 * MIB).unwrap();
        replay();
        for (seed, buffer) in &kept {
            let steps = if *seed == 0 { 2 + 2 * 65 } else { 2 };
            let expected = words(*seed, 256).into_iter().map(|x| counted(x, vec![1; steps]));
            assert!(buffer.view(..64).unwrap().to_vec().unwrap().into_iter().eq(expected));
        }
    });
}

/// Temporaries of 25 MiB in all, with holes between them in one chunk of 40 MiB.
fn with_holes<'a>(frame: &'a Frame<'_>) -> Vec<ViewMut<'a, u32>> {
    frame.nested().alloc::<u8>(40 * MIB).unwrap();
    let holes = frame.nested();
    let temporary = |seed| {
        holes.alloc::<u8>(3 * MIB - 1000).unwrap();
        frame.upload(&words(seed, 5 * MIB - 4 * seed)).unwrap()
    };
    (0..5).map(temporary).collect()
}

#[test]
fn a_chunk_shrinks_around_its_temporaries_even_with_no_room_for_a_second_copy() {
    under(LIMIT, |gpu| {
        let frame = gpu.frame();
        let mut kept = with_holes(&frame);
        assert_eq!(gpu.memory().used, 40 << 20);
        let _large = gpu.alloc::<u8>(26 * MIB).unwrap();
        assert!(gpu.memory().used <= 51 << 20, "{:?}", gpu.memory());

        // Every way of reaching a temporary finds its new place.
        (0..5).for_each(|seed| assert_holds(&kept[seed], seed));
        let expected = words(3, 1024);
        assert_eq!(kept[3].view(..256).unwrap().map(<[u32]>::to_vec).unwrap(), expected);
        frame.run(64, Count { x: &mut kept[3].view_mut(64..128).unwrap(), step: 7 }).unwrap();
        assert_eq!(kept[3].view(64..65).unwrap().item().unwrap(), counted(expected[64], [7]));
        let [second, third] = [1, 2].map(|index| kept[index].raw().unwrap());
        assert_eq!((second.buffer, second.offset + 5 * MIB as u64), (third.buffer, third.offset));
        assert_holds(&frame.upload(&words(9, 400)).unwrap(), 9);
    });
}

#[test]
fn a_trim_shrinks_an_open_frame_to_its_temporaries() {
    let gpu = gpu();
    let frame = gpu.frame();
    let kept = with_holes(&frame);
    gpu.trim().unwrap();
    assert!(gpu.memory().reserved <= 25 << 20, "{:?}", gpu.memory());
    (0..5).for_each(|seed| assert_holds(&kept[seed], seed));
}

#[test]
fn downloads_and_host_buffers_move_too() {
    under(LIMIT, |gpu| {
        let source = gpu.upload(&words(1, 256 * KIB)).unwrap();
        let downloads = scattered(|_| source.download());
        let mut host = gpu.host_buffer::<u32>(100).unwrap();
        host.write(&words(2, 400)).unwrap();
        let _large = gpu.alloc::<u8>(47 * MIB).unwrap();
        assert!(downloads.into_iter().all(|(_, it)| it.wait().unwrap() == words(1, 256 * KIB)));
        assert_eq!(host.map(<[u32]>::to_vec).unwrap(), words(2, 400));
    });
}

#[test]
fn a_block_whose_handle_was_taken_or_that_is_mapped_stays_and_is_named() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(LIMIT));
    let kept = scattered_buffers(&gpu);
    let handles: Vec<_> = kept[..8].iter().map(|(_, buffer)| buffer.raw().unwrap()).collect();
    let reason = "cannot move: its raw handle or address was taken";
    assert_fails!(
        gpu.alloc::<u8>(40 * MIB),
        OutOfMemory,
        "30.0 MiB free in pages that hold",
        file!(),
        reason
    );
    // The eight pinned pages count whole, and the others make way.
    drop(gpu.alloc::<u8>(18 * MIB).unwrap());
    assert!(kept.iter().zip(&handles).all(|((_, buffer), raw)| buffer.raw().unwrap() == *raw));
    drop(kept);

    let host = gpu.host_buffer::<u8>(1).unwrap();
    gpu.trim().unwrap();
    let all: Vec<_> = (0..16).map(|_| gpu.host_buffer::<u8>(256 * KIB).unwrap()).collect();
    let (last, before) = (all.into_iter().next_back().unwrap(), moves(&gpu));
    last.map(|_| {
        assert_fails!(gpu.alloc::<u8>(62 * MIB), OutOfMemory, "cannot move: it is mapped")
    })
    .unwrap();
    assert_eq!(moves(&gpu), before, "nothing moves for a request that cannot fit");
    drop((gpu.alloc::<u8>(62 * MIB).unwrap(), host));
}

#[test]
fn an_out_of_memory_message_accounts_for_every_reserved_byte() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(LIMIT));
    let (kept, frame) = (scattered_buffers(&gpu), gpu.frame());
    let _others = (gpu.alloc::<u8>(9 * MIB + 1).unwrap(), frame.alloc::<u8>(5).unwrap());
    kept[0].1.raw().unwrap();
    let Err(error @ Error::OutOfMemory { .. }) = gpu.alloc::<u8>(60 * MIB) else {
        panic!("it fits")
    };
    let message = error.to_string();
    // Each figure is rounded to a tenth of its unit.
    let (mut sum, mut tolerance) = (0.0, 0.0);
    for line in message.lines().filter(|line| line.starts_with("  ")) {
        let mut words = line.split_whitespace();
        let size: f64 = words.next().unwrap().parse().unwrap();
        let unit = words.next().unwrap();
        let unit = 1 << (10 * ["B", "KiB", "MiB"].iter().position(|&it| it == unit).unwrap());
        (sum, tolerance) = (sum + size * unit as f64, tolerance + 0.05 * unit as f64);
    }
    assert!((sum - gpu.memory().reserved as f64).abs() <= tolerance, "{message}");
    for part in ["padding", "free in shared pages", "free in pages that hold"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn small_buffers_and_temporaries_close_to_the_limit_share_driver_allocations() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(LIMIT));
    let _large = gpu.alloc::<u8>(60 * MIB).unwrap();
    let small: Vec<_> = (0..10_000).map(|_| gpu.zeros::<f32>(4).unwrap()).collect();
    let frame = gpu.frame();
    (0..4000).for_each(|_| _ = frame.zeros::<f32>(4).unwrap());
    assert_eq!(small[9999].to_vec().unwrap(), [0.0; 4]);
    let (memory, activity) = (gpu.memory(), gpu.activity());
    assert!(memory.driver_allocations < 30 && activity.submits < 1000, "{memory:?} {activity:?}");
}

#[test]
fn dropped_memory_that_the_device_still_uses_stays_within_the_idle_limit_and_two_requests() {
    let (idle_limit, largest) = (32 * MIB, 8 * MIB);
    let gpu = gpu_with(|builder, _| builder.idle_limit(idle_limit as u64));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut x = gpu.zeros::<u32>(random.usize(1..largest / 4)).unwrap();
        gpu.frame().run(1, Slow { x: &mut x }).unwrap();
    }
    assert!(gpu.memory().peak_reserved as usize <= idle_limit + 2 * largest, "{:?}", gpu.memory());
}

#[test]
fn temporary_textures_past_the_idle_limit_cost_no_driver_allocation_in_any_loop() {
    let gpu = gpu_with(|builder, _| builder.idle_limit(4 << 20));
    let three = |frame: &Frame<'_>, height: usize| {
        let desc = TextureDesc::d2(Format::Rgba32Float, [480, height]);
        (0..3).for_each(|_| frame.clear(&mut frame.texture(desc).unwrap(), 0f32).unwrap());
    };
    let mut arena = gpu.arena(1024).unwrap();
    let loops: [(&str, &mut dyn FnMut()); 4] = [
        ("on a fixed arena", &mut || three(&arena.frame(), 270)),
        ("beside a second frame", &mut || {
            let (first, second) = (gpu.frame(), gpu.frame());
            second.alloc::<u8>(1).unwrap();
            three(&first, 270);
        }),
        ("before a frame without textures", &mut || {
            three(&gpu.frame(), 270);
            gpu.frame().alloc::<u8>(1).unwrap();
        }),
        ("in frames of four sizes", &mut || {
            (270..274).for_each(|height| three(&gpu.frame(), height))
        }),
    ];
    for (name, turn) in loops {
        let allocations = [(); 8].map(|()| {
            turn();
            gpu.wait().unwrap();
            gpu.memory().driver_allocations
        });
        assert_eq!(allocations[3], allocations[7], "{name}");
        // Once frames have stopped asking for them, the idle limit applies.
        (0..100).for_each(|_| _ = gpu.frame().alloc::<u8>(1).unwrap());
        assert!(gpu.memory().reserved <= 8 << 20, "{name}: {:?}", gpu.memory());
    }
}

#[test]
fn a_fixed_arena_serves_the_aligned_copies_of_its_frame_on_a_full_context() {
    under(8 << 20, |gpu| {
        let (x, mut arena) =
            (gpu.upload(&vec![2u32; 100_000]).unwrap(), gpu.arena(1 << 20).unwrap());
        let mut rest = Vec::new();
        for bytes in [MIB, 64 * KIB, 4096, 256, 1] {
            rest.extend(std::iter::from_fn(|| gpu.alloc::<u8>(bytes).ok()));
        }
        let sum = ops::sum(&arena.frame(), &x.view(1..).unwrap()).and_then(|sum| sum.item());
        assert_eq!(sum.unwrap(), 2 * 99_999);

        // With no room left in the arena either, the error names this line and none of ours.
        let frame = arena.frame();
        frame.alloc::<u8>(900 * KIB).unwrap();
        let (refused, line) = (ops::sum(&frame, &x.view(1..).unwrap()), line!());
        assert_fails!(refused, OutOfMemory, format!("at {}:{line}", file!()));
    });
}

#[test]
fn threads_that_each_stay_within_their_share_never_fail_and_lose_nothing() {
    let limit = 8 << 20;
    under(limit, |gpu| {
        let share = limit as usize / 5;
        let work = |thread: usize| {
            let mut random = fastrand::Rng::with_seed(thread as u64);
            for turn in 0..12 {
                let seed = |index: usize| 1000 * thread + 50 * turn + index;
                let make = |index| gpu.upload(&words(seed(index), 30 * KIB)).unwrap();
                let mut kept: Vec<_> = (0..48).map(|index| (index, make(index))).collect();
                kept.retain(|_| random.u8(..8) == 0);
                let frame = gpu.frame();
                let scalar = frame.upload(&words(seed(49), 4)).unwrap();
                frame.nested().zeros::<u8>(share - 256 - kept.len() * 30 * KIB - 256).unwrap();
                kept.iter().for_each(|(index, buffer)| assert_holds(buffer, seed(*index)));
                assert_holds(&scalar, seed(49));
            }
        };
        // Whether anything must move depends on how the threads interleave, so it may take rounds.
        let round = |_| {
            std::thread::scope(|scope| (0..4).for_each(|it| _ = scope.spawn(move || work(it))));
            moves(gpu) > 0
        };
        assert!((0..20).any(round));
    });
}
