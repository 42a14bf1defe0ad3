use vkarena::half::f16;
use vkarena::{Context, Encoding, Format, Result, TextureDesc, ops};

use super::sample::{many, noise};
use super::{assert_same, cramped, native};

/// Each channel as a number: a float's value, or an integer's code.
fn decode(format: Format, bytes: &[u8]) -> Vec<f64> {
    let size = format.texel_bytes() / format.channels();
    let channel = |bytes: &[u8]| {
        let raw = bytes.iter().rev().fold(0, |high, &byte| high << 8 | u32::from(byte));
        let signed = f64::from((raw << (32 - 8 * size)) as i32 >> (32 - 8 * size));
        match format.encoding() {
            Encoding::Float if size == 2 => f16::from_bits(raw as u16).into(),
            Encoding::Float => f32::from_bits(raw).into(),
            Encoding::Sint => signed,
            Encoding::Snorm => signed.max(1.0 - 2f64.powi(8 * size as i32 - 1)),
            _ => raw.into(),
        }
    };
    bytes.chunks(size).map(channel).collect()
}

/// Averages along one axis of `[outer][extent][inner]`, by how much the texels overlap.
fn shrink(values: &[f64], inner: usize, extent: usize) -> Vec<f64> {
    let half = (extent / 2).max(1);
    let mean = |at: usize| {
        let (outer, i) = (at / inner / half, at / inner % half);
        let under = i * extent / half..((i + 1) * extent).div_ceil(half);
        let overlap =
            |j: usize| ((j + 1) * half).min((i + 1) * extent) - (j * half).max(i * extent);
        let value = |j: usize| values[(outer * extent + j) * inner + at % inner];
        under.map(|j| overlap(j) as f64 * value(j)).sum::<f64>() / extent as f64
    };
    (0..values.len() / extent * half).map(mean).collect()
}

/// The level after `values`, before rounding.
fn next_level(format: Format, size: [usize; 3], mut values: Vec<f64>) -> Vec<f64> {
    let recode = |values: &mut [f64], curve: fn(f64) -> f64| {
        let colours = values.iter_mut().enumerate().filter(|(i, _)| i % format.channels() != 3);
        if format.encoding() == Encoding::Srgb {
            colours.for_each(|(_, value)| *value = 255.0 * curve(*value / 255.0));
        }
    };
    recode(&mut values, |c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) });
    let mut inner = format.channels();
    for extent in size {
        values = shrink(&values, inner, extent);
        inner *= (extent / 2).max(1);
    }
    recode(
        &mut values,
        |c| if c <= 0.0031308 { 12.92 * c } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 },
    );
    values
}

fn check(gpu: &Context, desc: TextureDesc) -> Result<()> {
    let (desc, format) = (desc.with_all_levels(), desc.format());
    let len = desc.size().iter().product::<usize>() * desc.layers() * format.channels();
    let floats = || many(len, 1, |rng| 1.0 + 100.0 * rng.f32());
    let size = format.texel_bytes() / format.channels();
    let mut texture = match (format.encoding(), size) {
        (Encoding::Float, 2) => {
            gpu.upload_texture(desc, &floats().into_iter().map(f16::from_f32).collect::<Vec<_>>())
        }
        (Encoding::Float, _) => gpu.upload_texture(desc, &floats()),
        (_, 1) => gpu.upload_texture(desc, &noise::<u8>(len, 2)),
        (_, 2) => gpu.upload_texture(desc, &noise::<u16>(len, 2)),
        _ => gpu.upload_texture(desc, &noise::<u32>(len, 2)),
    }?;
    let read = |image: &vkarena::Image| -> Result<Vec<u8>> {
        Ok(match size {
            1 => image.to_vec()?,
            2 => bytemuck::pod_collect_to_vec(&image.to_vec::<u16>()?),
            _ => bytemuck::pod_collect_to_vec(&image.to_vec::<u32>()?),
        })
    };
    let first = read(&texture)?;
    ops::generate_levels(&gpu.frame(), &mut texture)?;
    assert!(read(&texture)? == first, "the first level changed");

    let mut before = decode(format, &first);
    for level in 1..desc.levels() {
        let found = decode(format, &read(&texture.level(level)?)?);
        let expected = next_level(format, desc.level_size(level - 1), before);
        assert_eq!(found.len(), expected.len());
        for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
            let tolerance = match (format.encoding(), size) {
                (Encoding::Float, 2) => expected * 4.9e-4,
                (Encoding::Float, _) => expected * 1e-6,
                (Encoding::Srgb, _) => 0.501,
                _ => 0.500_01,
            };
            let close = (found - expected).abs() <= tolerance;
            assert!(close, "{desc:?}: channel {i} of level {level} is {found}, not {expected}");
        }
        before = found;
    }
    Ok(())
}

#[test]
fn every_format_is_averaged_by_area_and_rounded_to_the_nearest() -> Result<()> {
    let gpu = native();
    let descs = Format::ALL.iter().map(|&format| TextureDesc::d2(format, [23, 10]));
    let supported: Vec<_> = descs.filter(|&desc| gpu.check_texture(desc).is_ok()).collect();
    assert!(supported.len() > Format::ALL.len() / 2);
    supported.into_iter().try_for_each(|desc| check(gpu, desc))
}

#[test]
fn every_shape_gets_its_levels() -> Result<()> {
    for format in [Format::R8Unorm, Format::R32Sint, Format::Rgba32Float] {
        check(native(), TextureDesc::d1(format, 501))?;
        check(native(), TextureDesc::d1(format, 14).with_layers(3))?;
        check(native(), TextureDesc::d2(format, [1, 1]))?;
        check(native(), TextureDesc::d2(format, [2, 501]))?;
        check(native(), TextureDesc::d2(format, [3, 3]).with_layers(5))?;
        check(native(), TextureDesc::d3(format, [31, 5, 9]))?;
    }
    Ok(())
}

#[test]
fn a_level_past_the_largest_binding_goes_in_boxes() -> Result<()> {
    check(cramped(), TextureDesc::d2(Format::Rgba32Uint, [201, 175]).with_layers(2))?;
    check(cramped(), TextureDesc::d2(Format::Rgba32Float, [8191, 5]))?;
    check(cramped(), TextureDesc::d3(Format::Rgba16Uint, [45, 38, 41]))?;
    check(cramped(), TextureDesc::d2(Format::R8Uint, [601, 499]))
}

#[test]
fn black_and_white_srgb_average_to_half_the_light() -> Result<()> {
    let desc = TextureDesc::d2(Format::Rgba8Srgb, [2, 1]).with_all_levels();
    let mut texture = native().upload_texture(desc, &[[0u8; 4], [255; 4]])?;
    ops::generate_levels(&native().frame(), &mut texture)?;
    assert_eq!(texture.level(1)?.to_vec::<u8>()?, [188, 188, 188, 128]);
    Ok(())
}

#[test]
fn a_view_of_some_levels_is_regenerated_by_each_replay() -> Result<()> {
    let mut texture = native().texture(TextureDesc::d1(Format::R32Uint, 8).with_all_levels())?;
    let graph =
        native().record(|frame| ops::generate_levels(frame, &mut texture.levels_mut(1..3)?))?;
    texture.level_mut(1)?.write(&[1u32, 2, u32::MAX, u32::MAX - 2])?;
    graph.replay(1)?;
    assert_same(&texture.level(2)?.to_vec()?, &[2, u32::MAX - 1], "level 2");
    assert_same(&texture.level(3)?.to_vec()?, &[0u32], "level 3");
    Ok(())
}
