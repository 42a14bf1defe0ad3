//! The deconvolve example, against the same method with plain sums on the CPU.

use crate::program::{Folder, assert_has};
use image::{Rgba, RgbaImage};

#[test]
fn with_no_file_it_sharpens_a_chart() {
    let folder = Folder::new();
    assert_has(&folder.succeeds("deconvolve", &["--steps", "6"]), "the RMS error went from");
    assert_eq!(folder.files(), ["chart-deconvolved.png", "chart.png"]);
}

/// A Gaussian blur of σ = 1, with mirrored edges.
fn blur(x: &[f64]) -> Vec<f64> {
    let (len, bell) = (x.len() as i32, |k: i32| (-0.5 * f64::from(k * k)).exp());
    let at = |i: i32| x[i.max(-1 - i).min(2 * len - 1 - i) as usize];
    let total: f64 = (-4..=4).map(bell).sum();
    (0..len).map(|i| (-4..=4).map(|k| bell(k) * at(i + k)).sum::<f64>() / total).collect()
}

#[test]
fn each_colour_agrees_with_the_cpu_and_alpha_is_kept() {
    // The rows are all the same, so the reference needs only one. Blue is black.
    let mut rng = fastrand::Rng::with_seed(5);
    let row: Vec<_> = (0..37).map(|_| [rng.u8(40..160), rng.u8(40..160), 0, rng.u8(..)]).collect();
    let folder = Folder::new();
    RgbaImage::from_fn(37, 3, |x, _| Rgba(row[x as usize])).save(folder.path("in.png")).unwrap();
    folder.succeeds("deconvolve", &["in.png", "--sigma", "1", "--steps", "4"]);
    let found = folder.picture("in-deconvolved.png").into_rgba8();
    assert_eq!(found.dimensions(), (37, 3));

    for channel in 0..4 {
        let seen: Vec<f64> = row.iter().map(|pixel| pixel[channel].into()).collect();
        let step = |u: Vec<f64>, _| {
            let ratio: Vec<_> = seen.iter().zip(blur(&u)).map(|(a, b)| a / b).collect();
            u.iter().zip(blur(&ratio)).map(|(a, b)| a * b).collect()
        };
        let expected = if channel < 2 { (0..4).fold(vec![1.0; 37], step) } else { seen.clone() };
        for (x, y, pixel) in found.enumerate_pixels() {
            let error = f64::from(pixel[channel]) - expected[x as usize];
            assert!(error.abs() < 0.6, "channel {channel} at {x}, {y} is off by {error}");
        }
    }
}

#[test]
fn a_sigma_of_zero_gets_one_line() {
    assert_has(&Folder::new().fails("deconvolve", &["--sigma", "0"]), "--sigma takes a number");
}
