//! Texels go in and come out exactly.

use vkarena::{Area, Format, Image, Pitch, TextureDesc};

use super::texels;
use crate::assert_fails;
use crate::support::{gpu, gpu_with, on_every_path};

/// Its first level as bytes, whatever its format.
fn bytes_of(image: &Image) -> Vec<u8> {
    let format = image.desc().format();
    match format.texel_bytes() / format.channels() {
        1 => image.to_vec().unwrap(),
        2 => image.to_vec::<[u8; 2]>().unwrap().concat(),
        _ => image.download::<[u8; 4]>().unwrap().wait().unwrap().concat(),
    }
}

fn write_bytes(image: &mut Image, bytes: &[u8]) {
    let format = image.desc().format();
    match format.texel_bytes() / format.channels() {
        1 => image.write(bytes).unwrap(),
        2 => image.write(bytes.as_chunks::<2>().0).unwrap(),
        _ => image.write(bytes.as_chunks::<4>().0).unwrap(),
    }
}

#[test]
fn every_format_round_trips_at_awkward_sizes_or_is_refused() {
    let (gpu, mut supported) = (gpu(), 0);
    for &format in Format::ALL {
        let descs = [
            TextureDesc::d1(format, 7),
            TextureDesc::d1(format, 5).with_layers(3),
            TextureDesc::d2(format, [3, 3]),
            TextureDesc::d2(format, [501, 2]).with_layers(2).with_all_levels(),
            TextureDesc::d3(format, [31, 5, 9]).with_levels(3),
        ];
        if !gpu.supports(format).texture {
            assert_fails!(gpu.texture(descs[2]), Unsupported, format!("{format:?}"));
            continue;
        }
        supported += 1;
        for desc in descs {
            let (mut texture, mut written) = (gpu.texture(desc).unwrap(), Vec::new());
            for level in 0..desc.levels() {
                let mut level = texture.level_mut(level).unwrap();
                let data = texels(level.desc().bytes(), written.len() as u64);
                assert!(bytes_of(&level) == vec![0; data.len()], "{desc:?} starts as zeros");
                write_bytes(&mut level, &data);
                written.push(data);
            }
            let read = (0..desc.levels()).map(|level| bytes_of(&texture.level(level).unwrap()));
            assert!(read.eq(written), "{desc:?}");
            assert_eq!(texture.desc(), desc);
        }
    }
    // Only the one- and two-channel sRGB formats are rare.
    assert!(supported >= Format::ALL.len() - 2);
}

/// The indices of an area's texels in a packed image of `size`, whose third side may be layers.
fn indices(size: [usize; 3], origin: [usize; 3], part: [usize; 3]) -> Vec<usize> {
    let axis = |i: usize| origin[i]..origin[i] + part[i];
    let row = |z, y| axis(0).map(move |x| (z * size[1] + y) * size[0] + x);
    axis(2).flat_map(|z| axis(1).flat_map(move |y| row(z, y))).collect()
}

#[test]
fn any_area_moves_between_host_slices_and_images_and_nothing_else_changes() {
    on_every_path(|gpu| {
        let (mut random, size, format) = (fastrand::Rng::with_seed(5), [9, 6, 4], Format::Rg16Uint);
        for desc in [TextureDesc::d3(format, size), TextureDesc::d2(format, [9, 6]).with_layers(4)]
        {
            let area = |[x, y, z]: [usize; 3], [width, height, depth]: [usize; 3]| match desc
                .is_layered()
            {
                true => Area::new([x, y, 0], [width, height, 1]).with_layers(z..z + depth),
                false => Area::new([x, y, z], [width, height, depth]),
            };
            let mut model: Vec<u32> = (0..9 * 6 * 4).collect();
            let (mut image, mut other) =
                (gpu.upload_texture(desc, &model).unwrap(), gpu.texture(desc).unwrap());
            for _ in 0..25 {
                let part = size.map(|side| random.usize(0..=side));
                let [from, to] =
                    [0; 2].map(|_| std::array::from_fn(|i| random.usize(0..=size[i] - part[i])));
                let (source, target) = (indices(size, from, part), indices(size, to, part));
                let fresh: Vec<u32> = source.iter().map(|_| random.u32(..)).collect();
                image.write_area(area(from, part), &fresh).unwrap();
                source.iter().zip(&fresh).for_each(|(&at, &texel)| model[at] = texel);

                // Out to pitched rows at any byte offset, into another image, and back elsewhere.
                let (row, rows, skip) = (
                    part[0] + random.usize(0..3),
                    part[1] + random.usize(0..3),
                    random.usize(0..5),
                );
                let (pitch, frame) = (Pitch::rows(row).with_rows_per_slice(rows), gpu.frame());
                let mut bytes =
                    frame.upload(&vec![0xeeu8; skip + 4 * row * rows * part[2]]).unwrap();
                let mut pitched = bytes.view_mut(skip..).unwrap().into_cast::<u32>().unwrap();
                frame.copy_from_image(&image, area(from, part), &mut pitched, pitch).unwrap();
                frame.copy_to_image(&pitched, pitch, &mut other, area(from, part)).unwrap();
                frame.copy_image(&other, area(from, part), &mut image, area(to, part)).unwrap();

                let mut expected = vec![0xeeee_eeee; pitched.len()];
                for ((at, &place), &texel) in
                    indices([row, rows, 0], [0; 3], part).into_iter().zip(&target).zip(&fresh)
                {
                    (expected[at], model[place]) = (texel, texel);
                }
                assert_eq!(pitched.to_vec().unwrap(), expected);
                assert_eq!(
                    image.download_area::<u32>(area(to, part)).unwrap().wait().unwrap(),
                    fresh
                );
                assert_eq!(image.to_vec::<u32>().unwrap(), model);
            }
        }
    });
}

#[test]
fn an_image_larger_than_the_ring_goes_through_it_in_pieces() {
    let gpu = gpu_with(|builder, _| builder.memory_limit(8 << 20));
    let desc = TextureDesc::d3(Format::Rgba8Uint, [131, 97, 61]);
    let data = texels(desc.bytes(), 1);
    let texture = gpu.upload_texture(desc, &data).unwrap();
    assert!(texture.to_vec::<u8>().unwrap() == data && gpu.activity().copies > 20);
}

#[test]
fn a_clear_sets_exact_bits_in_the_levels_that_it_is_given() {
    on_every_path(|gpu| {
        let desc = TextureDesc::d2(Format::Rg32Float, [600, 301]).with_layers(2).with_levels(3);
        let (mut texture, frame) = (gpu.texture(desc).unwrap(), gpu.frame());
        frame.clear(&mut texture, [0x7fc0_1234u32, 1]).unwrap();
        frame.clear(&mut texture.level_mut(1).unwrap(), 0f32).unwrap();
        gpu.record(|frame| frame.clear(&mut texture.level_mut(2)?, 5u32))
            .unwrap()
            .replay(1)
            .unwrap();
        for (level, texel) in [[0x7fc0_1234u32, 1], [0, 0], [5, 5]].into_iter().enumerate() {
            let seen: Vec<[u32; 2]> = texture.level(level).unwrap().to_vec().unwrap();
            assert!(seen == vec![texel; (600 >> level) * (301 >> level) * 2], "level {level}");
        }
    });
}

#[test]
fn bad_areas_pitches_and_element_types_are_refused() {
    let gpu = gpu();
    let desc = TextureDesc::d2(Format::Rgba8Unorm, [4, 3]);
    let (mut image, mut floats) = (
        gpu.upload_texture(desc, &[7u8; 48]).unwrap(),
        gpu.texture(TextureDesc::d2(Format::R32Float, [4, 3])).unwrap(),
    );
    let (slice, frame, all) = (gpu.zeros::<u32>(12).unwrap(), gpu.frame(), Area::all());
    assert_fails!(image.write(&[0u8; 36]), InvalidArgument, "48 elements", "rgb_to_rgba");
    assert_fails!(image.write(&[[0u8; 3]; 12]), InvalidArgument, "rgb_to_rgba");
    assert_fails!(image.to_vec::<u16>(), InvalidArgument, "Rgba8Unorm");
    assert_fails!(image.to_vec::<()>(), InvalidArgument);
    assert_fails!(frame.clear(&mut image, 0u64), InvalidArgument, "8 bytes");
    assert_fails!(
        image.write_area(Area::new([1, 0, 0], [4, 1, 1]), &[0u32; 4]),
        InvalidArgument,
        "[4, 3, 1]"
    );
    assert_fails!(
        image.download_area::<u8>(Area::new([usize::MAX, 0, 0], [2, 1, 1])),
        InvalidArgument
    );
    assert_fails!(image.download_area::<u8>(all.with_layers(0..2)), InvalidArgument, "layers 0..2");
    assert_fails!(
        frame.copy_to_image(&slice, Pitch::rows(3), &mut image, all),
        InvalidArgument,
        "3 texels a row"
    );
    assert_fails!(
        frame.copy_to_image(&slice, Pitch::rows(5), &mut image, all),
        InvalidArgument,
        "56 bytes",
        "has 48"
    );
    assert_fails!(
        frame.copy_to_image(
            &slice,
            Pitch::rows(usize::MAX).with_rows_per_slice(usize::MAX),
            &mut image,
            all
        ),
        TooLarge
    );
    assert_fails!(
        frame.copy_image(&image, all, &mut floats, all),
        InvalidArgument,
        "Rgba8Unorm",
        "R32Float"
    );
    assert_fails!(image.level(1), InvalidArgument);
    assert_fails!(image.level_mut(usize::MAX), InvalidArgument);
    assert_fails!(image.split_levels_mut(1), InvalidArgument);
    assert_eq!(image.to_vec::<u8>().unwrap(), [7; 48]);
}
