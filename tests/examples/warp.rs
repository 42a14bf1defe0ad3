//! The warp example, at angles and scales whose result is known exactly.

use crate::program::{Folder, assert_has};
use image::{Rgba, RgbaImage, imageops};

fn warped(picture: &RgbaImage, angle: &str, scale: &str) -> RgbaImage {
    let folder = Folder::new();
    picture.save(folder.path("in.png")).unwrap();
    folder.succeeds("warp", &["in.png", "--angle", angle, "--scale", scale]);
    folder.picture("in-warped.png").into_rgba8()
}

#[test]
fn with_no_file_it_shrinks_checks_without_moire() {
    assert_has(&Folder::new().succeeds("warp", &[]), "free of moiré");
}

#[test]
fn a_quarter_turn_moves_every_pixel_to_its_place() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut level = || rng.u8(64..);
    let picture = RgbaImage::from_fn(31, 18, |_, _| Rgba([level(), level(), level(), level()]));
    let (found, expected) = (warped(&picture, "90", "1"), imageops::rotate90(&picture));
    assert_eq!(found.dimensions(), expected.dimensions());
    assert!(found.iter().zip(expected.iter()).all(|(a, b)| a.abs_diff(*b) <= 1));
}

#[test]
fn hidden_colour_does_not_bleed_and_corners_are_clear() {
    let stripe = |x, _| Rgba(if x % 2 == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 0] });
    let found = warped(&RgbaImage::from_fn(64, 64, stripe), "45", "0.25");
    let Rgba([r, g, b, alpha]) = found[(11, 11)];
    assert!([r, g, b] == [255, 0, 0] && alpha.abs_diff(128) <= 1, "{:?}", found[(11, 11)]);
    assert_eq!(found[(0, 0)][3], 0);
}

#[test]
fn a_scale_of_zero_gets_one_line() {
    assert_has(&Folder::new().fails("warp", &["--scale", "0"]), "--scale takes a number above 0");
}
