//! Sizes of zero, of odd bytes, of `usize::MAX`, and at and one past each limit of the device.

use vkarena::{Area, Context, Format, Grid, Limits, Pitch, Result, TextureDesc};

use crate::assert_fails;
use crate::frames::counted;
use crate::shaders::contract::{Fetch, Needy, needy};
use crate::shaders::core::Count;
use crate::support::{Gpu, gpu, gpu_with, on_every_path};

const MAX: usize = usize::MAX;

fn gpu_with_limits(lower: fn(&mut Limits)) -> Gpu {
    gpu_with(|builder, quirks| (quirks.limits = Some(lower), builder).1)
}

#[test]
fn every_call_takes_nothing_and_issues_nothing() {
    let gpu = gpu();
    let nothing = || -> Result<()> {
        let (mut arena, frame) = (gpu.arena(0)?, gpu.frame());
        let mut owned =
            [gpu.alloc::<u32>(0)?, gpu.zeros(0)?, gpu.upload(&[])?, gpu.host_buffer(0)?];
        let fixed = arena.frame();
        let mut lent = [frame.alloc::<u32>(0)?, frame.upload(&[])?, fixed.zeros(0)?];
        for x in owned.iter_mut().map(|x| &mut **x).chain(lent.iter_mut().map(|x| &mut **x)) {
            x.write(&[])?;
            frame.fill(x, 1)?;
            frame.copy(&gpu.alloc(0)?, x)?;
            let (left, right) = x.split_at_mut(0)?;
            assert!(left.cast::<[u8; 3]>()?.is_empty() && right.to_vec()?.is_empty());
            assert!(x.download()?.wait()?.is_empty() && x.map_mut(|seen| seen.is_empty())?);
        }
        let graph = gpu.record(|frame| frame.copy(&*frame.upload(&[])?, &mut owned[0]))?;
        assert_eq!(graph.scratch_bytes(), 0);
        assert_fails!(fixed.alloc::<u8>(1), OutOfMemory, "arena's 0 B");
        graph.replay(MAX)
    };
    nothing().unwrap();
    assert_eq!((gpu.activity(), gpu.memory().peak_reserved), Default::default());
}

#[test]
fn odd_sizes_side_by_side_keep_their_bytes_at_once_and_recorded() {
    const SIZES: [usize; 7] = [1, 2, 3, 5, 255, 257, 1023];
    on_every_path(|gpu| {
        let mut all = gpu.alloc::<u8>(SIZES.iter().sum()).unwrap();
        let expected: Vec<_> = SIZES.iter().flat_map(|&size| vec![size as u8; size]).collect();
        let gather = |frame: &vkarena::Frame<'_>, all: &mut vkarena::Slice<u8>| {
            let parts = SIZES.map(|size| frame.upload(&vec![size as u8; size]).unwrap());
            frame.fill(all, 0)?;
            let mut start = 0;
            for part in parts {
                frame.copy(&part, &mut *all.view_mut(start..start + part.len())?)?;
                start += part.len();
            }
            Ok(())
        };
        gpu.record(|frame| gather(frame, &mut all)).unwrap().replay(1).unwrap();
        assert_eq!(all.to_vec().unwrap(), expected);
        gather(&gpu.arena(7 * 256 + 1023).unwrap().frame(), &mut all).unwrap();
        assert_eq!(all.to_vec().unwrap(), expected);
    });
}

#[test]
fn lengths_that_overflow_or_pass_the_largest_buffer_are_too_large() {
    let gpu = gpu();
    let most = gpu.device().limits.buffer_bytes;
    let mut arena = gpu.arena(0).unwrap();
    // The last two wrap to a size that would fit.
    for len in [most as usize / 8 + 1, MAX, MAX / 8, MAX / 8 + 1, MAX / 8 + 2] {
        let (len_text, most_text) = (len.to_string(), most.to_string());
        assert_fails!(gpu.alloc::<u64>(len), TooLarge, len_text, most_text);
        assert_fails!(gpu.zeros::<u64>(len), TooLarge);
        assert_fails!(gpu.host_buffer::<u64>(len), TooLarge);
        assert_fails!(gpu.frame().zeros::<u64>(len), TooLarge);
        assert_fails!(arena.frame().alloc::<u64>(len), TooLarge);
        assert_fails!(gpu.record(|frame| frame.alloc::<u64>(len).map(drop)), TooLarge);
    }
    assert_fails!(gpu.alloc::<u8>(most as usize + 1), TooLarge);
    assert_fails!(gpu.arena(gpu.device().memory_bytes + 1), TooLarge);
    assert_fails!(gpu.arena(u64::MAX), TooLarge);
    assert_eq!(gpu.memory().driver_allocations, 0);
}

#[test]
fn huge_textures_areas_pitches_and_grids_are_refused() {
    let gpu = gpu();
    let (limits, format, frame) = (gpu.device().limits, Format::R8Uint, gpu.frame());
    let past = |limit: u32| limit as usize + 1;
    for desc in [
        TextureDesc::d1(format, past(limits.texture_1d)),
        TextureDesc::d2(format, [1, past(limits.texture_2d)]),
        TextureDesc::d3(format, [1, 1, past(limits.texture_3d)]),
        TextureDesc::d1(format, 1).with_layers(past(limits.texture_layers)),
        TextureDesc::d3(Format::Rgba32Uint, [limits.texture_3d as usize; 3]),
        TextureDesc::d2(format, [MAX; 2]).with_layers(MAX).with_all_levels(),
        TextureDesc::d1(format, (u32::MAX as usize).saturating_add(2)),
    ] {
        assert_fails!(gpu.texture(desc), TooLarge);
        assert_fails!(frame.texture(desc), TooLarge);
        assert_fails!(gpu.upload_texture(desc, &[0u8]), TooLarge);
    }
    let desc = TextureDesc::d2(format, [2, 2]);
    assert_fails!(gpu.texture(desc.with_levels(MAX)), InvalidArgument);
    assert_fails!(gpu.texture(desc.with_layers(0)), InvalidArgument);

    let (mut image, mut x) = (gpu.texture(desc).unwrap(), gpu.zeros::<u32>(1).unwrap());
    let before = gpu.activity();
    assert_fails!(image.level(MAX), InvalidArgument);
    assert_fails!(image.split_levels_mut(MAX), InvalidArgument);
    assert_fails!(image.to_vec::<()>(), InvalidArgument);
    for area in [Area::new([MAX; 3], [1; 3]), Area::new([1, 0, 0], [MAX, 1, 1])] {
        assert_fails!(image.download_area::<u8>(area), InvalidArgument);
    }
    assert_fails!(image.download_area::<u8>(Area::all().with_layers(0..MAX)), InvalidArgument);
    for pitch in [Pitch::rows(MAX), Pitch::rows(MAX).with_rows_per_slice(MAX)] {
        assert_fails!(frame.copy_to_image(&x, pitch, &mut image, Area::all()), TooLarge);
    }
    let [_, tall, deep] = limits.groups.map(past);
    for groups in [[1, tall, 1], [1, 1, deep], [MAX, 1, 1], [MAX; 3]] {
        assert_fails!(frame.run(Grid::groups(groups), Count { x: &mut x, step: 1 }), TooLarge);
    }
    assert_eq!(gpu.activity(), before);
}

#[test]
fn the_longest_texture_of_each_kind_is_right_at_its_last_texel() {
    let gpu = gpu();
    let (limits, format) = (gpu.device().limits, Format::R8Uint);
    for desc in [
        TextureDesc::d1(format, limits.texture_1d as usize),
        TextureDesc::d2(format, [1, limits.texture_2d as usize]),
        TextureDesc::d3(format, [1, 1, limits.texture_3d as usize]),
        TextureDesc::d1(format, 1).with_layers(limits.texture_layers as usize),
    ] {
        let texels: Vec<_> = (0..desc.bytes()).map(|index| (index % 251) as u8).collect();
        assert!(gpu.upload_texture(desc, &texels).unwrap().to_vec::<u8>().unwrap() == texels);
    }
}

#[test]
fn buffers_bindings_and_texels_work_at_their_limit_and_not_one_past_it() {
    let gpu = gpu_with_limits(|limits| {
        (limits.buffer_bytes, limits.binding_bytes, limits.texel_elements) = (1 << 16, 4096, 100);
    });
    let (mut x, frame) = (gpu.zeros::<u32>(1 << 14).unwrap(), gpu.frame());
    assert_fails!(gpu.alloc::<u8>((1 << 16) + 1), TooLarge, "65536");
    let mut count = |len| frame.run(len, Count { x: &mut x.view_mut(..len)?, step: 1 });
    count(1024).unwrap();
    assert_fails!(count(1025), TooLarge, "4100", "4096");
    let (from, mut to) = x.split_at_mut(512).unwrap();
    let mut fetch = |len| {
        let (from, to) = (from.view(..len)?, &mut *to.view_mut(..len)?);
        frame.run(len, Fetch { from: from.texels(Format::R32Uint), to })
    };
    fetch(100).unwrap();
    assert_fails!(fetch(101), TooLarge, "101", "100");
    let seen = x.to_vec().unwrap();
    assert_eq!([seen[611], seen[612], seen[1023], seen[1024]], [counted(1, [1]), 1, 1, 0]);

    // Arenas and graphs may hold more than one buffer can.
    let mut arena = gpu.arena(3 << 16).unwrap();
    let mut chain = |frame: &vkarena::Frame<'_>| {
        let mut parts = [frame.alloc(1 << 14)?, frame.alloc(1 << 14)?, frame.alloc(1 << 14)?];
        parts.iter_mut().try_for_each(|part| frame.copy(&x, part))?;
        frame.fill(&mut x, 0)?;
        parts.iter().try_for_each(|part| frame.copy(part, &mut x))
    };
    chain(&arena.frame()).and_then(|()| chain(&gpu.frame())).unwrap();
    let graph = gpu.record(chain).unwrap();
    graph.replay(1).unwrap();
    assert!(graph.scratch_bytes() == 3 << 16 && x.to_vec().unwrap() == seen);
}

fn run_needy(gpu: &Context) -> Result<u32> {
    let texture = gpu.upload_texture(TextureDesc::d2(Format::R32Uint, [1, 1]), &[100u32])?;
    let (mut sum, params) = (gpu.zeros(1)?, needy::Params::new([0, 0, 0, 10]));
    let kernel = Needy { sum: &mut sum, params, sampled: &texture, stored: &texture, more: 1 };
    gpu.frame().run(1, kernel)?;
    sum.item()
}

#[test]
fn a_kernel_runs_with_exactly_what_it_needs_and_not_with_one_less() {
    let exact = gpu_with_limits(|limits| {
        (limits.group_size, limits.group_invocations, limits.shared_bytes) = ([2; 3], 8, 32);
        (limits.push_bytes, limits.uniform_bytes) = (4, 16);
        (limits.kernel_buffers, limits.kernel_uniforms) = (1, 1);
        (limits.kernel_samplers, limits.kernel_images) = (1, 1);
    });
    assert_eq!(run_needy(&exact).unwrap(), 8 * 211);

    type Lower = fn(&mut Limits);
    let one_less: [(&str, Lower); 9] = [
        ("2 invocations along its group's z", |limits| limits.group_size[2] = 1),
        ("8 invocations in a group", |limits| limits.group_invocations = 7),
        ("32 bytes of shared memory", |limits| limits.shared_bytes = 31),
        ("4 bytes of push constants", |limits| limits.push_bytes = 3),
        ("16 bytes in a uniform block", |limits| limits.uniform_bytes = 15),
        ("1 buffers", |limits| limits.kernel_buffers = 0),
        ("1 uniform blocks", |limits| limits.kernel_uniforms = 0),
        ("1 samplers", |limits| limits.kernel_samplers = 0),
        ("1 storage images", |limits| limits.kernel_images = 0),
    ];
    for (need, lower) in one_less {
        assert_fails!(run_needy(&gpu_with_limits(lower)), TooLarge, need);
    }
}
