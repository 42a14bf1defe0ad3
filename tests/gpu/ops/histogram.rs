use std::ops::RangeInclusive;

use vkarena::{Context, Result, ops};

use super::sample::{Sample, many, noise};
use super::{BINDING, cramped, each_number, lengths, native};
use crate::assert_fails;

fn count<T: Sample>(
    gpu: &Context,
    x: &[T],
    range: RangeInclusive<T>,
    bins: usize,
) -> Result<Vec<u32>> {
    let frame = gpu.frame();
    let mut counts = frame.upload(&vec![9; bins])?;
    ops::histogram(&frame, &*frame.upload(x)?, range, &mut counts)?;
    counts.to_vec()
}

/// Whole numbers in bins 49 wide, a width whose reciprocal rounds down.
fn whole_numbers<T: Sample>(gpu: &Context, lengths: &[usize]) -> Result<()> {
    let low = if T::of(-1.0).real() < 0.0 { -60 } else { 60 };
    for (&len, bins) in lengths.iter().zip([1, 7, 4096, 4097].into_iter().cycle()) {
        let high = low + 49 * bins - i32::from(!T::IS_FLOAT);
        let x = many(len, 1, |rng| rng.i32(low - 50..high + 50));
        let mut expected = vec![0; bins as usize];
        for x in x.iter().filter(|x| (low..=high).contains(x)) {
            expected[((x - low) / 49).min(bins - 1) as usize] += 1;
        }
        let number = |x: i32| T::of(x.into());
        let x: Vec<T> = x.into_iter().map(number).collect();
        assert_eq!(count(gpu, &x, number(low)..=number(high), bins as usize)?, expected, "{len}");
    }
    Ok(())
}

#[test]
fn counts_match_the_cpu_with_few_bins_and_with_many() -> Result<()> {
    each_number!(whole_numbers(native(), &lengths(&[2048, 32768])))?;
    whole_numbers::<i32>(cramped(), &[BINDING + 1; 4])
}

#[test]
fn a_range_may_span_every_integer() -> Result<()> {
    let x = [noise::<i64>(999, 2), vec![i64::MIN, i64::MAX]].concat();
    let mut expected = [0; 4];
    x.iter().for_each(|x| expected[((x >> 62) + 2) as usize] += 1);
    assert_eq!(count(native(), &x, i64::MIN..=i64::MAX, 4)?, expected);
    assert_eq!(count(native(), &[0, 5, u32::MAX], 0..=u32::MAX, 1)?, [3]);
    assert_eq!(count(native(), &[0, 1, 1, 2], 0..=1, 4)?, [1, 2, 0, 0]);
    Ok(())
}

#[test]
fn nan_and_infinities_are_not_counted() -> Result<()> {
    let x = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 0.5, 1.0];
    assert_eq!(count(native(), &x, 0.0..=1.0, 2)?, [1, 2]);
    Ok(())
}

#[test]
fn a_range_that_cannot_be_divided_is_refused() {
    let ranges =
        [(1.0, 1.0), (2.0, 1.0), (0.0, f32::NAN), (0.0, f32::INFINITY), (f32::MIN, f32::MAX)];
    for (low, high) in ranges {
        assert_fails!(
            count(native(), &[1.0], low..=high, 4),
            InvalidArgument,
            "`histogram`",
            "4 bins"
        );
    }
    assert_fails!(count(native(), &[1], 0..=9, 0), InvalidArgument, "0..=9", "0 bins");
}
