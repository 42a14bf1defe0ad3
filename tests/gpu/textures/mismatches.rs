//! What does not suit is refused, with both sides named. Nothing falls back silently.

use vkarena::{Address, Coordinates, Filter, Format, Image, TextureDesc};

use crate::assert_fails;
use crate::shaders::textures::*;
use crate::support::{gpu, gpu_with};

#[test]
fn a_wrong_dimension_number_type_or_storage_format_names_both_sides() {
    let gpu = gpu();
    let (frame, at, mut seen) = (gpu.frame(), gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
    let plane = |format| TextureDesc::d2(format, [2, 2]);
    let made = |desc| gpu.texture(desc).unwrap();
    let mut sample =
        |source: &Image| frame.run(1, SamplePlane { source, at: &at, seen: &mut seen });
    assert_fails!(
        sample(&made(TextureDesc::d3(Format::R32Float, [2; 3]))),
        InvalidArgument,
        "`source`",
        "a 2D texture",
        "a 3D texture"
    );
    assert_fails!(
        sample(&made(plane(Format::R32Float).with_layers(1))),
        InvalidArgument,
        "2D array"
    );
    assert_fails!(
        sample(&made(plane(Format::R32Uint))),
        InvalidArgument,
        "takes floats",
        "R32Uint gives unsigned"
    );
    assert_fails!(
        frame.run(1, Paint { picture: &mut made(plane(Format::R32Float)) }),
        InvalidArgument,
        "Rgba8Unorm",
        "R32Float"
    );
    let stamped = frame.run(1, Stamp { picture: &mut made(plane(Format::Rgba8Srgb)) });
    match gpu.supports(Format::Rgba8Srgb).storage {
        true => stamped.unwrap(),
        false => assert_fails!(stamped, Unsupported, "storage image", "Rgba8Srgb"),
    }

    let in_texels = made(plane(Format::R32Float).with_coordinates(Coordinates::Texel));
    assert_fails!(
        frame.run(1, Gather { source: &in_texels, seen: &mut seen }),
        InvalidArgument,
        "Coordinates::Texel"
    );
    let source = gpu.upload_texture(plane(Format::R32Float), &[1f32, 2.0, 3.0, 4.0]).unwrap();
    frame.run(1, Gather { source: &source, seen: &mut seen }).unwrap();
    assert_eq!(seen.item().unwrap(), [3.0, 4.0, 2.0, 1.0]);

    let floats = gpu.zeros::<f32>(3).unwrap();
    let mut fetch = |format| frame.run(1, Fetch { source: floats.texels(format), seen: &mut seen });
    assert_fails!(fetch(Format::R32Sint), InvalidArgument, "takes floats", "R32Sint");
    assert_fails!(fetch(Format::Rg32Float), InvalidArgument, "12 bytes");
    assert_fails!(fetch(Format::R8Unorm), InvalidArgument, "elements of 4 bytes");
}

#[test]
fn a_description_is_refused_the_same_when_asked_made_or_lent() {
    let gpu = gpu_with(|builder, quirks| {
        quirks.limits = Some(|limits| {
            (limits.texture_1d, limits.texture_2d, limits.texture_3d, limits.texture_layers) =
                (50, 40, 30, 20);
            (limits.buffer_bytes, limits.texel_elements) = (1 << 16, 10);
        });
        builder
    });
    let (frame, format) = (gpu.frame(), Format::R8Unorm);
    let plane = TextureDesc::d2(format, [40, 3]);
    macro_rules! refused {
        ($desc:expr, $($how:tt)*) => {
            assert_fails!(gpu.check_texture($desc), $($how)*);
            assert_fails!(gpu.texture($desc), $($how)*);
            assert_fails!(frame.texture($desc), $($how)*);
        };
    }
    refused!(TextureDesc::d2(format, [0, 3]), InvalidArgument, "empty");
    refused!(plane.with_layers(0), InvalidArgument, "0 layers");
    refused!(plane.with_levels(7), InvalidArgument, "at most 6 levels");
    refused!(plane.with_levels(usize::MAX), InvalidArgument);
    refused!(TextureDesc::d3(format, [2; 3]).with_layers(2), InvalidArgument, "3D");
    refused!(
        plane.with_coordinates(Coordinates::Texel).with_address(Address::Repeat),
        InvalidArgument,
        "Repeat"
    );
    refused!(
        plane.with_coordinates(Coordinates::Texel).with_levels(2),
        InvalidArgument,
        "2 levels"
    );
    refused!(
        TextureDesc::d2(Format::R32Uint, [2, 2]).with_filter(Filter::Linear),
        Unsupported,
        "R32Uint"
    );
    refused!(TextureDesc::d1(format, 51), TooLarge, "50 texels");
    refused!(TextureDesc::d2(format, [1, 41]), TooLarge, "40 texels");
    refused!(TextureDesc::d3(format, [1, 1, 31]), TooLarge, "30 texels");
    refused!(TextureDesc::d3(format, [usize::MAX; 3]).with_all_levels(), TooLarge);
    refused!(plane.with_layers(21), TooLarge, "20 layers");
    refused!(TextureDesc::d3(Format::R32Float, [30; 3]), TooLarge, "64.0 KiB");
    assert_eq!(gpu.memory().reserved, 0);
    gpu.check_texture(plane.with_layers(20).with_levels(6)).unwrap();

    let (bytes, mut seen) = (gpu.zeros::<u8>(11).unwrap(), gpu.zeros(1).unwrap());
    assert_fails!(
        frame.run(1, Fetch { source: bytes.texels(format), seen: &mut seen }),
        TooLarge,
        "11 texels",
        "allows 10"
    );
}
