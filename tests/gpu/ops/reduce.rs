use vkarena::{Context, Result, ops};

use super::sample::{Sample, edgy, many};
use super::{BINDING, assert_same, computes, cramped, each_number, if_device_has, lengths, native};
use crate::assert_fails;

fn sums<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for (i, &len) in lengths.iter().enumerate() {
        let (x, y, skip) = (many(len + i % 3, 1, T::exact), many(len, 2, T::exact), i % 3);
        let frame = gpu.frame();
        let (xs, ys, x) = (frame.upload(&x)?.into_view(skip..)?, frame.upload(&y)?, &x[skip..]);
        let sum = x.iter().copied().fold(T::zeroed(), T::plus);
        assert_eq!(ops::sum(&frame, &xs)?.item()?, sum, "{len}");
        let dot = x.iter().zip(y).map(|(&x, y)| x.times(y)).fold(T::zeroed(), T::plus);
        assert_eq!(ops::dot(&frame, &xs, &ys)?.item()?, dot, "{len}");
    }
    Ok(())
}

#[test]
fn sum_and_dot_match_the_cpu_at_any_length_and_offset() -> Result<()> {
    each_number!(sums(native(), &lengths(&[4096, 16384, 3 * 16384])))
}

#[test]
fn sum_and_dot_go_in_parts() -> Result<()> {
    sums::<i32>(cramped(), &lengths(&[BINDING / 4, BINDING]))?;
    each_number!(sums::<f64>(cramped(), &[BINDING + 77]))
}

fn extremes<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for &len in lengths.iter().filter(|&&len| len > 0) {
        // Edge values repeat, so the first of several must win.
        for draw in [T::any, edgy] {
            let (x, frame) = (many(len, 3, draw), gpu.frame());
            let xs = frame.upload(&x)?;
            let low = (0..len).min_by(|&a, &b| x[a].order(&x[b])).unwrap();
            let high = (0..len).min_by(|&a, &b| x[b].order(&x[a])).unwrap();
            let found = [ops::min(&frame, &xs)?.item()?, ops::max(&frame, &xs)?.item()?];
            assert_same(&found, &[x[low], x[high]], len);
            let found = [ops::argmin(&frame, &xs)?.item()?, ops::argmax(&frame, &xs)?.item()?];
            let first_equal = |i: usize| x.iter().position(|&value| value == x[i]).unwrap() as u32;
            assert_eq!(found, [low, high].map(first_equal), "{len}");
        }
    }
    let frame = gpu.frame();
    let empty = frame.alloc::<T>(0)?;
    assert_eq!(Some(&ops::min(&frame, &empty)?.item()?), T::EDGES.last());
    assert_eq!(Some(&ops::max(&frame, &empty)?.item()?), T::EDGES.first());
    assert_fails!(ops::argmin(&frame, &empty), InvalidArgument, "`argmin`", "empty");
    Ok(())
}

#[test]
fn extremes_and_their_first_indices_match_the_cpu() -> Result<()> {
    each_number!(extremes(native(), &lengths(&[16384])))?;
    extremes::<i32>(cramped(), &[BINDING - 3])
}

#[test]
fn zeros_of_either_sign_are_equal_so_the_first_one_wins() -> Result<()> {
    fn check<T: Sample>() -> Result<()> {
        let frame = native().frame();
        for (gap, zeros) in
            [1, 20_000].into_iter().flat_map(|gap| [(gap, [-0.0, 0.0]), (gap, [0.0, -0.0])])
        {
            let among = |other: f64| {
                let mut x = vec![T::of(other); gap + 3];
                [x[1], x[1 + gap]] = zeros.map(T::of);
                frame.upload(&x)
            };
            assert_eq!(ops::argmax(&frame, &*among(-1.0)?)?.item()?, 1);
            assert_eq!(ops::argmin(&frame, &*among(1.0)?)?.item()?, 1);
        }
        Ok(())
    }
    // Only bits are compared, so doubles need no more than 64-bit integers.
    check::<f32>()?;
    if_device_has(computes::<u64>(), check::<f64>())
}

#[test]
fn a_nan_wins_every_reduction() -> Result<()> {
    fn check<T: Sample + ops::Float>(nan: T) -> Result<()> {
        let (mut x, frame) = (many(40_000, 4, T::any), native().frame());
        (x[20_001], x[39_000]) = (nan, nan);
        let x = frame.upload(&x)?;
        for run in [ops::sum, ops::min, ops::max, ops::norm] {
            assert!(run(&frame, &x)?.item()?.real().is_nan());
        }
        assert_eq!(ops::argmin(&frame, &x)?.item()?, 20_001);
        assert_eq!(ops::argmax(&frame, &x)?.item()?, 20_001);
        Ok(())
    }
    check(f32::NAN)?;
    check(-f32::NAN)?;
    each_number!(check::<f64>(f64::NAN))
}

#[test]
fn the_first_nan_wins_whatever_its_sign_and_payload() -> Result<()> {
    let nans = [0x7f80_0001, 0x7fff_ffff, 0xff80_0001, 0xffff_ffff].map(f32::from_bits);
    let frame = native().frame();
    // The second is in the same quad, the same invocation, the same tile, or another tile.
    for (i, gap) in (0..16).flat_map(|i| [1, 1024, 4100, 17_000].map(|gap| (i, gap))) {
        let mut x = [f32::INFINITY, f32::NEG_INFINITY].repeat(9000);
        (x[6], x[6 + gap]) = (nans[i / 4], nans[i % 4]);
        let x = frame.upload(&x)?;
        assert_eq!([ops::argmin(&frame, &x)?.item()?, ops::argmax(&frame, &x)?.item()?], [6, 6]);
    }
    Ok(())
}

#[test]
fn the_index_of_the_worst_value_is_found_when_there_is_no_other() -> Result<()> {
    fn check<T: Sample>() -> Result<()> {
        let frame = native().frame();
        for (&value, len) in T::EDGES.iter().flat_map(|value| [(value, 1), (value, 4099)]) {
            let x = frame.upload(&vec![value; len])?;
            let found = [ops::argmin(&frame, &x)?.item()?, ops::argmax(&frame, &x)?.item()?];
            assert_eq!(found, [0, 0], "{value:?}");
        }
        Ok(())
    }
    each_number!(check())
}

#[test]
fn a_float_sum_is_as_accurate_as_pairwise_summation() -> Result<()> {
    // Added one by one, these come out 4% wrong.
    let (len, frame) = (5_000_011, native().frame());
    let mut x = frame.alloc(len)?;
    frame.fill(&mut x, 0.1f32)?;
    let error = f64::from(ops::sum(&frame, &x)?.item()?) / (f64::from(0.1f32) * len as f64) - 1.0;
    assert!(error.abs() < 2.0 * f64::from(f32::EPSILON), "{error}");
    Ok(())
}

#[test]
fn a_norm_neither_overflows_nor_underflows_on_the_way() -> Result<()> {
    fn check<T: Sample + ops::Float>(exponents: &[i32], tolerance: f64) -> Result<()> {
        let frame = native().frame();
        let x = many(20_011, 6, |rng| f64::from(rng.i16(..)) / 1024.0);
        let norm = x.iter().map(|x| x * x).sum::<f64>().sqrt();
        for scale in exponents.iter().map(|&e| 2f64.powi(e)) {
            let scaled = frame.upload(&x.iter().map(|x| T::of(x * scale)).collect::<Vec<_>>())?;
            let found = ops::norm(&frame, &scaled)?.item()?.real();
            assert!((found / scale / norm - 1.0).abs() < tolerance, "{found} at {scale}");
        }
        assert_eq!(ops::norm(&frame, &*frame.alloc::<T>(0)?)?.item()?.real(), 0.0);
        let infinite = frame.upload(&[T::of(1.0), T::of(f64::NEG_INFINITY)])?;
        assert_eq!(ops::norm(&frame, &infinite)?.item()?.real(), f64::INFINITY);
        Ok(())
    }
    // Some scales put the elements on both sides of where the method changes its own.
    check::<f32>(&[-115, -70, -45, -44, -43, 0, 35, 36, 37, 70, 110], 1e-6)?;
    each_number!(check::<f64>(&[-1000, -485, -484, -483, 0, 476, 477, 1000], 1e-14))
}

#[test]
fn a_norm_takes_neighbours_of_any_two_sizes() -> Result<()> {
    fn check<T: Sample + ops::Float>(exponents: &[i32], tolerance: f64) -> Result<()> {
        let frame = native().frame();
        for (a, b) in exponents.iter().flat_map(|a| exponents.iter().map(move |b| (*a, *b))) {
            let (a, b) = (1.5 * 2f64.powi(a), -1.25 * 2f64.powi(b));
            // One invocation has both in the first case, and two have one each in the second.
            for x in [[a, 0.0, b, 0.0, 0.0], [a, 0.0, 0.0, 0.0, b]] {
                let found = ops::norm(&frame, &*frame.upload(&x.map(T::of))?)?.item()?.real();
                assert!((found / a.hypot(b) - 1.0).abs() < tolerance, "{found} of {x:?}");
            }
        }
        Ok(())
    }
    check::<f32>(&[-126, -64, -41, -40, 0, 39, 40, 64, 126], 5e-7)?;
    each_number!(check::<f64>(&[-1022, -512, -481, -480, 0, 479, 480, 512, 1022], 1e-15))
}

#[test]
fn a_very_long_input_is_reduced_and_scanned() -> Result<()> {
    // Past 2^28 elements a reduction takes a third pass. A software device would take too long.
    let software = native().device().kind == vkarena::DeviceKind::Software;
    let (len, frame) = (if software { 1 << 22 } else { 1 << 28 } + 20_011, native().frame());
    let (mut x, mut sums) = (native().alloc::<u32>(len)?, native().alloc(len)?);
    let triangle = |n: usize| (n as u64 * (n as u64 + 1) / 2) as u32;
    ops::iota(&frame, 1, 1, &mut x)?;
    assert_eq!(ops::sum(&frame, &x)?.item()?, triangle(len));
    assert_eq!(ops::argmax(&frame, &x)?.item()? as usize, len - 1);
    let mut counts = frame.alloc(3)?;
    ops::histogram_even(&frame, &x, 2..=len as u32, &mut counts)?;
    let below = |bin: usize| ((len - 1) * bin).div_ceil(3) as u32;
    assert_eq!(counts.to_vec()?, [0, 1, 2].map(|bin| below(bin + 1) - below(bin)));
    ops::inclusive_scan(&frame, &x, &mut sums)?;
    assert_eq!(sums.view(len - 1..)?.item()?, triangle(len));
    Ok(())
}
