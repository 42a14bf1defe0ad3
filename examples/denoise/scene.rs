//! A picture to work on when the user brings none.

use crate::common::picture::Picture;
use std::f32::consts::TAU;

/// A grey sunset behind hills, `width` pixels wide and two thirds as high.
pub fn clean(width: usize) -> Picture {
    Picture::from_fn([width, width * 2 / 3], |x, y| {
        let [x, y] = [x, y].map(|pixels| pixels as f32 * 300.0 / width as f32);
        if y > 160.0 + 10.0 * (x / 45.0).cos() {
            [0.15]
        } else if y > 125.0 + 18.0 * (x / 38.0 + 1.0).sin() {
            [0.33]
        } else if (x - 200.0).hypot(y - 85.0) < 38.0 {
            [0.9]
        } else {
            [0.42 + y / 500.0]
        }
    })
}

/// Adds Gaussian noise of 20 grey levels.
pub fn noisy(clean: &Picture) -> Picture {
    let (mut picture, mut rng) = (clean.clone(), fastrand::Rng::with_seed(1));
    for sample in &mut picture.samples {
        let normal = (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (TAU * rng.f32()).cos();
        *sample = (*sample + normal * 20.0 / 255.0).clamp(0.0, 1.0);
    }
    picture
}

/// The peak signal-to-noise ratio, in decibels.
pub fn psnr(picture: &Picture, clean: &Picture) -> f32 {
    let errors = picture.samples.iter().zip(&clean.samples).map(|(a, b)| (a - b).powi(2));
    -10.0 * (errors.sum::<f32>() / clean.samples.len() as f32).log10()
}
