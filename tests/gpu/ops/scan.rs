use vkarena::{Context, Result, ops};

use super::sample::{Sample, many};
use super::{BINDING, assert_same, cramped, each_number, lengths, native};
use crate::shaders::ops::ShuffledSum;

const TILE: usize = 8192;

fn running_sums<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    for (i, &len) in lengths.iter().enumerate() {
        let (from, to, frame) = (i % 2, i % 3, gpu.frame());
        let x = many(from + len, 1, T::exact);
        let mut sums = vec![T::zeroed()];
        x[from..].iter().enumerate().for_each(|(i, &x)| sums.push(sums[i].plus(x)));
        let xs = frame.upload(&x)?.into_view(from..)?;
        let mut out = frame.zeros(to + len + 4)?;
        let framed = |sums| [&[T::zeroed(); 2][..to], sums, &[T::zeroed(); 4]].concat();
        ops::inclusive_scan(&frame, &xs, &mut *out.view_mut(to..to + len)?)?;
        assert_same(&out.to_vec()?, &framed(&sums[1..]), "inclusive");
        ops::exclusive_scan(&frame, &xs, &mut *out.view_mut(to..to + len)?)?;
        assert_same(&out.to_vec()?, &framed(&sums[..len]), "exclusive");
    }
    Ok(())
}

#[test]
fn scans_match_the_cpu_at_any_length_and_offset() -> Result<()> {
    each_number!(running_sums(native(), &lengths(&[1024, TILE / 2, TILE, 5 * TILE])))
}

#[test]
fn a_scan_carries_over_checkpoints_and_dispatches() -> Result<()> {
    running_sums::<u32>(native(), &[513 * TILE + 5])?;
    running_sums::<u32>(cramped(), &[BINDING + 1, 7 * TILE, 258 * TILE - 1])?;
    each_number!(running_sums::<i64>(cramped(), &[BINDING / 2 + 3]))
}

#[test]
fn a_float_scan_is_accurate_and_the_same_whichever_tiles_start_first() -> Result<()> {
    let (x, frame) = (many(520 * TILE, 2, |rng| rng.f32()), native().frame());
    let (xs, mut out) = (frame.upload(&x)?, frame.alloc(x.len())?);
    ops::inclusive_scan(&frame, &xs, &mut out)?;
    let (first, mut exact) = (out.to_vec()?, 0.0);
    for (&found, &x) in first.iter().zip(&x) {
        exact += f64::from(x);
        assert!((f64::from(found) - exact).abs() <= 2e-6 * exact, "{found} for {exact}");
    }
    // In blocks of 40, tiles lack both plain tiles and checkpoints.
    for block in [1, 40] {
        frame.fill(&mut out, 0.0)?;
        ops::inclusive_scan!(&frame, [&xs], &mut out, ShuffledSum { block })?;
        assert_same(&out.to_vec()?, &first, block);
    }
    let (frame, len) = (cramped().frame(), BINDING + 9);
    let mut out = frame.alloc(len)?;
    ops::inclusive_scan(&frame, &*frame.upload(&x[..len])?, &mut out)?;
    assert_same(&out.to_vec()?, &first[..len], "in parts");
    Ok(())
}

#[test]
fn a_nan_spoils_a_scan_only_from_where_it_stands() -> Result<()> {
    let (mut x, frame) = (vec![1f32; 3 * TILE], native().frame());
    x[TILE + 6] = f32::NAN;
    let mut out = frame.alloc(x.len())?;
    ops::inclusive_scan(&frame, &*frame.upload(&x)?, &mut out)?;
    assert!(out.to_vec()?.iter().enumerate().all(|(i, x)| x.is_nan() == (i >= TILE + 6)));
    Ok(())
}

/// The recipe under "Weights to sample from" in `docs/operations.md`.
#[test]
fn weights_scanned_as_integers_never_go_down_and_a_zero_weight_has_no_width() -> Result<()> {
    let random = many(3 * TILE, 3, |rng| if rng.bool() { rng.f32() } else { 0.0 });
    for weights in [[vec![0.1f32; 48], vec![0.0]].concat(), random] {
        let (frame, factor) = (native().frame(), 2e9 / weights.iter().sum::<f32>());
        let [mut ticks, mut ends] =
            [frame.alloc::<u32>(weights.len())?, frame.alloc(weights.len())?];
        let mut scaled = frame.upload(&weights)?;
        ops::scale_in_place(&frame, factor, &mut scaled)?;
        ops::convert(&frame, &scaled, &mut ticks)?;
        ops::inclusive_scan(&frame, &ticks, &mut ends)?;
        let ends = [vec![0], ends.to_vec()?].concat();
        let widths: Vec<_> =
            ends.windows(2).map(|pair| pair[1].checked_sub(pair[0]).unwrap()).collect();
        assert_same(
            &widths,
            &weights.iter().map(|weight| (weight * factor) as u32).collect::<Vec<_>>(),
            "widths",
        );
    }
    Ok(())
}
