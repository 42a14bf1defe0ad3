//! What kernels read from textures, against a CPU reference.

use vkarena::half::f16;
use vkarena::{Address, Context, Coordinates, Filter, Format, Image, TextureDesc};

use crate::shaders::textures::*;
use crate::support::{gpu, on_every_path};

/// Each point is x, y, then depth or layer, then level.
fn sample(gpu: &Context, source: &Image, points: &[[f32; 4]]) -> Vec<[f32; 4]> {
    let (frame, desc, n) = (gpu.frame(), source.desc(), points.len());
    let (at, mut seen) = (frame.upload(points).unwrap(), frame.alloc(n).unwrap());
    macro_rules! run {
        ($kernel:ident) => {
            frame.run(n, $kernel { source, at: &at, seen: &mut seen }).unwrap()
        };
    }
    match (desc.dimensions(), desc.is_layered(), desc.format()) {
        (_, _, Format::R16Uint) => run!(SampleUnsigned),
        (_, _, Format::Rg8Sint) => run!(SampleSigned),
        (1, false, _) => run!(SampleLine),
        (1, true, _) => run!(SampleLines),
        (2, false, _) => run!(SamplePlane),
        (2, true, _) => run!(SamplePlanes),
        _ => run!(SampleVolume),
    }
    seen.to_vec().unwrap()
}

/// The texel that an index stands for, after the specification's "Wrapping Operation".
fn wrap(index: i64, size: usize, address: Address) -> Option<usize> {
    let size = size as i64;
    let wrapped = match address {
        Address::Clamp => index.clamp(0, size - 1),
        Address::Repeat => index.rem_euclid(size),
        Address::Mirror => index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)),
        _ => index,
    };
    (0..size).contains(&wrapped).then_some(wrapped as usize)
}

/// Samples one channel of one level at a point given in texels.
fn reference(desc: TextureDesc, values: &[f32], point: [f32; 3]) -> f32 {
    let size = desc.size();
    let taps = |axis: usize| match desc.filter() {
        _ if axis >= desc.dimensions() => {
            vec![(Some(if axis == 2 { point[2] as usize } else { 0 }), 1.0)]
        }
        Filter::Nearest => {
            vec![(wrap(point[axis].floor() as i64, size[axis], desc.address()), 1.0)]
        }
        _ => {
            let (below, part) = ((point[axis] - 0.5).floor(), (point[axis] - 0.5).rem_euclid(1.0));
            [(0, 1.0 - part), (1, part)]
                .map(|(step, weight)| {
                    (wrap(below as i64 + step, size[axis], desc.address()), weight)
                })
                .into()
        }
    };
    let mut sum = 0.0;
    for (z, along_z) in taps(2) {
        for (y, along_y) in taps(1) {
            for (x, along_x) in taps(0) {
                if let (Some(x), Some(y), Some(z)) = (x, y, z) {
                    sum += along_x * along_y * along_z * values[(z * size[1] + y) * size[0] + x];
                }
            }
        }
    }
    sum
}

#[test]
fn each_filter_and_address_mode_agrees_with_the_reference() {
    let (gpu, mut random, format) = (gpu(), fastrand::Rng::with_seed(6), Format::R32Float);
    let shapes = [
        TextureDesc::d1(format, 7),
        TextureDesc::d1(format, 7).with_coordinates(Coordinates::Texel),
        TextureDesc::d1(format, 5).with_layers(3),
        TextureDesc::d2(format, [3, 3]),
        TextureDesc::d2(format, [501, 2]).with_coordinates(Coordinates::Texel),
        TextureDesc::d2(format, [5, 4]).with_layers(3),
        TextureDesc::d3(format, [31, 5, 9]),
    ];
    for shape in shapes {
        let in_texels = shape.coordinates() == Coordinates::Texel;
        let addresses = [Address::Clamp, Address::Border, Address::Repeat, Address::Mirror];
        for &address in &addresses[..if in_texels { 2 } else { 4 }] {
            for filter in [Filter::Nearest, Filter::Linear] {
                let desc = shape.with_filter(filter).with_address(address);
                let values: Vec<f32> = (0..desc.bytes() / 4).map(|_| random.f32()).collect();
                // Odd sixteenths of a texel: away from every tie, and exact in the four bits of
                // subtexel precision that Vulkan promises.
                let mut along = |axis: usize| match desc.size()[axis] as i32 {
                    _ if axis >= desc.dimensions() => random.usize(0..desc.layers()) as f32,
                    side => (2 * random.i32(-16 * side..24 * side) + 1) as f32 / 16.0,
                };
                let points: Vec<[f32; 3]> =
                    (0..300).map(|_| std::array::from_fn(&mut along)).collect();
                let unit = |axis: usize| if in_texels { 1.0 } else { desc.size()[axis] as f32 };
                let given: Vec<_> = points
                    .iter()
                    .map(|at| [at[0] / unit(0), at[1] / unit(1), at[2] / unit(2), 0.0])
                    .collect();
                let seen = sample(&gpu, &gpu.upload_texture(desc, &values).unwrap(), &given);
                for (point, seen) in points.into_iter().zip(seen) {
                    let expected = reference(desc, &values, point);
                    let tolerance = if filter == Filter::Linear { 3.0 / 256.0 } else { 0.0 };
                    assert!(
                        (seen[0] - expected).abs() <= tolerance,
                        "{desc:?} at {point:?}: {seen:?}, not {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_sampler_picks_or_blends_the_levels_of_its_view() {
    let gpu = gpu();
    for (filter, between) in [(Filter::Nearest, 10.0), (Filter::Linear, 12.5)] {
        let mut texture = gpu
            .texture(
                TextureDesc::d2(Format::R32Float, [9, 5]).with_all_levels().with_filter(filter),
            )
            .unwrap();
        for level in 0..4 {
            gpu.frame().clear(&mut texture.level_mut(level).unwrap(), 10.0 * level as f32).unwrap();
        }
        let points = [0.0, 1.25, 3.0, 99.0].map(|level| [0.5, 0.5, 0.0, level]);
        let some = texture.levels(1..3).unwrap();
        assert_eq!((some.desc().size(), some.desc().levels()), ([4, 2, 1], 2));
        let seen = [sample(&gpu, &texture, &points), sample(&gpu, &some, &points)].concat();
        let expected = [0.0, between, 30.0, 30.0, 10.0, 20.0, 20.0, 20.0];
        assert!(
            seen.iter().zip(expected).all(|(seen, expected)| (seen[0] - expected).abs() < 0.1),
            "{seen:?}"
        );
    }
}

#[test]
fn each_encoding_reaches_the_kernel_as_its_number() {
    let gpu = gpu();
    let check = |format: Format, texel: &[u8], expected: [f32; 4]| {
        let mut texture =
            gpu.texture(TextureDesc::d2(format, [1, 1]).with_address(Address::Border)).unwrap();
        let frame = gpu.frame();
        frame
            .copy_to_image(
                &frame.upload(texel).unwrap(),
                vkarena::Pitch::packed(),
                &mut texture,
                vkarena::Area::all(),
            )
            .unwrap();
        let seen = sample(&gpu, &texture, &[[0.5, 0.5, 0.0, 0.0], [2.0, 0.5, 0.0, 0.0]]);
        assert!(
            seen[0].iter().zip(expected).all(|(seen, expected)| (seen - expected).abs() < 2e-3),
            "{format:?}: {seen:?}"
        );
        assert_eq!(seen[1][..3], [0.0; 3], "the border of {format:?}");
    };
    let linear = |code: f32| ((code / 255.0 + 0.055) / 1.055).powf(2.4);
    check(Format::R8Unorm, &[51], [0.2, 0.0, 0.0, 1.0]);
    check(Format::Rg8Snorm, &[0x80, 64], [-1.0, 64.0 / 127.0, 0.0, 1.0]);
    check(
        Format::Rgba8Srgb,
        &[128, 200, 0, 128],
        [linear(128.0), linear(200.0), 0.0, 128.0 / 255.0],
    );
    check(Format::R16Unorm, &13107u16.to_ne_bytes(), [0.2, 0.0, 0.0, 1.0]);
    check(Format::R16Float, &f16::from_f32(-2.5).to_ne_bytes(), [-2.5, 0.0, 0.0, 1.0]);
    check(Format::R16Uint, &60_000u16.to_ne_bytes(), [60_000.0, 0.0, 0.0, 1.0]);
    check(Format::Rg8Sint, &[0xfb, 7], [-5.0, 7.0, 0.0, 1.0]);
}

#[test]
fn a_kernel_reads_one_level_while_it_writes_the_next_at_once_and_replayed() {
    on_every_path(|gpu| {
        let desc = TextureDesc::d2(Format::R32Uint, [32, 32]).with_all_levels();
        let (base, mut total) =
            (gpu.upload(&(0..1024u32).collect::<Vec<_>>()).unwrap(), gpu.zeros::<u32>(1).unwrap());
        let (all, packed) = (vkarena::Area::all(), vkarena::Pitch::packed());
        let sum = |frame: &vkarena::Frame<'_>, total: &mut vkarena::Slice<u32>| {
            let mut pyramid = frame.texture(desc)?;
            frame.copy_to_image(&base, packed, &mut pyramid, all)?;
            for level in 1..desc.levels() {
                let (done, mut rest) = pyramid.split_levels_mut(level)?;
                frame.run(
                    rest.desc().size(),
                    Halve { larger: &done.level(level - 1)?, smaller: &mut rest },
                )?;
            }
            frame.copy_from_image(&pyramid.level(5)?, all, total, packed)
        };
        sum(&gpu.frame(), &mut total).unwrap();
        assert_eq!(total.item().unwrap(), 1023 * 512);
        total.write(&[0]).unwrap();
        let graph = gpu.record(|frame| (0..3).try_for_each(|_| sum(frame, &mut total))).unwrap();
        graph.replay(20).unwrap();
        assert_eq!((total.item().unwrap(), graph.scratch_bytes()), (1023 * 512, desc.bytes()));
    });
}

#[test]
fn a_storage_image_is_read_and_written_and_a_stray_access_is_dropped() {
    on_every_path(|gpu| {
        let mut picture = gpu
            .upload_texture(TextureDesc::d2(Format::Rgba8Unorm, [3, 2]), &[[1u8, 2, 3, 4]; 6])
            .unwrap();
        for _ in 0..3 {
            gpu.frame().run([9, 9], Paint { picture: &mut picture }).unwrap();
        }
        assert_eq!(picture.to_vec::<[u8; 4]>().unwrap(), [[2, 1, 3, 4]; 6]);
    });
}

#[test]
fn a_sampler_buffer_reads_a_slice_at_any_offset() {
    on_every_path(|gpu| {
        let (bytes, mut seen) =
            (gpu.upload(&(0..=255u8).collect::<Vec<_>>()).unwrap(), gpu.zeros(3).unwrap());
        for start in [0, 1, 16, 64] {
            let view = bytes.view(start..start + 12).unwrap();
            gpu.frame()
                .run(3, Fetch { source: view.texels(Format::Rgba8Unorm), seen: &mut seen })
                .unwrap();
            let seen = seen.to_vec().unwrap().concat();
            assert!(
                seen.iter().map(|value| (value * 255.0).round() as usize).eq(start..start + 12)
            );
        }
        let before = seen.to_vec().unwrap();
        let nothing = bytes.view(3..3).unwrap();
        gpu.frame()
            .run(1, Fetch { source: nothing.texels(Format::R8Unorm), seen: &mut seen })
            .unwrap();
        assert_eq!(seen.to_vec().unwrap()[1..], before[1..]);
    });
}
