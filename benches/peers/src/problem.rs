//! The inputs that the contenders share, and the CPU's answers to check them against.

use anyhow::{Result, ensure};
use std::sync::LazyLock;

pub const PIXELS: usize = 200 * 300;
pub const LAMBDA: f32 = 1.0;
/// The width of a workgroup, in every shader here.
pub const GROUP: usize = 256;
/// The `a` of axpy.
pub const SCALE: f32 = 2.0;

/// The `lambda` of a step in the chain where it changes. It stays too near [`LAMBDA`] to show in the
/// result.
pub fn changing_lambda(step: usize) -> f32 {
    f32::from_bits(LAMBDA.to_bits() + step as u32 % 251)
}

/// The inputs of the resolvent step: see `shaders/shared/resolvent.glsl`.
pub struct Resolvent {
    pub p: Vec<[f32; 2]>,
    pub f: Vec<f32>,
    pub normal: Vec<[f32; 2]>,
}

pub static RESOLVENT: LazyLock<Resolvent> = LazyLock::new(|| {
    let pairs = |seed| random(2 * PIXELS, seed).as_chunks().0.to_vec();
    let mut p = pairs(1);
    p.iter_mut().step_by(GROUP).for_each(|count| *count = [0.0; 2]);
    Resolvent { p, f: random(PIXELS, 2), normal: pairs(3) }
});

/// Checks that every step ran, none beside another, and gave the CPU's values.
pub fn check_steps(result: &[[f32; 2]], steps: usize) -> Result<()> {
    ensure!(result.len() == PIXELS, "{} pixels came back, not {PIXELS}", result.len());
    let Resolvent { p, f, normal } = &*RESOLVENT;
    for (i, &found) in result.iter().enumerate() {
        if i % GROUP == 0 {
            check_count(found, steps)?;
            continue;
        }
        let s = normal[i].map(|n| 2.0 * LAMBDA.sqrt() * n);
        let v = [p[i][0] + s[0], p[i][1] + s[1]];
        let shrink = (v[0].hypot(v[1]) / (2.0 * (f[i] + LAMBDA).sqrt())).max(1.0);
        let expected = [v[0] / shrink - s[0], v[1] / shrink - s[1]];
        let error = (found[0] - expected[0]).hypot(found[1] - expected[1]);
        ensure!(error < 1e-3, "pixel {i} is {found:?}, not {expected:?}");
    }
    Ok(())
}

pub fn check_count(pixel: [f32; 2], steps: usize) -> Result<()> {
    ensure!(pixel == [steps as f32; 2], "{} steps ran in order, not {steps}", pixel[0]);
    Ok(())
}

/// Uniform in [0, 1).
pub fn random(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| (rng.u32(..) >> 8) as f32 / (1 << 24) as f32).collect()
}

pub fn check_same(found: &[f32], expected: &[f32]) -> Result<()> {
    ensure!(found == expected, "the data changed on its way");
    Ok(())
}

/// Large arrays repeat this block on the device, which spares gigabytes of uploads.
pub static BLOCK: LazyLock<Vec<f32>> = LazyLock::new(|| random(1 << 20, 4));

/// Checks a block of `y` after `passes` of axpy, where `x` and `y` both began as [`BLOCK`]s.
pub fn check_axpy(y: &[f32], passes: usize) -> Result<()> {
    ensure!(y.len() == BLOCK.len(), "{} floats came back, not {}", y.len(), BLOCK.len());
    for (i, (&found, x)) in y.iter().zip(&*BLOCK).enumerate() {
        let expected = x * (1.0 + SCALE * passes as f32);
        ensure!((found - expected).abs() <= 1e-4 * expected, "y[{i}] is {found}, not {expected}");
    }
    Ok(())
}
