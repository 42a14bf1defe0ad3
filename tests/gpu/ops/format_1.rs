//! Kernels that another crate shipped earlier, from the frozen files in `tests/format-1`.

use test_kernels::format_1::{Extremes, Parity, Scale, Weigh, scale};
use vkarena::{Result, ops};

use super::sample::noise;
use super::{BINDING, assert_same, cramped};

/// Enough to be split over several bindings.
const LEN: usize = BINDING / 2 + 3;

#[test]
fn a_stored_generic_kernel_runs() -> Result<()> {
    let frame = cramped().frame();
    let mut y = frame.upload(&[1.0f32, -2.5])?;
    frame.run(2, Scale { y: &mut y, factor: 2.0 }.specialize(scale::Constants { repeats: 3 }))?;
    assert_eq!(y.to_vec()?, [8.0, -20.0]);
    Ok(())
}

#[test]
fn a_stored_map_and_a_stored_reduction_run() -> Result<()> {
    let (x, y, frame) = (noise::<u32>(LEN, 1), noise::<u32>(LEN, 2), cramped().frame());
    let (xs, ys, mut out) = (frame.upload(&x)?, frame.upload(&y)?, frame.alloc(LEN)?);
    ops::map!(&frame, [&xs, &ys], &mut out, Weigh { weight: 3 })?;
    let weigh = |i: usize| x[i].wrapping_mul(3).wrapping_add(y[i]).wrapping_add(i as u32);
    assert_same(&out.to_vec()?, &(0..LEN).map(weigh).collect::<Vec<_>>(), "map");

    let extremes = [x.iter().min(), x.iter().max()].map(|it| *it.unwrap());
    assert_eq!(ops::reduce!(&frame, [&xs], Extremes {})?.item()?, extremes);
    Ok(())
}

#[test]
fn a_stored_scan_runs() -> Result<()> {
    let (x, frame) = (noise::<u32>(LEN, 3), cramped().frame());
    let mut parities = vec![0];
    for (i, x) in x.iter().enumerate() {
        parities.push(parities[i] ^ x);
    }
    let (xs, mut out) = (frame.upload(&x)?, frame.alloc(LEN)?);
    ops::inclusive_scan!(&frame, [&xs], &mut out, Parity {})?;
    assert_same(&out.to_vec()?, &parities[1..], "inclusive");
    ops::exclusive_scan!(&frame, [&xs], &mut out, Parity {})?;
    assert_same(&out.to_vec()?, &parities[..LEN], "exclusive");
    Ok(())
}
