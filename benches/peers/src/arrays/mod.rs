//! The rows for `vkarena-array`. `array_peers.py` has the peers' side of them.

mod denoise;
mod products;
mod reductions;
mod steps;
mod transforms;

use crate::job::Sampler;
use crate::problem::PIXELS;
use crate::row::Target::{Figure, Peer};
use crate::row::{Row, Sampling, Unit, Work};
use crate::table::Sizes;
use anyhow::Result;
use vkarena::Context;
use vkarena_array::prelude::*;

/// The contender that does a row's work with kernels written in GLSL.
pub const BY_HAND: &str = "vkarena GLSL";

pub fn rows(sizes: &Sizes) -> Vec<Row> {
    let row = |id, title, len, repeat, targets| Row {
        id,
        title,
        work: Work::Array,
        len,
        repeat,
        unit: Unit::Micros,
        sampling: Sampling::Plain,
        targets,
    };
    // 16384² where there is room, and else the square of a smaller power of two.
    let square = if sizes.large < 1 << 24 { 1 << 20 } else { 1 << (sizes.large.ilog2() & !1) };
    let narrow = 3 * (square / 16).min(10_000_000);
    let (steps, passes) = (sizes.steps, sizes.passes);
    // A sample of a smaller array has more passes, so that its start and its end count as little.
    let pass = |id, title, len, bytes| Row {
        unit: Unit::Bandwidth(bytes),
        ..row(id, title, len, passes * (square / len), vec![Peer("PyTorch", 0.95)])
    };
    let mut rows = vec![
        row(
            "array-step",
            "Array step, 200×300, built anew each turn",
            PIXELS,
            steps,
            vec![Peer("torch.compile", 10.0), Peer("CuPy", 30.0)],
        ),
        row(
            "array-replay",
            "Array step, 200×300, replayed",
            PIXELS,
            sizes.steps,
            vec![Peer(BY_HAND, 0.9)],
        ),
        row(
            "array-large",
            "Array step, large square",
            square / 4,
            passes,
            vec![Peer("torch.compile", 1.5), Peer("CuPy", 8.0)],
        ),
        row("array-first", "First run of a new expression", PIXELS, 1, vec![Figure(150_000.0)]),
        Row {
            unit: Unit::Reserved,
            ..row(
                "array-growth",
                "Device and host memory gained over a long array loop",
                PIXELS,
                sizes.steps.pow(2) / 100,
                vec![Figure(1.0)],
            )
        },
    ];
    macro_rules! reductions {
        ($($id:literal $title:literal $len:ident,)*) => {$(
            rows.push(pass(concat!("array-sum-", $id), concat!("Sum of ", $title), $len, 4));
            rows.push(pass(concat!("array-argmin-", $id), concat!("Argmin of ", $title), $len, 4));
        )*};
    }
    reductions! {
        "square0" "a square along axis 0" square,
        "square1" "a square along axis 1" square,
        "tall0" "n×3 along axis 0" narrow,
        "tall1" "n×3 along axis 1" narrow,
        "wide0" "3×n along axis 0" narrow,
        "wide1" "3×n along axis 1" narrow,
    }
    rows.extend([
        pass("array-softmax", "Softmax of rows of 1,024", square / 4, 8),
        pass("array-transpose", "Transposed copy of a square", square, 8),
        row(
            "array-denoise",
            "Denoising step on a square",
            square / 16,
            passes,
            vec![Peer(BY_HAND, 0.85)],
        ),
    ]);
    rows.extend(transforms::rows(sizes));
    rows.extend(products::rows(sizes));
    rows
}

pub fn sampler(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    let sampler = match row.id {
        id if id.starts_with("product-") => return products::sampler(gpu, row),
        id if id.starts_with("transform-") => transforms::sampler(gpu, row),
        "array-step" | "array-large" => steps::anew(gpu, row),
        "array-replay" => steps::replayed(gpu, row),
        "array-first" => steps::first_run(gpu, row),
        "array-growth" => steps::growth(gpu, row),
        "array-softmax" => reductions::softmax(gpu, row),
        "array-transpose" => reductions::transpose(gpu, row),
        "array-denoise" => denoise::with_arrays(gpu, row),
        _ => reductions::along_an_axis(gpu, row),
    };
    sampler.map(Some)
}

pub fn sampler_by_hand(gpu: &Context, row: &Row) -> Result<Option<Sampler>> {
    match row.id {
        "array-replay" => crate::ours::sampler(gpu, &steps::as_kernel_row(row)),
        "array-denoise" => denoise::with_kernels(gpu, row).map(Some),
        _ => Ok(None),
    }
}

const MIXERS: [u32; 2] = [0x9e37_79b1, 0x85eb_ca6b];

/// Numbers in [0, 1) that are made on the device, which spares gigabytes of uploads.
fn noise(gpu: &Context, shape: &[usize], seed: u32) -> Result<Array<f32>> {
    let start = Expr::<u32>::arange(shape.iter().product()) + (seed << 28);
    let bits = MIXERS.iter().fold(start, |it, &mixer| (&it ^ (&it >> 15)) * mixer);
    let values = (bits >> 8).convert::<f32>() * (1.0 / (1 << 24) as f32);
    Ok(values.reshape(shape).to_array(&gpu.frame())?)
}

/// Element `i` of [`noise`].
fn noise_at(i: usize, seed: u32) -> f32 {
    let start = (i as u32).wrapping_add(seed << 28);
    let bits = MIXERS.iter().fold(start, |it, &mixer| (it ^ (it >> 15)).wrapping_mul(mixer));
    (bits >> 8) as f32 / (1 << 24) as f32
}

/// The positions that a check looks at: both ends, and some between.
fn some_of(len: usize) -> impl Iterator<Item = usize> {
    (0..len - 1).step_by(len / 61 + 1).chain([len - 1])
}

fn element<T: vkarena::Pod>(slice: &vkarena::Slice<T>, i: usize) -> Result<T> {
    Ok(slice.view(i..=i)?.item()?)
}
