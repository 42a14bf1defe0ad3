use std::f32::consts::{FRAC_PI_2, LN_2, SQRT_2};
use std::f64::consts::TAU;

use vkarena::ops::{self, Random};
use vkarena::{Context, Result};

use super::sample::Sample;
use super::{BINDING, assert_same, computes, cramped, each_number, if_device_has, lengths, native};

fn philox(seed: u64, stream: u64, position: u64) -> [u32; 4] {
    let halves = |x: u64| [x as u32, (x >> 32) as u32];
    let (mut key, [mut a, mut b], [mut c, mut d]) =
        (halves(seed), halves(position), halves(stream));
    for _ in 0..10 {
        let (p, q) = (halves(0xd251_1f53 * u64::from(a)), halves(0xcd9e_8d57 * u64::from(c)));
        [a, b, c, d] = [q[1] ^ b ^ key[0], q[0], p[1] ^ d ^ key[1], p[0]];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [a, b, c, d]
}

fn words(seed: u64, position: u64, len: usize) -> Vec<u32> {
    (position..).flat_map(|position| philox(seed, 0, position)).take(len).collect()
}

#[test]
fn philox_gives_its_published_vectors() -> Result<()> {
    // Key, high and low half of the counter, and result, from Random123's `kat_vectors`.
    let vectors = [
        (0, 0, 0, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]),
        (!0, !0, !0, [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]),
        (
            0x299f_31d0_a409_3822,
            0x0370_7344_1319_8a2e,
            0x85a3_08d3_243f_6a88,
            [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
        ),
    ];
    for (seed, stream, position, expected) in vectors {
        let (mut random, frame) =
            (Random::new(native(), seed)?.with_stream(stream), native().frame());
        let mut out = frame.alloc(4)?;
        random.seek(&frame, position)?;
        random.bits(&frame, &mut out)?;
        assert_eq!(out.to_vec()?, expected);
        assert_eq!(philox(seed, stream, position), expected);
    }
    Ok(())
}

#[test]
fn each_call_carries_on_from_the_blocks_before_it() -> Result<()> {
    for gpu in [native(), cramped()] {
        // The position's low word overflows on the way.
        let (mut random, frame, mut position) = (Random::new(gpu, 7)?, gpu.frame(), 0xffff_ff00);
        random.seek(&frame, position)?;
        for len in lengths(&[1024, BINDING / 2]) {
            let mut out = frame.zeros(len + 2)?;
            random.bits(&frame, &mut out.view_mut(1..=len)?)?;
            assert_same(
                &out.to_vec()?,
                &[vec![0], words(7, position, len), vec![0]].concat(),
                position,
            );
            position += len.div_ceil(4) as u64;
        }
    }
    Ok(())
}

fn draw<T: ops::Float>(gpu: &Context, len: usize, normal: bool) -> Result<Vec<T>> {
    let (mut random, frame) = (Random::new(gpu, 11)?, gpu.frame());
    let mut out = frame.alloc(len)?;
    (if normal { Random::normal } else { Random::uniform })(&mut random, &frame, &mut out)?;
    out.to_vec()
}

/// Each element's bits, as the high end of a `u64`.
fn raw<T>(len: usize) -> Vec<u64> {
    let words = words(11, 0, len * size_of::<T>() / 4);
    let join =
        |words: &[u32]| words.iter().fold(0, |high, &word| high >> 32 | u64::from(word) << 32);
    words.chunks(size_of::<T>() / 4).map(join).collect()
}

fn unit(bits: u64, digits: u32) -> f64 {
    (bits >> (64 - digits)) as f64 / (1u64 << digits) as f64
}

#[test]
fn uniform_floats_are_the_high_bits_over_a_power_of_two() -> Result<()> {
    fn check<T: Sample + ops::Float>(digits: u32) -> Result<()> {
        let expected: Vec<T> =
            raw::<T>(4099).iter().map(|&bits| T::of(unit(bits, digits))).collect();
        assert_same(&draw::<T>(native(), 4099, false)?, &expected, "uniform");
        Ok(())
    }
    check::<f32>(24)?;
    each_number!(check::<f64>(53))
}

#[test]
fn normals_are_the_box_muller_transform_of_the_bits() -> Result<()> {
    fn check<T: Sample + ops::Float>(tolerance: f64) -> Result<()> {
        let found = draw::<T>(native(), 100_000, true)?;
        let half_step = 0.5f64.powi(8 * size_of::<T>() as i32 + 1);
        for (found, bits) in found.chunks(2).zip(raw::<T>(100_000).chunks(2)) {
            let u = T::of(bits[0] as f64 / 2f64.powi(64) + half_step).real();
            let (radius, (sin, cos)) =
                ((-2.0 * u.ln()).sqrt(), (TAU * unit(bits[1], 53)).sin_cos());
            let error = (found[0].real() - radius * cos).hypot(found[1].real() - radius * sin);
            assert!(error <= tolerance * radius.max(1.0), "{found:?} is off by {error}");
        }
        Ok(())
    }
    check::<f32>(6e-7)?;
    each_number!(check::<f64>(1e-13))
}

/// The arithmetic of `random.comp` for `f32`, one rounding at a time.
fn normal_pair(for_radius: u32, for_angle: u32) -> [f32; 2] {
    const STEP: f32 = 1.0 / (1 << 24) as f32;
    let unit = |bits: u32| (bits >> 8) as f32 * STEP;
    let inverse_root = |x: f32| {
        let guess = f32::from_bits(0x5f37_5a86 - (x.to_bits() >> 1));
        (0..3).fold(guess, |y, _| y + y * (0.5 - 0.5 * x * y * y))
    };
    let u = unit(for_radius) + unit(for_radius << 24 | 1 << 23) * STEP;
    let exponent = ((u * SQRT_2).to_bits() >> 23) as i32 - 127;
    let m = u * 2f32.powi(-exponent);
    let s = (m - 1.0) * inverse_root(m + 1.0) * inverse_root(m + 1.0);
    let series = (0..5).rev().fold(0.0, |sum, n| sum * (s * s) + 1.0 / (2 * n + 1) as f32);
    let square = -2.0 * (exponent as f32 * LN_2 + 2.0 * s * series);

    let centred = for_angle.wrapping_add(1 << 29);
    let angle = (unit(centred << 2) - 0.5) * FRAC_PI_2;
    let taylor = |odd: u32| {
        let ratio = |n: u32| 1.0 / ((2 * n + odd - 1) * (2 * n + odd)) as f32;
        (1..=5).rev().fold(1.0, |sum, n| 1.0 - angle * angle * ratio(n) * sum)
    };
    let (cos, sin) = (taylor(0), taylor(1) * angle);
    let direction = [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][centred as usize >> 30];
    direction.map(|part| if square > 0.0 { square * inverse_root(square) * part } else { 0.0 })
}

#[test]
fn normals_of_f32_round_as_the_cpu_does() -> Result<()> {
    for (gpu, len) in [(native(), 300_003), (cramped(), BINDING / 2 + 1)] {
        let bits = words(11, 0, len + 1);
        let expected: Vec<f32> = bits.chunks(2).flat_map(|it| normal_pair(it[0], it[1])).collect();
        assert_same(&draw::<f32>(gpu, len, true)?, &expected[..len], "normal");
    }
    Ok(())
}

#[test]
fn normals_have_the_same_bits_on_every_device() -> Result<()> {
    // Their values are checked above; this pins their rounding.
    let digest = |words: &[u32]| words.iter().fold(0u32, |sum, &word| sum.wrapping_mul(31) ^ word);
    let singles = digest(bytemuck::cast_slice(&draw::<f32>(native(), 100_000, true)?));
    assert_eq!(singles, 3_172_989_923);
    let doubles = draw::<f64>(native(), 100_000, true).map(|x| digest(bytemuck::cast_slice(&x)));
    if_device_has(computes::<f64>(), doubles.map(|doubles| assert_eq!(doubles, 2_772_626_932)))
}
