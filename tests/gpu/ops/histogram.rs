use std::ops::RangeInclusive;

use vkarena::{Context, Frame, Result, Slice, ops};

use super::sample::{Sample, many, noise};
use super::{BINDING, computes, cramped, each_number, if_device_has, lengths, native};
use crate::assert_fails;

fn count<T: Sample>(
    gpu: &Context,
    x: &[T],
    range: RangeInclusive<T>,
    bins: usize,
) -> Result<Vec<u32>> {
    let frame = gpu.frame();
    let mut counts = frame.upload(&vec![9; bins])?;
    ops::histogram_even(&frame, &*frame.upload(x)?, range, &mut counts)?;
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
    let found = count(native(), &x, i64::MIN..=i64::MAX, 4);
    if_device_has(computes::<i64>(), found.map(|found| assert_eq!(found, expected)))?;
    assert_eq!(count(native(), &[0, 5, u32::MAX], 0..=u32::MAX, 1)?, [3]);
    assert_eq!(count(native(), &[0, 1, 1, 2], 0..=1, 4)?, [1, 0, 2, 0]);
    assert_eq!(count(native(), &[0, 1, 2, 3], 0..=3, 3)?, [2, 1, 1]);
    Ok(())
}

type Histogram<T> = fn(&Frame<'_>, &Slice<T>, RangeInclusive<T>, &mut Slice<u32>) -> Result<()>;

/// Checks the first and the last integer of bins, over ranges of every width, against `bin`, which
/// takes the offset in the range, the range's length and the number of bins.
fn check_edges<T: Sample + Into<i128> + TryFrom<i128>>(
    histogram: Histogram<T>,
    bin: fn(i128, i128, i128) -> i128,
) -> Result<()> {
    let (least, most) = (T::EDGES[0].into(), T::EDGES[T::EDGES.len() - 1].into());
    let mut rng = fastrand::Rng::with_seed(3);
    for turn in 0..150 {
        let integers = match turn % 10 {
            0 => most - least + 1 - turn / 10 % 3,
            _ => (rng.i128(0..=most - least) >> rng.u32(..8 * size_of::<T>() as u32)) + 1,
        };
        let (start, bins) =
            (rng.i128(least..=most + 1 - integers), (rng.i128(0..6000) >> rng.u32(..12)) + 1);
        let edges = (0..=bins).flat_map(|b| [b * integers / bins, b * ((integers - 1) / bins + 1)]);
        let offsets = edges.flat_map(|edge| [edge - 1, edge, edge + 1]);
        let (mut x, mut expected) = (Vec::new(), vec![0; bins as usize]);
        for (offset, value) in
            offsets.filter_map(|offset| Some((offset, T::try_from(start + offset).ok()?)))
        {
            x.push(value);
            if (0..integers).contains(&offset) {
                expected[bin(offset, integers, bins) as usize] += 1;
            }
        }
        let [low, high] = [start, start + integers - 1].map(|end| T::try_from(end).ok().unwrap());
        let frame = native().frame();
        let mut counts = frame.alloc(expected.len())?;
        histogram(&frame, &*frame.upload(&x)?, low..=high, &mut counts)?;
        assert!(counts.to_vec()? == expected, "{low:?}..={high:?} in {bins} bins");
    }
    Ok(())
}

#[test]
fn an_integer_goes_to_exactly_its_even_bin_over_any_range() -> Result<()> {
    let bin = |offset, integers, bins| offset * bins / integers;
    each_number!(check_edges::<u32, i32, u64, i64>(ops::histogram_even, bin))
}

#[test]
#[expect(deprecated, reason = "programs rely on its rounding")]
fn the_deprecated_histogram_still_rounds_its_bins_up() -> Result<()> {
    let bin = |offset, integers, bins| offset / ((integers - 1) / bins + 1);
    each_number!(check_edges::<u32, i32, u64, i64>(ops::histogram, bin))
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
            "`histogram_even`",
            "4 bins"
        );
    }
    assert_fails!(count(native(), &[1], 0..=9, 0), InvalidArgument, "0..=9", "0 bins");
}
