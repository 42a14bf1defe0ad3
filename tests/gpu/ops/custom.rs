//! Users' own maps, reductions and scans.

use vkarena::{Result, ops};

use super::sample::{Sample, many};
use super::{BINDING, assert_same, cramped, lengths, native};
use crate::assert_fails;
use crate::shaders::ops::{Blend, MatrixProduct, Spiral, Spread, blend};

#[test]
fn a_map_gets_its_inputs_output_index_arguments_and_constants() -> Result<()> {
    for (gpu, len) in [(native(), 0), (native(), 1027), (cramped(), BINDING / 4 + 2)] {
        let (x, old) = (many(len, 1, u32::any), many(len, 2, u32::any));
        let y = many(len, 3, |rng| f32::from(rng.u8(..)));
        let z = many(len, 4, |rng| [rng.i32(50..99), rng.i32(0..50)]);
        let (xs, ys, zs) = (gpu.upload(&x)?, gpu.upload(&y)?, gpu.upload(&z)?);
        let (mut out, table, mut evaluated) = (gpu.upload(&old)?, gpu.upload(&[2, 3, 5, 7])?, 0);
        let mut factor = || {
            evaluated += 1;
            10
        };
        ops::map!(
            &gpu.frame(),
            [&xs, &ys, &zs],
            &mut out,
            Blend { table: &table, factor: factor() },
            blend::Constants { bonus: 1000 },
        )?;
        let term = |i: usize| {
            [20, 30, 50, 70][x[i] as usize % 4] + y[i] as u32 + (z[i][0] - z[i][1]) as u32
        };
        let expected: Vec<u32> = (0..len).map(|i| old[i].plus(term(i) + i as u32 + 1000)).collect();
        assert_same(&out.to_vec()?, &expected, len);
        assert_eq!(evaluated, 1);
    }
    Ok(())
}

#[test]
fn a_map_can_make_structs_from_nothing() -> Result<()> {
    let frame = cramped().frame();
    let mut out = frame.alloc(30_001)?;
    ops::map!(&frame, [], &mut out, Spiral {})?;
    for (i, point) in (0u32..).zip(out.to_vec()?) {
        assert_eq!((point.index, point.turn, point.square), (i, (i % 7) as f32, i * i));
    }
    Ok(())
}

#[test]
fn a_reduction_can_combine_structs_and_finish_them() -> Result<()> {
    let (frame, threshold) = (cramped().frame(), 100);
    for len in lengths(&[16384, BINDING / 2]) {
        let [x, y] = [5, 6].map(|seed| many(len, seed, |rng| rng.i32(-99_999..99_999)));
        let (xs, ys) = (frame.upload(&x)?, frame.upload(&y)?);
        let found = ops::reduce!(&frame, [&xs, &ys], Spread { threshold })?.item()?;
        let gaps = || x.iter().zip(&y).map(|(x, y)| x - y);
        let range = gaps().max().unwrap_or(-1_000_000) - gaps().min().unwrap_or(1_000_000);
        assert_eq!(found, [range, gaps().filter(|&gap| gap > threshold).count() as i32], "{len}");
    }
    Ok(())
}

#[test]
fn a_scan_keeps_the_order_of_its_terms() -> Result<()> {
    for len in lengths(&[1024]).into_iter().chain([258 * 1024 + 1]) {
        let (x, frame) = (many(len, 7, u32::exact), cramped().frame());
        let mut products = vec![[1, 0, 0, 1u32]];
        for (i, &x) in x.iter().enumerate() {
            let [a, b, c, d] = products[i];
            products.push([a.times(x).plus(b), a, c.times(x).plus(d), c]);
        }
        let (xs, mut out) = (frame.upload(&x)?, frame.alloc(len)?);
        ops::inclusive_scan!(&frame, [&xs], &mut out, MatrixProduct {})?;
        assert_same(&out.to_vec()?, &products[1..], "inclusive");
        ops::exclusive_scan!(&frame, [&xs], &mut out, MatrixProduct {})?;
        assert_same(&out.to_vec()?, &products[..len], "exclusive");
    }
    Ok(())
}

#[test]
fn inputs_of_different_lengths_are_refused() -> Result<()> {
    let frame = native().frame();
    let (x, y) = (frame.zeros(3)?, frame.zeros(4)?);
    assert_fails!(
        ops::reduce!(&frame, [&x, &y], Spread { threshold: 0 }),
        InvalidArgument,
        "`reduce!`",
        "3 and 4"
    );
    Ok(())
}
