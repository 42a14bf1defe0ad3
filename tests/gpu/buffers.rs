//! Buffers and views: the host's reads and writes, and exact bytes at any offset.

use bytemuck::{Pod, Zeroable};
use vkarena::{Context, bytemuck};

use crate::assert_fails;
use crate::shaders::core::{Bytes, Count, Length, Lengths};
use crate::support::{
    all_fallbacks, gpu, gpu_with, if_supported, on_every_path, on_every_path_with,
};

fn noise(len: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[test]
fn any_length_comes_back_by_each_kind_of_read() {
    on_every_path(|gpu| {
        for len in [0, 1, 3, 4, 255, 257, 70_001, (2 << 20) + 1] {
            let data = noise(len, len as u64);
            let (buffer, mut read, mut waited) =
                (gpu.upload(&data).unwrap(), vec![0; len], vec![0; len]);
            buffer.read(&mut read).unwrap();
            buffer.download().unwrap().wait_into(&mut waited).unwrap();
            assert!(read == data && waited == data && buffer.to_vec().unwrap() == data, "{len}");
            assert!(buffer.map(|seen| seen == data).unwrap());
            assert!(gpu.zeros::<u8>(len).unwrap().to_vec().unwrap() == vec![0; len]);
        }
    });
}

#[test]
fn a_transfer_larger_than_the_ring_is_whole_with_and_without_threads() {
    let data = noise((40 << 20) + 13, 1);
    for threads in [1, 8] {
        on_every_path_with(
            |builder| builder.copy_threads(threads),
            |gpu| {
                let mut buffer = gpu.zeros::<u8>(data.len() + 5).unwrap();
                buffer.view_mut(3..data.len() + 3).unwrap().write(&data).unwrap();
                let back = buffer.to_vec().unwrap();
                assert!(back[3..data.len() + 3] == data && back[..3] == [0; 3]);
                // Writes and reads may have a ring each.
                assert!(gpu.memory().peak_reserved <= (42 + 2 * 32 + 1) << 20);
            },
        );
    }
}

#[test]
fn a_buffer_is_refilled_with_shorter_data_mapped_and_read_twice() {
    on_every_path(|gpu| {
        let mut buffer = gpu.upload(&[1u32, 2, 3, 4]).unwrap();
        buffer.view_mut(..2).unwrap().write(&[7, 8]).unwrap();
        buffer.map_mut(|values| values[3] += 10).unwrap();
        assert_eq!([buffer.to_vec().unwrap(), buffer.to_vec().unwrap()], [[7, 8, 3, 14]; 2]);
        assert_eq!(buffer.view(2..=2).unwrap().item().unwrap(), 3);
    });
}

#[test]
fn a_host_buffer_maps_in_place_with_no_copy() {
    on_every_path(|gpu| {
        let mut host = gpu.host_buffer::<u32>(100).unwrap();
        gpu.frame().run(100, Count { x: &mut host, step: 5 }).unwrap();
        let copies = gpu.activity().copies;
        let address = host.map_mut(|values| (values[0] = 1, values.as_ptr() as usize).1).unwrap();
        host.map(|values| assert!(values.as_ptr() as usize == address && values[..2] == [1, 5]))
            .unwrap();
        assert_eq!(gpu.activity().copies, copies);
    });
}

#[test]
fn a_map_is_aligned_for_any_type_at_any_offset() {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "vkarena::bytemuck")]
    #[repr(C, align(8192))]
    struct Page([u8; 8192]);

    on_every_path(|gpu| {
        let data = noise(8193, 2);
        let (_first, bytes) = (gpu.upload(&data).unwrap(), gpu.upload(&data).unwrap());
        let (words, page) = (bytes.view(1..).unwrap(), bytes.view(..8192).unwrap());
        let is_right = |words: &[u64]| {
            words.as_ptr().is_aligned() && bytemuck::cast_slice::<_, u8>(words) == &data[1..]
        };
        assert!(words.cast::<u64>().unwrap().map(is_right).unwrap());
        let is_right = |pages: &[Page]| pages.as_ptr().is_aligned() && pages[0].0 == data[..8192];
        assert!(page.cast::<Page>().unwrap().map(is_right).unwrap());
    });
}

fn fills_exactly<const N: usize>(gpu: &Context, value: [u8; N]) {
    for (start, count) in [(0, 1), (1, 1), (2, 3), (3, 0), (4, 8), (5, 701)] {
        let mut expected = noise(start + count * N + 7, 3);
        let mut buffer = gpu.upload(&expected).unwrap();
        let mut part = buffer.view_mut(start..start + count * N).unwrap().into_cast().unwrap();
        gpu.frame().fill(&mut part, value).unwrap();
        expected[start..start + count * N].copy_from_slice(&value.repeat(count));
        assert!(buffer.to_vec().unwrap() == expected, "{value:?} × {count} at {start}");
    }
}

#[test]
fn a_fill_writes_exactly_its_bytes_with_a_value_of_any_size() {
    on_every_path(|gpu| {
        fills_exactly(gpu, [9]);
        fills_exactly(gpu, [1, 2]);
        fills_exactly(gpu, [1, 2, 3]);
        fills_exactly(gpu, [1, 2, 3, 4]);
        fills_exactly(gpu, [1, 2, 1, 2, 1, 2]);
        fills_exactly(gpu, [1, 2, 3, 4, 5, 6, 7, 8]);
        fills_exactly::<1500>(gpu, std::array::from_fn(|i| (i % 251) as u8));
    });
}

#[test]
fn a_kernel_on_each_half_of_a_split_leaves_the_other_alone() {
    on_every_path(|gpu| {
        let (mut bytes, frame) = (gpu.zeros::<u8>(11).unwrap(), gpu.frame());
        let (mut left, mut right) = bytes.split_at_mut(5).unwrap();
        let ran = frame.run(6, Bytes { x: &mut right, value: 2 });
        let Some(()) = if_supported(gpu, gpu.device().features.i8, ran) else { return };
        frame.run(5, Bytes { x: &mut left, value: 1 }).unwrap();
        assert_eq!(bytes.to_vec().unwrap(), [1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2]);
    });
}

#[test]
fn a_view_at_any_offset_binds_and_only_a_misaligned_one_is_copied() {
    on_every_path(|gpu| {
        let mut expected: Vec<u32> = (0..200).collect();
        let mut buffer = gpu.upload(&expected).unwrap();
        for start in [0, 1, 3, 4, 64, 65] {
            let (mut view, before) = (buffer.view_mut(start..start + 70).unwrap(), gpu.activity());
            gpu.frame().run(70, Count { x: &mut view, step: 1 }).unwrap();
            let aligned = (4 * start as u64).is_multiple_of(gpu.device().limits.binding_alignment);
            assert_eq!(
                (view.is_aligned(), gpu.activity().realigned - before.realigned),
                (aligned, u64::from(!aligned))
            );
            expected[start..start + 70].iter_mut().for_each(|x| *x = 3 * *x + 1);
        }
        assert_eq!(buffer.to_vec().unwrap(), expected);
    });
}

#[test]
fn an_empty_view_binds_with_a_length_of_zero() {
    on_every_path(|gpu| {
        let (mut full, mut seen, frame) =
            (gpu.upload(&[5u32; 8]).unwrap(), gpu.upload(&[9u32; 2]).unwrap(), gpu.frame());
        frame.run(64, Count { x: &mut full.view_mut(4..4).unwrap(), step: 1 }).unwrap();
        for x in [&*gpu.alloc(0).unwrap(), &frame.alloc(0).unwrap(), &full.view(8..).unwrap()] {
            frame.fill(&mut seen, 9).unwrap();
            frame.run(1, Length { x, seen: &mut seen }).unwrap();
            assert_eq!(seen.to_vec().unwrap(), [0, 0]);
        }
        assert_eq!(full.to_vec().unwrap(), [5; 8]);
    });
}

#[test]
fn a_length_that_the_driver_cannot_be_trusted_with_is_written_into_the_kernel() {
    let gpu = gpu_with(|builder, quirks| (quirks.lengths_fail_from = Some(64), builder).1);
    let (words, mut seen) =
        (gpu.upload(&(0..99).collect::<Vec<u32>>()).unwrap(), gpu.zeros(2).unwrap());
    for len in [15, 16, 99, 16] {
        let x = words.view(..len).unwrap();
        gpu.frame().run(1, Length { x: &x, seen: &mut seen }).unwrap();
        assert_eq!(seen.to_vec().unwrap(), [len as u32, len as u32 - 1]);
        let (small, frame) = (words.view(..3).unwrap(), gpu.frame());
        frame.run(1, Lengths { headed: &x, many: [&small, &small], seen: &mut seen }).unwrap();
        assert_eq!(seen.to_vec().unwrap(), [(len as u32 - 2) / 2, 3]);
    }
    let kernel = Lengths { headed: &words, many: [&words, &words], seen: &mut seen };
    assert_fails!(gpu.frame().run(1, kernel), TooLarge, "`many`", "pass the length");
}

#[test]
fn a_download_holds_the_values_of_its_moment_and_outlives_their_frame() {
    on_every_path(|gpu| {
        let download = {
            let frame = gpu.frame();
            let mut x = frame.upload(&[1u32, 2]).unwrap();
            let download = x.download().unwrap();
            frame.fill(&mut x, 0).unwrap();
            download
        };
        gpu.frame().upload(&[7u32, 7]).unwrap();
        while !download.is_ready().unwrap() {
            std::thread::yield_now();
        }
        assert_eq!(download.wait().unwrap(), [1, 2]);
    });
}

#[test]
fn a_read_inside_a_map_and_many_kept_downloads_do_not_starve_staging() {
    let gpu = gpu_with(|builder, quirks| (all_fallbacks(quirks), builder).1);
    let data = noise(300_000, 4);
    let (a, b) = (gpu.upload(&data).unwrap(), gpu.upload(&data).unwrap());
    let downloads: Vec<_> = (0..150).map(|_| a.download().unwrap()).collect();
    std::mem::forget(b.download().unwrap());
    assert!(a.map(|_| b.map(|_| a.to_vec().unwrap() == data).unwrap()).unwrap());
    assert!(downloads.into_iter().all(|download| download.wait().unwrap() == data));
    drop((a, b));
    gpu.close_with_leaks(1);
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn bad_ranges_lengths_and_casts_are_refused_and_change_nothing() {
    let (gpu, other) = (gpu(), gpu());
    let mut buffer = gpu.upload(&[1u32, 2, 3]).unwrap();
    let (mut longer, mut foreign) = (gpu.zeros::<u32>(4).unwrap(), other.zeros::<u32>(3).unwrap());
    let before = gpu.activity();
    assert_fails!(buffer.view(..4), InvalidArgument, "0..4", "3 elements");
    assert_fails!(buffer.view(2..1), InvalidArgument, "2..1");
    assert_fails!(buffer.view_mut(..=usize::MAX), InvalidArgument);
    assert_fails!(buffer.split_at_mut(usize::MAX), InvalidArgument);
    assert_fails!(buffer.cast::<u64>(), InvalidArgument, "12 bytes", "u64");
    assert_fails!(buffer.cast_mut::<()>(), InvalidArgument);
    assert_fails!(buffer.write(&[0; 2]), InvalidArgument, "2 elements into 3");
    assert_fails!(buffer.read(&mut [0; 4]), InvalidArgument, "3 elements into 4");
    assert_fails!(buffer.item(), InvalidArgument, "not 3");
    assert_fails!(gpu.frame().copy(&buffer, &mut longer), InvalidArgument, "3 elements into 4");
    assert_fails!(gpu.frame().copy(&foreign, &mut buffer), InvalidArgument, "another Context");
    assert_fails!(gpu.frame().fill(&mut foreign, 1), InvalidArgument, "another Context");
    assert_fails!(
        gpu.frame().run(3, Count { x: &mut foreign, step: 1 }),
        InvalidArgument,
        "`x` of kernel",
        "another Context"
    );
    assert_fails!(gpu.alloc::<()>(1), InvalidArgument, "size zero");
    assert_eq!(gpu.activity(), before);
    assert_eq!(buffer.into_cast::<[u32; 3]>().unwrap().item().unwrap(), [1, 2, 3]);
}

#[test]
fn a_large_copy_by_a_kernel_writes_exactly_its_range_in_a_graph_too() {
    const ROW: usize = 128 << 10;
    let gpu = crate::support::gpu_with(|builder, quirks| {
        quirks.kernel_copy_bytes = Some(ROW as u64);
        quirks.limits = Some(|limits| limits.binding_bytes = 2 * ROW as u64);
        builder.check_access(false)
    });
    let mut random = fastrand::Rng::with_seed(2);
    let mut expected: Vec<u8> = (0..8 * ROW).map(|_| random.u8(..)).collect();
    let mut x = gpu.upload(&expected).unwrap();
    // The source's start, the destination's start in the second half, the length, and the commands.
    let copies =
        [(0, 0, 3 * ROW, 2), (7, 263, 3 * ROW, 3), (4, 8, 3 * ROW, 1), (0, 256, ROW + 1, 2)];
    for (is_recorded, (from, to, len, commands)) in
        [false, true].into_iter().flat_map(|it| copies.map(|copy| (it, copy)))
    {
        let mut copy = |frame: &vkarena::Frame<'_>| {
            let (source, mut destination) = x.split_at_mut(4 * ROW)?;
            frame.copy(&*source.view(from..from + len)?, &mut *destination.view_mut(to..to + len)?)
        };
        let before = gpu.activity();
        match is_recorded {
            true => gpu.record(copy).and_then(|graph| graph.replay(1)).unwrap(),
            false => copy(&gpu.frame()).unwrap(),
        }
        let after = gpu.activity();
        assert_eq!((after.copies - before.copies, after.dispatches), (commands, 0));
        expected.copy_within(from..from + len, 4 * ROW + to);
        assert!(x.to_vec().unwrap() == expected);
    }
}
