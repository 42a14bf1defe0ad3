//! The demo: its mathematics against the CPU's, and pictures as people have them.

use crate::program::{Folder, assert_has};
use image::codecs::{jpeg::JpegEncoder, png::PngDecoder, png::PngEncoder};
use image::{ColorType, DynamicImage, GenericImageView, ImageDecoder, ImageEncoder, ImageFormat};
use std::{fs, io::Cursor};

/// Noise over an edge, different in each channel.
pub fn noisy(width: u32, height: u32) -> DynamicImage {
    let mut rng = fastrand::Rng::with_seed(7);
    let pixel = |x, y| {
        let level = if x + y < (width + height) / 2 { 10_000 } else { 35_000 };
        image::Rgba([(); 4].map(|()| level + rng.u16(..20_000)))
    };
    DynamicImage::ImageRgba16(image::ImageBuffer::from_fn(width, height, pixel))
}

pub fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// Denoises a file with these contents, and gives the PNG file that comes out.
#[track_caller]
fn denoised_file(file: &[u8], options: &[&str]) -> Vec<u8> {
    let folder = Folder::new();
    // Whatever it holds: the name must not matter.
    fs::write(folder.path("in.jpg"), file).unwrap();
    let printed = folder.succeeds("denoise", &[&["in.jpg"], options].concat());
    assert_has(&printed, " 0 from the driver after warm-up");
    assert_has(&printed, " 0 bytes reserved");
    fs::read(folder.path("in-denoised.png")).unwrap()
}

#[track_caller]
fn denoised(file: &[u8], options: &[&str]) -> DynamicImage {
    image::load_from_memory_with_format(&denoised_file(file, options), ImageFormat::Png).unwrap()
}

/// With no weight the minimum is the input, so this shows what reading and writing do.
const UNCHANGED: &[&str] = &["--weight", "0", "--iterations", "2"];

/// The minimum by another method, in doubles: accelerated gradient projection on the dual.
fn minimum(f: &[f64], width: usize, weight: f64) -> Vec<f64> {
    let primal = |p: &[[f64; 2]]| -> Vec<f64> {
        let left = |i: usize| if i.is_multiple_of(width) { 0.0 } else { p[i - 1][0] };
        let up = |i: usize| if i < width { 0.0 } else { p[i - width][1] };
        (0..f.len()).map(|i| f[i] + p[i][0] - left(i) + p[i][1] - up(i)).collect()
    };
    let mut p = vec![[0.0; 2]; f.len()];
    let mut ahead = p.clone();
    for k in 0..1500 {
        let (u, momentum) = (primal(&ahead), f64::from(k) / f64::from(k + 3));
        for i in 0..f.len() {
            let right = if (i + 1) % width == 0 { u[i] } else { u[i + 1] };
            let down = *u.get(i + width).unwrap_or(&u[i]);
            let moved = [ahead[i][0] + (right - u[i]) / 8.0, ahead[i][1] + (down - u[i]) / 8.0];
            let next = moved.map(|it| it / (moved[0].hypot(moved[1]) / weight).max(1.0));
            ahead[i] = [0, 1].map(|axis| next[axis] + momentum * (next[axis] - p[i][axis]));
            p[i] = next;
        }
    }
    primal(&p)
}

#[test]
fn each_channel_reaches_the_minimum_and_alpha_is_kept() {
    for (width, height) in [(23, 17), (1, 9), (9, 1), (1, 1)] {
        let picture = noisy(width, height);
        let options = ["--weight", "0.07", "--iterations", "700"];
        let result = denoised(&encoded(&picture, ImageFormat::Png), &options);
        let channel = |picture: &DynamicImage, channel: usize| -> Vec<f64> {
            let pixels = picture.as_rgba16().unwrap().pixels();
            pixels.map(|pixel| f64::from(pixel[channel]) / 65535.0).collect()
        };
        for color in 0..3 {
            let expected = minimum(&channel(&picture, color), width as usize, 0.07);
            for (found, expected) in channel(&result, color).iter().zip(expected) {
                assert!((found - expected).abs() < 0.25 / 255.0, "{found}, not {expected}");
            }
        }
        assert_eq!(channel(&result, 3), channel(&picture, 3));
    }
}

#[test]
fn graphs_frames_and_strips_all_write_the_same_picture() {
    let file = encoded(&noisy(37, 23).into_luma16().into(), ImageFormat::Png);
    let with = |options: &[&str]| denoised(&file, &[&["--iterations", "60"], options].concat());
    let whole = with(&[]);
    assert_eq!(with(&["--no-graph"]), whole);
    assert_eq!(with(&["--strip-rows", "5"]), whole);
    assert_eq!(with(&["--strip-rows", "1", "--no-graph"]), whole);
}

#[test]
fn peak_memory_does_not_depend_on_the_iterations() {
    let folder = Folder::new();
    noisy(20, 20).into_luma8().save(folder.path("in.png")).unwrap();
    for mode in [&[][..], &["--no-graph"]] {
        let peak = |iterations| {
            let arguments = [&["in.png", "--iterations", iterations], mode].concat();
            let printed = folder.succeeds("denoise", &arguments);
            printed.lines().find(|line| line.starts_with("peak memory")).unwrap().to_owned()
        };
        assert_eq!(peak("10"), peak("1600"));
    }
}

#[test]
fn with_no_file_it_cleans_a_picture_of_its_own() {
    let folder = Folder::new();
    let printed = folder.succeeds("denoise", &["--iterations", "100"]);
    assert_has(&printed, " dB");
    // A software device must get through the default 10,000 iterations in seconds.
    let is_software = printed.contains("llvmpipe") || printed.contains("SwiftShader");
    assert_eq!(folder.picture("sunset.png").width(), if is_software { 96 } else { 300 });
    assert_ne!(folder.picture("sunset.png"), folder.picture("sunset-denoised.png"));
}

#[test]
fn every_kind_of_png_keeps_its_channels_and_its_depth() {
    let it = noisy(7, 5);
    let kinds: [DynamicImage; 8] = [
        it.to_luma8().into(),
        it.to_luma16().into(),
        it.to_luma_alpha8().into(),
        it.to_luma_alpha16().into(),
        it.to_rgb8().into(),
        it.to_rgb16().into(),
        it.to_rgba8().into(),
        it,
    ];
    for picture in kinds {
        assert_eq!(denoised(&encoded(&picture, ImageFormat::Png), UNCHANGED), picture);
    }
}

#[test]
fn a_palette_becomes_colour_and_its_transparency_alpha() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 4, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Two);
    encoder.set_palette(vec![200, 10, 20, 30, 40, 250]);
    encoder.set_trns(vec![255, 77]);
    encoder.write_header().unwrap().write_image_data(&[0b00_01_01_00]).unwrap();
    let (red, blue) = ([200, 10, 20, 255], [30, 40, 250, 77]);
    assert_eq!(denoised(&file, UNCHANGED).as_bytes(), [red, blue, blue, red].concat());
}

#[test]
fn a_jpeg_is_turned_upright_as_its_exif_says() {
    // A TIFF header and one entry: orientation 6, to be turned clockwise.
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let picture = noisy(24, 16);
    for picture in [DynamicImage::from(picture.to_luma8()), picture.to_rgb8().into()] {
        let mut file = Vec::new();
        let mut encoder = JpegEncoder::new(&mut file);
        encoder.set_exif_metadata(exif.to_vec()).unwrap();
        picture.write_with_encoder(encoder).unwrap();
        let upright = image::load_from_memory(&file).unwrap().rotate90();
        assert_eq!(upright.dimensions(), (16, 24));
        // Phones put a video after the end of the picture.
        file.extend(b"more data");
        assert_eq!(denoised(&file, UNCHANGED), upright);
    }
}

#[test]
fn a_colour_profile_is_kept() {
    let (mut file, profile) = (Vec::new(), [&[0; 16][..], b"RGB ", &[1; 112]].concat());
    let mut encoder = PngEncoder::new(&mut file);
    encoder.set_icc_profile(profile.clone()).unwrap();
    encoder.write_image(&[1, 2, 3], 1, 1, ColorType::Rgb8.into()).unwrap();
    let mut result = PngDecoder::new(Cursor::new(denoised_file(&file, UNCHANGED))).unwrap();
    assert_eq!(result.icc_profile().unwrap(), Some(profile));
}

#[test]
fn a_bad_file_gets_one_line_and_the_output_is_left_alone() {
    let picture = DynamicImage::from(noisy(64, 64).into_rgb8());
    let [png, jpeg] = [ImageFormat::Png, ImageFormat::Jpeg].map(|it| encoded(&picture, it));
    let mut vast = Vec::new();
    let mut header = png::Encoder::new(&mut vast, 1_000_000, 1_000_000).write_header().unwrap();
    header.write_chunk(png::chunk::IDAT, &[0; 8]).unwrap();
    drop(header);

    let folder = Folder::new();
    fs::write(folder.path("out.png"), "earlier").unwrap();
    for (contents, cause) in [
        (&b""[..], "neither a PNG nor a JPEG"),
        (b"GIF89a", "neither a PNG nor a JPEG, but GIF"),
        (b"\0\0\0\x18ftypheic\0\0\0\0", "but HEIC; save it as one of those"),
        (b"RIFF\0\0\0\0WEBPVP8 ", "but WebP"),
        (&png[..png.len() / 2], "end of file"),
        (&jpeg[..jpeg.len() - 100], "cut short"),
        (&jpeg[..30], "cut short"),
        (&vast, "1000000×1000000"),
    ] {
        fs::write(folder.path("in.png"), contents).unwrap();
        let line = folder.fails("denoise", &["in.png", "out.png"]);
        assert_has(&line, "cannot read \"in.png\"");
        assert_has(&line, cause);
    }
    assert_has(&folder.fails("denoise", &["absent.png"]), "cannot read \"absent.png\"");
    assert_eq!(fs::read(folder.path("out.png")).unwrap(), b"earlier");
}

#[test]
fn a_bad_command_line_gets_one_line() {
    let folder = Folder::new();
    for (arguments, cause) in [
        (&["--weight", "-1"][..], "--weight takes a number from 0"),
        (&["--weight=-1"], "--weight takes a number from 0"),
        (&["--weight="], "--weight"),
        (&["--weight", "NaN"], "--weight takes a number from 0"),
        (&["--iterations", "0"], "--iterations takes a count from 1"),
        (&["--iterations"], "--iterations"),
        (&["--fast"], "is no option"),
        (&["a.png", "b.png", "c.png"], "one file too many"),
        (&["a.png", "absent/b.png"], "there is no folder"),
        (&["a.png", "b.jpg"], "end its name in .png"),
    ] {
        assert_has(&folder.fails("denoise", arguments), cause);
    }
}

#[test]
fn arrays_give_the_picture_of_the_kernels_within_one_grey_level() {
    for (width, height, how) in [(24, 16, &[][..]), (23, 17, &["--no-graph"]), (1, 9, &[])] {
        let file = encoded(&noisy(width, height).to_rgb8().into(), ImageFormat::Png);
        let with = |more: &[&str]| denoised(&file, &[&["--iterations", "200"], how, more].concat());
        let (kernels, arrays) = (with(&[]).into_bytes(), with(&["--arrays"]).into_bytes());
        assert_eq!(kernels.len(), arrays.len());
        assert!(kernels.iter().zip(&arrays).all(|(a, b)| a.abs_diff(*b) <= 1), "{width}×{height}");
    }
}
