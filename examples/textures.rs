//! A helper turns a dozen arrays, 300 MB in all, into textures. Dropping them frees all of it.
//!
//! usage: textures [ROUNDS]

use anyhow::{Context as _, Result, ensure};
use kernels::probe;
use vkarena::{Context, Encoding, Format, Image, Texture, TextureDesc, half::f16};

mod kernels {
    vkarena::include_kernels!();
}

/// Channel `i` of each array, counted through all its texels, holds `i % PERIOD`.
const PERIOD: u8 = 251;

struct Array {
    desc: TextureDesc,
    channels: Channels,
}

enum Channels {
    U8(Vec<u8>),
    U16(Vec<u16>),
    I32(Vec<i32>),
    F16(Vec<f16>),
    F32(Vec<f32>),
}

/// The helper. Each texture owns its image, views, sampler and memory, so this is all it returns.
fn make_textures(gpu: &Context, arrays: &[Array]) -> vkarena::Result<Vec<Texture>> {
    let upload = |Array { desc, channels }: &Array| match channels {
        Channels::U8(data) => gpu.upload_texture(*desc, data),
        Channels::U16(data) => gpu.upload_texture(*desc, data),
        Channels::I32(data) => gpu.upload_texture(*desc, data),
        Channels::F16(data) => gpu.upload_texture(*desc, data),
        Channels::F32(data) => gpu.upload_texture(*desc, data),
    };
    arrays.iter().map(upload).collect()
}

fn main() -> Result<()> {
    let rounds = std::env::args().nth(1).map_or(Ok(20), |it| it.parse());
    let rounds: u32 = rounds.context("usage: textures [ROUNDS]")?;
    let (gpu, arrays) = (Context::new()?, arrays());
    let megabytes = |bytes: u64| bytes / 1_000_000;
    let mut steady_peak = None;
    for round in 1..=rounds {
        let textures = make_textures(&gpu, &arrays)?;
        for texture in &textures {
            check_samples(&gpu, texture)?;
        }
        let held = megabytes(gpu.memory().used);
        drop(textures);

        let memory = gpu.memory();
        let (left, peak) = (memory.used, memory.peak_reserved);
        println!(
            "round {round:>2}: {held} MB in textures, {left} after the drop, peak {} MB",
            megabytes(peak)
        );
        ensure!(left == 0, "the textures left {left} bytes behind");
        // The first round differs from the rest, since it starts from an empty pool.
        ensure!(round == 1 || peak == *steady_peak.get_or_insert(peak), "the peak grew");
    }
    gpu.trim()?;
    println!("after trim: {} bytes reserved", gpu.memory().reserved);
    ensure!(gpu.memory().reserved == 0, "memory is still reserved");
    Ok(gpu.shutdown()?)
}

/// Samples the centres of some texels, the last one among them, and compares with the array.
fn check_samples(gpu: &Context, image: &Image) -> Result<()> {
    let (desc, frame) = (image.desc(), gpu.frame());
    let ([width, height, depth], format) = (desc.size(), desc.format());
    let texels: Vec<usize> = (1..=100).map(|i| texel_count(desc) * i / 100 - 1).collect();
    let centre = |index: usize, len: usize| ((index % len) as f32 + 0.5) / len as f32;
    let point = |&texel: &usize| {
        let (row, slice) = (texel / width, texel / width / height);
        [centre(texel, width), centre(row, height), centre(slice, depth), (slice / depth) as f32]
    };
    let points = &frame.upload(&texels.iter().map(point).collect::<Vec<_>>())?;
    let (values, n) = (&mut frame.alloc(texels.len())?, texels.len() as u32);

    // GLSL has a sampler type for each dimension and kind of number. The wrong one is an error.
    match (desc.dimensions(), format.encoding()) {
        (1, _) => frame.run(n, probe::Line { image, points, values, n })?,
        (2, _) if desc.is_layered() => frame.run(n, probe::Layers { image, points, values, n })?,
        (2, Encoding::Uint) => frame.run(n, probe::UintPlane { image, points, values, n })?,
        (2, _) => frame.run(n, probe::Plane { image, points, values, n })?,
        (_, Encoding::Sint) => frame.run(n, probe::IntVolume { image, points, values, n })?,
        _ => frame.run(n, probe::Volume { image, points, values, n })?,
    }

    let scale = if format.encoding() == Encoding::Unorm { 255.0 } else { 1.0 };
    for (texel, value) in texels.iter().zip(values.to_vec()?) {
        let (found, expected) = (value * scale, texel * format.channels() % usize::from(PERIOD));
        ensure!((found - expected as f32).abs() < 0.1, "texel {texel} of {desc:?} is {found}");
    }
    Ok(())
}

fn texel_count(desc: TextureDesc) -> usize {
    desc.size().iter().product::<usize>() * desc.layers()
}

fn arrays() -> [Array; 12] {
    fn array<T: Copy + From<u8>>(desc: TextureDesc, kind: fn(Vec<T>) -> Channels) -> Array {
        let len = texel_count(desc) * desc.format().channels();
        let period: Vec<T> = (0..PERIOD).map(T::from).collect();
        let mut data = period.repeat(len.div_ceil(period.len()));
        data.truncate(len);
        Array { desc, channels: kind(data) }
    }
    use {Channels::*, Format::*, TextureDesc as Desc};
    [
        array(Desc::d1(R32Float, 4096), F32),
        array(Desc::d1(Rgba8Unorm, 1001), U8),
        array(Desc::d2(R8Unorm, [4096, 4096]), U8),
        array(Desc::d2(Rgba8Unorm, [4000, 3000]), U8),
        array(Desc::d2(R16Uint, [3001, 2001]), U16),
        array(Desc::d2(Rgba16Float, [2048, 2048]), F16),
        array(Desc::d2(R32Float, [4096, 2048]), F32),
        array(Desc::d2(Rgba32Float, [1920, 1080]), F32),
        array(Desc::d2(Rg32Float, [512, 512]).with_layers(16), F32),
        array(Desc::d3(R8Unorm, [256, 256, 256]), U8),
        array(Desc::d3(R32Float, [256, 256, 200]), F32),
        array(Desc::d3(R32Sint, [200, 150, 160]), I32),
    ]
}
