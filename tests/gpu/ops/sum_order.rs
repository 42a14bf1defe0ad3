//! `sum` and `dot` of `f32` promise the same bits in every release. This is a model of their order.

use vkarena::{DeviceKind, Result, ops};

use super::sample::{Sample, many};
use super::{cramped, native};

const TILE: usize = 16384;

/// Adds the second half to the first, until one value is left.
fn pairwise(x: &mut [f32]) -> f32 {
    let (a, b) = x.split_at_mut(x.len() / 2);
    a.iter_mut().zip(&*b).for_each(|(a, b)| *a += b);
    if a.is_empty() { b[0] } else { pairwise(a) }
}

/// The total of one tile. `place` says where an invocation's 16 terms lie in a step of 4,096.
fn tile_total(tile: &[f32], place: fn(usize, usize) -> usize) -> f32 {
    let invocation = |t| {
        tile.chunks(4096).fold(0.0, |total, step| {
            let mut terms: [f32; 16] =
                std::array::from_fn(|j| *step.get(place(t, j)).unwrap_or(&0.0));
            total + pairwise(&mut terms)
        })
    };
    pairwise(&mut std::array::from_fn::<_, 256, _>(invocation))
}

fn first_pass(x: &[f32]) -> Vec<f32> {
    x.chunks(TILE).map(|tile| tile_total(tile, |t, j| j / 4 * 1024 + 4 * t + j % 4)).collect()
}

fn later_passes(mut totals: Vec<f32>) -> u32 {
    while totals.len() > 1 {
        totals = totals.chunks(TILE).map(|tile| tile_total(tile, |t, j| 256 * j + t)).collect();
    }
    totals[0].to_bits()
}

#[test]
fn sum_and_dot_have_the_same_bits_whatever_the_length_offset_or_device() -> Result<()> {
    for len in [1, 3, 1000, 4096, 4099, 9001, TILE - 1, TILE, TILE + 1, 300_007] {
        let (x, y) = (many(len, 5, f32::any), many(len, 6, f32::any));
        let products: Vec<f32> = x.iter().zip(&y).map(|(x, y)| x * y).collect();
        let expected = [&x, &products].map(|terms| later_passes(first_pass(terms)));
        for (gpu, skip) in [(native(), 0), (native(), 3), (cramped(), 0)] {
            let frame = gpu.frame();
            let xs = frame.upload(&[&vec![1.0; skip], &x[..]].concat())?.into_view(skip..)?;
            let found = [ops::sum(&frame, &xs)?, ops::dot(&frame, &xs, &frame.upload(&y)?)?];
            assert_eq!([found[0].item()?, found[1].item()?].map(f32::to_bits), expected, "{len}");
        }
    }
    Ok(())
}

#[test]
fn a_sum_of_negative_zeros_is_positive() -> Result<()> {
    let frame = native().frame();
    for len in [1, TILE, 2 * TILE] {
        assert_eq!(ops::sum(&frame, &frame.upload(&vec![-0.0f32; len])?)?.item()?.to_bits(), 0);
    }
    Ok(())
}

#[test]
fn a_sum_of_thousands_of_tiles_keeps_its_order() -> Result<()> {
    // The second pass takes a second step past 4,096 tiles, and there is a third pass past 16,384.
    let gpu = native();
    let tiles = if gpu.device().kind == DeviceKind::Software { 4096 } else { 16384 } + 300;
    let (block, frame) = (many(7 * TILE, 7, f32::any), gpu.frame());
    let mut x = gpu.alloc::<f32>(tiles * TILE)?;
    x.view_mut(..block.len())?.write(&block)?;
    let mut filled = block.len();
    while filled < x.len() {
        let count = filled.min(x.len() - filled);
        let (start, rest) = x.view_mut(..)?.into_split(filled)?;
        frame.copy(&*start.view(..count)?, &mut *rest.into_view(..count)?)?;
        filled += count;
    }
    let totals = first_pass(&block).into_iter().cycle().take(tiles).collect();
    assert_eq!(ops::sum(&frame, &x)?.item()?.to_bits(), later_passes(totals));
    Ok(())
}
