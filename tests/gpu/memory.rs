//! The memory contract, as the context's own statistics show it. `tests/faults` counts the same
//! at the driver.

use vkarena::{Buffer, Context, Error, Format, HolderKind, Result, TextureDesc};

use crate::assert_fails;
use crate::frames::{counted, mix};
use crate::shaders::core::{Bytes, Count, Slow};
use crate::support::{
    gpu, gpu_with, if_supported, on_every_path, on_every_path_with, short_or_long,
};

const MIB: usize = 1 << 20;

fn at(line: u32) -> String {
    format!("{}:{line}", file!())
}

/// A texture of that many MiB, with sides that no driver pads.
fn picture(mib: usize) -> TextureDesc {
    TextureDesc::d2(Format::Rgba32Uint, [256, 256 * mib])
}

#[test]
fn the_peak_of_a_create_use_drop_loop_does_not_depend_on_its_length() {
    on_every_path(|gpu| {
        let mut x = gpu.zeros::<u32>(20_000).unwrap();
        let after = [3, 300].map(|steps| {
            for _ in 0..steps {
                let mut next = gpu.alloc(x.len()).unwrap();
                mix(&gpu.frame(), &x, &mut next, 1).unwrap();
                x = next;
                gpu.texture(TextureDesc::d2(Format::R32Uint, [40, 30])).unwrap();
            }
            gpu.memory()
        });
        assert_eq!(after[0], after[1]);
        assert!(x.to_vec().unwrap() == [303; 20_000]);
    });
}

#[test]
fn dropped_bytes_are_reused_at_once_and_the_old_work_spares_the_new_owner() {
    on_every_path(|gpu| {
        let mut old = gpu.zeros::<u32>(MIB / 4).unwrap();
        gpu.wait().unwrap();
        gpu.frame().run(1, Slow { x: &mut old }).unwrap();
        gpu.frame().run(64, Count { x: &mut old, step: 1 }).unwrap();
        let before = (gpu.memory(), gpu.activity().submits);
        drop(old);
        assert_eq!(gpu.memory().used, 0);
        let mut new = gpu.alloc::<u32>(MIB / 4).unwrap();
        assert_eq!((gpu.memory(), gpu.activity().submits), before);
        new.view_mut(..32).unwrap().write(&[7; 32]).unwrap();
        new.view_mut(32..64).unwrap().map_mut(|values| values.fill(7)).unwrap();
        gpu.wait().unwrap();
        assert_eq!(new.view(..64).unwrap().to_vec().unwrap(), [7; 64]);
    });
}

#[test]
fn bytes_past_the_idle_limit_go_back_at_the_drop_or_once_the_device_is_done() {
    let gpu = gpu_with(|builder, _| builder.idle_limit(8 << 20));
    let reserved = || gpu.memory().reserved as usize / MIB;
    drop([4, 4, 4].map(|mib| gpu.alloc::<u8>(mib * MIB).unwrap()));
    assert_eq!(reserved(), 8);
    gpu.trim().unwrap();

    let mut busy = gpu.alloc::<u32>(4 * MIB).unwrap();
    gpu.frame().run(1, Slow { x: &mut busy }).unwrap();
    drop(busy);
    assert_eq!(reserved(), 16, "its work has not run");
    gpu.flush().unwrap();
    let start = std::time::Instant::now();
    while reserved() > 0 {
        assert!(start.elapsed().as_secs() < 60, "asking is a call, and should have freed it");
        std::thread::yield_now();
    }
}

#[test]
fn trim_reaches_zero_and_spares_what_is_alive() {
    on_every_path(|gpu| {
        let work = || -> Result<Buffer<u32>> {
            let (mut x, mut arena) = (gpu.upload(&vec![1; MIB])?, gpu.arena(1 << 20)?);
            let (frame, _host) = (gpu.frame(), gpu.host_buffer::<u8>(5)?);
            frame.clear(&mut frame.texture(picture(1))?, 1u32)?;
            mix(&frame, &arena.frame().zeros(9)?, &mut x.view_mut(1..10)?, 2)?;
            gpu.record(|frame| frame.copy(&*frame.upload(&[3])?, &mut *x.view_mut(..1)?))?
                .replay(2)?;
            drop((frame.zeros::<u8>(MIB)?.download()?, gpu.texture(picture(2))?));
            Ok(x)
        };
        let x = work().unwrap();
        gpu.trim().unwrap();
        assert_eq!((gpu.memory().used, gpu.memory().reserved), (4 << 20, 4 << 20));
        assert_eq!(x.view(..11).unwrap().to_vec().unwrap(), [3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1]);
        drop(x);
        gpu.trim().unwrap();
        assert_eq!((gpu.memory().used, gpu.memory().reserved), (0, 0));
    });
}

#[test]
fn nine_tenths_of_a_limit_can_be_filled_and_still_be_read_back() {
    let limit = 256 << 20;
    let test = |gpu: &Context| {
        let mut held = Vec::new();
        let (refusal, line) = loop {
            let (made, line) = (gpu.alloc::<u32>(3 * MIB / 4), line!());
            let Ok(mut buffer) = made else { break (made, line) };
            gpu.frame().fill(&mut buffer, held.len() as u32).unwrap();
            held.push(buffer);
        };
        let Err(Error::OutOfMemory { requested, holders, .. }) = &refusal else {
            panic!("{refusal:?}")
        };
        assert_eq!((*requested, holders.len(), holders[0].count), (3 << 20, 1, held.len()));
        let first_line = format!("out of device memory: asked for 3.0 MiB at {}, with", at(line));
        let row = format!("{} buffers   {}", held.len(), at(line));
        assert_fails!(refusal, OutOfMemory, first_line, "of the 256.0 MiB limit in use", row);
        assert!(gpu.memory().used >= limit / 10 * 9, "{:?}", gpu.memory());

        // Not even the last byte that a buffer can have keeps a result from being read.
        let mut crumbs = Vec::new();
        for bytes in [MIB, 64 << 10, 4096, 256] {
            crumbs.extend(std::iter::from_fn(|| gpu.alloc::<u8>(bytes).ok()));
        }
        for (value, buffer) in (0..).zip(&held) {
            assert!(buffer.to_vec().unwrap() == vec![value; buffer.len()], "buffer {value}");
        }
        assert!(gpu.memory().peak_reserved <= limit);
    };
    on_every_path_with(|builder| builder.memory_limit(limit), test);
}

#[test]
fn idle_memory_of_any_kind_makes_way_before_a_limit_is_reported() {
    type Use = fn(&Context, usize) -> Result<()>;
    let uses: [(&str, Use); 7] = [
        ("a buffer", |gpu, mib| gpu.alloc::<u8>(mib * MIB).map(drop)),
        ("a texture", |gpu, mib| gpu.texture(picture(mib)).map(drop)),
        ("a temporary", |gpu, mib| gpu.frame().alloc::<u8>(mib * MIB).map(drop)),
        ("a temporary texture", |gpu, mib| gpu.frame().texture(picture(mib)).map(drop)),
        ("an arena", |gpu, mib| gpu.arena((mib * MIB) as u64).map(drop)),
        ("a host buffer", |gpu, mib| gpu.host_buffer::<u8>(mib * MIB).map(drop)),
        ("a graph", |gpu, mib| {
            gpu.record(|frame| frame.zeros::<u8>(mib * MIB).map(drop)).map(drop)
        }),
    ];
    let gpu = gpu_with(|builder, _| builder.memory_limit(8 << 20));
    for (first, earlier) in uses {
        for (second, later) in uses {
            earlier(&gpu, 4).unwrap();
            later(&gpu, 6).unwrap_or_else(|error| panic!("{second} after {first}: {error}"));
            gpu.trim().unwrap();
        }
    }
    assert!(gpu.memory().peak_reserved <= 8 << 20);
}

#[test]
fn a_200_mib_buffer_fits_a_256_mib_limit_right_after_a_120_mib_frame() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(256 << 20));
    let frame = gpu.frame();
    for _ in 0..12 {
        frame.zeros::<u8>(10 * MIB).unwrap();
    }
    assert_fails!(gpu.alloc::<u8>(200 * MIB), OutOfMemory, "1 frame");
    drop(frame);
    let mut large = gpu.alloc::<u8>(200 * MIB).unwrap();
    let mut last = large.view_mut(200 * MIB - 1..).unwrap();
    gpu.frame().fill(&mut last, 9).unwrap();
    assert_eq!(last.item().unwrap(), 9);
    assert!(gpu.memory().peak_reserved <= 256 << 20);
}

#[test]
fn the_textures_that_earlier_frames_left_make_way_beside_an_open_frame() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(8 << 20));
    gpu.frame().texture(picture(4)).unwrap();
    let frame = gpu.frame();
    frame.alloc::<u8>(1).unwrap();
    assert_eq!(gpu.alloc::<u8>(6 * MIB).unwrap().len(), 6 * MIB);
}

#[test]
fn a_few_small_buffers_pin_little_and_any_limit_holds() {
    let gpu = gpu();
    let _small = [(); 8].map(|()| gpu.alloc::<u8>(256).unwrap());
    assert!(gpu.memory().reserved <= 4 << 20, "{:?}", gpu.memory());

    for (limit, fits) in [(0, false), (64 << 10, true)] {
        let gpu = gpu_with(|builder, quirks| {
            quirks.force_staging = true;
            builder.memory_limit(limit)
        });
        let back = gpu.upload(&[5u8; 50_000]).and_then(|buffer| buffer.to_vec());
        match fits {
            true => assert!(back.unwrap() == [5; 50_000]),
            false => assert_fails!(back, OutOfMemory, "of the 0 B limit"),
        }
        assert!(gpu.memory().peak_reserved <= limit);
    }
}

#[test]
fn holders_are_listed_by_line_largest_first_and_add_up_to_what_is_used() {
    let gpu = gpu();
    let line = line!();
    let buffers = [(); 3].map(|()| gpu.zeros::<u8>(1 << 20).unwrap());
    let texture = gpu.texture(picture(2)).unwrap();
    let arena = gpu.arena(1 << 20).unwrap();
    let frame = gpu.frame();
    let download = frame.zeros::<u8>(5000).unwrap().download().unwrap();
    let graph = gpu.record(|frame| frame.zeros::<u8>(1024).map(drop)).unwrap();

    let holders = gpu.holders();
    assert!(holders.iter().all(|holder| holder.site.file() == file!()));
    let rows: Vec<_> = holders.iter().map(|h| (h.site.line() - line, h.kind, h.count)).collect();
    use HolderKind as Kind;
    let kinds =
        [Kind::Buffer, Kind::Texture, Kind::Arena, Kind::Frame, Kind::Download, Kind::Graph];
    assert_eq!(
        rows,
        (1..).zip(kinds).zip([3, 1, 1, 1, 1, 1]).map(|((a, b), c)| (a, b, c)).collect::<Vec<_>>()
    );
    assert_eq!([holders[0].bytes, holders[4].bytes], [3 << 20, 5000]);
    assert_eq!(holders.iter().map(|holder| holder.bytes).sum::<u64>(), gpu.memory().used);
    drop((buffers, texture, arena, frame, download, graph));
    assert_eq!((gpu.holders(), gpu.memory().used), (vec![], 0));
}

#[test]
fn a_shutdown_with_live_handles_names_them_and_they_go_on_working() {
    let gpu = crate::support::builder(|builder, _| builder).build().unwrap();
    let (buffer, buffer_line) = (gpu.upload(&[1u32, 2]).unwrap(), line!());
    let (empty, empty_line) = (gpu.alloc::<u8>(0).unwrap(), line!());
    let (clone, clone_line) = (gpu.clone(), line!());
    let rows = [("buffer ", buffer_line), ("buffer ", empty_line), ("context", clone_line)]
        .map(|(kind, line)| format!("1 {kind}   {}", at(line)));
    assert_fails!(gpu.shutdown(), StillInUse, rows[0], rows[1], rows[2]);
    assert_eq!(buffer.to_vec().unwrap(), [1, 2]);
    drop((buffer, empty));
    clone.shutdown().unwrap();
}

#[test]
fn many_runs_on_one_frame_retire_their_uniforms_and_aligned_copies() {
    on_every_path(|gpu| {
        let (mut x, frame) = (gpu.zeros::<u32>(9).unwrap(), gpu.frame());
        let (mut y, steps) = (frame.zeros::<u32>(8).unwrap(), short_or_long(600, 20_000));
        let after = [1, steps].map(|steps| {
            for _ in 0..steps {
                mix(&frame, &x.view(1..).unwrap(), &mut y, 1).unwrap();
                mix(&frame, &y, &mut x.view_mut(1..).unwrap(), 1).unwrap();
            }
            gpu.memory()
        });
        assert_eq!(after[0], after[1]);
        assert_eq!(y.to_vec().unwrap(), [2 * steps + 1; 8]);
    });
}

/// Where bounds are not exact the overrun may land in the sibling, but never under its reference.
#[test]
fn a_kernel_that_overruns_a_view_changes_no_mapped_sibling_and_no_other_buffer() {
    on_every_path(|gpu| {
        let [before, mut bytes, after] = [(); 3].map(|()| gpu.zeros::<u8>(1024).unwrap());
        let (mut left, right) = bytes.split_at_mut(256).unwrap();
        let prepared = gpu.prepare::<Bytes>(());
        let Some(()) = if_supported(gpu, gpu.device().features.i8, prepared) else { return };
        let overrun = |mapped: &[u8]| {
            gpu.frame().run(1 << 16, Bytes { x: &mut left, value: 1 }).unwrap();
            gpu.wait().unwrap();
            std::hint::black_box(mapped).iter().all(|&byte| byte == 0)
        };
        assert!(right.map(overrun).unwrap());
        assert_eq!(left.to_vec().unwrap(), [1; 256]);
        assert_eq!([before.to_vec().unwrap(), after.to_vec().unwrap()], [[0; 1024]; 2]);
    });
}

#[test]
fn a_map_waits_for_a_kernel_of_the_blocks_last_owner_that_could_stray_into_it() {
    for (exact, bound, mapped) in [(true, 0..4001, 4002), (false, 3840..4001, 0)] {
        let gpu = gpu_with(|builder, quirks| (quirks.no_robustness2 = !exact, builder).1);
        let mut old = gpu.alloc::<u8>(4001).unwrap();
        let ran = gpu.frame().run(4096, Bytes { x: &mut old.view_mut(bound).unwrap(), value: 1 });
        let Some(()) = if_supported(&gpu, gpu.device().features.i8, ran) else { return };
        drop(old);
        let new = gpu.alloc::<u8>(if exact { 4004 } else { 3700 }).unwrap();
        let submits = new.view(mapped..).unwrap().map(|_| gpu.activity().submits).unwrap();
        assert!(submits >= 1, "exact bounds: {exact}");
    }
}

#[test]
fn forgotten_handles_leak_their_bytes_and_nothing_else_goes_wrong() {
    let gpu = gpu();
    let mut x = gpu.zeros::<u32>(4).unwrap();
    let graph = gpu.record(|frame| frame.run(4, Count { x: &mut x, step: 1 })).unwrap();
    graph.replay(2).unwrap();
    let frame = gpu.frame();
    frame.copy(&x, &mut frame.alloc(4).unwrap()).unwrap();
    std::mem::forget((frame, graph, x.download().unwrap()));
    gpu.trim().unwrap();
    gpu.frame().run(4, Count { x: &mut x, step: 2 }).unwrap();
    assert_eq!(x.to_vec().unwrap(), [counted(0, [1, 1, 2]); 4]);
    drop(x);
    gpu.close_with_leaks(4);
}

#[test]
fn cached_constants_are_made_once_and_are_idle_memory_between_uses() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(8 << 20).idle_limit(3 << 20));
    let made = std::cell::Cell::new(0);
    let table =
        |key: u8| gpu.cached(&[key], || (made.set(made.get() + 1), vec![key; 1 << 20]).1).unwrap();
    let (first, again) = (table(1), table(1));
    assert_eq!((made.get(), gpu.memory().used), (1, 1 << 20));
    drop((first, again));
    assert_eq!((gpu.holders(), gpu.memory().used), (vec![], 0));
    assert_fails!(gpu.cached::<[u8; 3]>(&[1], Vec::new), InvalidArgument, "whole number");

    // Three fit the idle limit, and the one that was used longest ago goes.
    [2, 3, 1, 4, 1, 3]
        .into_iter()
        .for_each(|key| assert!(table(key).to_vec().unwrap() == vec![key; 1 << 20]));
    assert_eq!(made.get(), 4);
    drop(table(2));
    assert_eq!(made.get(), 5);

    // A graph keeps what it uses, and a full context takes back the rest.
    let mut copy = gpu.alloc(4).unwrap();
    let graph = gpu.record(|frame| frame.copy(&*table(9).view(..4)?, &mut copy)).unwrap();
    drop(gpu.alloc::<u8>(5 << 20).unwrap());
    graph.replay(1).unwrap();
    assert_eq!(copy.to_vec().unwrap(), [9; 4]);
    drop((graph, copy, table(2)));
    gpu.trim().unwrap();
    assert_eq!((made.get(), gpu.memory().reserved), (7, 0));
    drop(table(1));
}
