//! Rotates and scales a photograph through a mip-mapped sampler.

mod common;
mod kernels {
    vkarena::include_kernels!();
}

use anyhow::{Result, anyhow, ensure};
use common::picture::{Picture, check_size};
use common::{cli, memory, output::Output};
use image::ColorType;
use vkarena::{Address, Context, Filter, Format, TextureDesc, half::f16, ops};

const USAGE: &str = "\
usage: warp [IN [OUT]] [--angle DEGREES] [--scale S]

Rotates and scales the PNG or JPEG file IN, and writes the 8-bit RGBA PNG file OUT, which is by
default NAME-warped.png in the current folder. With no IN, it makes a picture of its own.
Each may have up to 268 megapixels, and must fit a texture of the device.

  --angle  clockwise; by default 30
  --scale  by default 0.4";

fn main() -> std::process::ExitCode {
    cli::main(USAGE, |mut arguments| {
        let angle = cli::option(&mut arguments, "--angle", "a number", |it: &f64| it.is_finite())?;
        let is_scale = |it: &f32| it.is_normal() && *it > 0.0;
        let scale = cli::option(&mut arguments, "--scale", "a number above 0", is_scale)?;
        let (sin, cos) = angle.unwrap_or(30.0).to_radians().sin_cos();
        let (turn, scale) = ([cos as f32, sin as f32], scale.unwrap_or(0.4));
        let Some((input, output)) = cli::files(arguments, "warped")? else {
            return demonstrate(turn, scale);
        };
        warp(&Picture::read(&input)?, turn, scale, &output)?;
        println!("wrote {}", output.name.display());
        Ok(())
    })
}

/// Writes the warped picture, and returns it. `turn` is the cosine and the sine of the angle.
fn warp(picture: &Picture, turn: [f32; 2], scale: f32, output: &Output) -> Result<Picture> {
    // The box around the turned picture. The margin keeps a rounding error from adding a row.
    let side = |along: usize, across: usize| {
        let exact = (along as f32 * turn[0].abs() + across as f32 * turn[1].abs()) * scale;
        (exact - 0.01).ceil().max(1.0) as usize
    };
    let (width, height) =
        (side(picture.width, picture.height), side(picture.height, picture.width));
    check_size(width as u64, height as u64)
        .map_err(|error| anyhow!("the result of {error}; lower --scale"))?;

    let gpu = Context::new()?;
    let desc = TextureDesc::d2(Format::Rgba16Float, [picture.width, picture.height])
        .with_all_levels()
        .with_filter(Filter::Linear)
        .with_address(Address::Border);
    // A texel has 8 bytes. The source's levels add a third, and the result becomes floats and a file.
    let (before, after) = ((picture.width * picture.height) as u64, (width * height) as u64);
    memory::check_with_device(&gpu, 8 * before + 32 * after, 11 * before + 8 * after)?;
    let texels: Vec<_> = picture.samples.chunks(picture.channels()).map(to_texel).collect();
    let mut source = gpu.upload_texture(desc, &texels)?;

    let frame = gpu.frame();
    ops::generate_levels(&frame, &mut source)?;
    let mut target = frame.texture(TextureDesc::d2(Format::Rgba16Float, [width, height]))?;
    frame.run(
        [width, height],
        kernels::Warp { source: &source, target: &mut target, turn, scale },
    )?;
    let samples = target.to_vec()?.into_iter().flat_map(from_texel).collect();

    let profile = picture.profile.clone().filter(|_| picture.color.has_color());
    let warped = Picture { width, height, color: ColorType::Rgba8, samples, profile };
    warped.write(output)?;

    let (from, levels) = (format!("{}×{}", picture.width, picture.height), desc.levels());
    println!("{from} to {width}×{height} through {levels} levels, on {}", gpu.device().name);
    Ok(warped)
}

/// Averages are only right in linear light, with the colour weighted by its alpha.
fn to_texel(pixel: &[f32]) -> [f16; 4] {
    let (color, alpha) = match *pixel {
        [grey] => ([grey; 3], 1.0),
        [grey, alpha] => ([grey; 3], alpha),
        _ => ([pixel[0], pixel[1], pixel[2]], pixel.get(3).copied().unwrap_or(1.0)),
    };
    let [r, g, b] = color.map(|it| to_linear(it) * alpha);
    [r, g, b, alpha].map(f16::from_f32)
}

fn from_texel(texel: [f16; 4]) -> [f32; 4] {
    let [r, g, b, alpha] = texel.map(f16::to_f32);
    let [r, g, b] = [r, g, b].map(|it| if alpha > 0.0 { to_srgb(it / alpha) } else { 0.0 });
    [r, g, b, alpha]
}

fn to_linear(srgb: f32) -> f32 {
    if srgb <= 0.04045 { srgb / 12.92 } else { ((srgb + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// Four coloured fields, in which every other pixel is black. Shrunk without mip levels they
/// would show moiré. With them, each field becomes its own colour at half the brightness.
fn demonstrate(turn @ [cos, sin]: [f32; 2], scale: f32) -> Result<()> {
    const FIELDS: [[f32; 3]; 4] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0; 3]];
    let picture = Picture::from_fn([1024, 512], |x, y| {
        if (x + y) % 2 == 0 { FIELDS[x / 512 + y / 256 * 2] } else { [0.0; 3] }
    });
    let (checks_file, warped_file) =
        (Output::new("checks.png")?, Output::new("checks-warped.png")?);
    picture.write(&checks_file)?;
    let warped = warp(&picture, turn, scale, &warped_file)?;
    println!("wrote checks.png and checks-warped.png");

    // Only these scales can be checked. Above them the checks still show, and below them the fields
    // blur into each other.
    if !(0.05..=0.5).contains(&scale) {
        return Ok(());
    }
    for (field, color) in FIELDS.iter().enumerate() {
        let (x, y) = ([-256.0, 256.0][field % 2] * scale, [-128.0, 128.0][field / 2] * scale);
        let column = (warped.width as f32 / 2.0 + x * cos - y * sin) as usize;
        let row = (warped.height as f32 / 2.0 + x * sin + y * cos) as usize;
        let found = &warped.samples[(row * warped.width + column) * 4..][..3];
        let is_right = found.iter().zip(color).all(|(a, b)| (to_linear(*a) - b / 2.0).abs() < 0.01);
        ensure!(is_right, "the field of {color:?} came out as {found:?}");
    }
    println!("each field is where it should be, and free of moiré");
    Ok(())
}
