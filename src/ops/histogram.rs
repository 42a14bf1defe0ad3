//! Counting values into even bins.

use std::ops::RangeInclusive;

use super::drive::{Operands, Operation};
use super::number::{Kind, Number, typed};
use crate::{Error, Frame, Result, Slice};

/// The number of elements that one workgroup of `shaders/histogram.comp` counts.
const TILE: usize = 32768;

/// Sets `counts` to how many elements fall in each of `counts.len()` even bins over `range`.
/// Elements outside the range, and NaN, are not counted.
///
/// An integer goes to bin `(x - start) * bins / (end - start + 1)`, rounded down. That is exact over
/// any range of the type. A float goes to bin `(x - start) * (bins / (end - start))`, rounded down,
/// and the end itself to the last bin.
///
/// ```
/// # use vkarena::ops;
/// # let gpu = vkarena::Context::new()?;
/// let (x, mut counts) = (gpu.upload(&[0, 1, 2, 3])?, gpu.alloc(3)?);
/// ops::histogram_even(&gpu.frame(), &x, 0..=3, &mut counts)?;
/// assert_eq!(counts.to_vec()?, [2, 1, 1]);
/// # Ok::<(), vkarena::Error>(())
/// ```
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if there is no bin, or the range is empty; for
/// floats, also if it has no width or its width or scale is not finite.
/// [`TooLarge`](Error::TooLarge) if `counts` is past the largest binding.
#[track_caller]
pub fn histogram_even<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    range: RangeInclusive<T>,
    counts: &mut Slice<u32>,
) -> Result<()> {
    let operation = Operation::new(frame, "histogram_even");
    count(operation, x, range, counts, |integers, bins| [bins, integers])
}

/// As [`histogram_even`], but a bin of integers holds `range length / bins` of them, rounded up.
/// That can leave the last bins short or empty. Floats are counted alike by both.
///
/// # Errors
/// As [`histogram_even`].
#[deprecated(note = "it can leave the last bins of integers empty; use `histogram_even`")]
#[track_caller]
pub fn histogram<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    range: RangeInclusive<T>,
    counts: &mut Slice<u32>,
) -> Result<()> {
    let operation = Operation::new(frame, "histogram");
    count(operation, x, range, counts, |integers, bins| [1, integers.div_ceil(bins)])
}

/// Takes the number of integers in the range and the number of bins. Returns the number of bins per
/// integer, as a numerator and a denominator.
type Ratio = fn(u128, u128) -> [u128; 2];

#[track_caller]
fn count<T: Number>(
    operation: Operation<'_>,
    x: &Slice<T>,
    range: RangeInclusive<T>,
    counts: &mut Slice<u32>,
    ratio: Ratio,
) -> Result<()> {
    operation.check_countable("`x`", x)?;
    let operands = Operands::new(operation, "`x`", x)?;
    operation.check_whole("`counts`", counts)?;
    let (bins, (low, high)) = (counts.len() as u32, range.into_inner());
    let Some(scale) = Scale::new(low, high, bins, ratio) else {
        return Err(Error::invalid_argument(format!(
            "{operation} cannot divide {low:?}..={high:?} into {bins} bins; \
             give one bin or more, and a finite range that ends after it starts"
        )));
    };
    // Counting goes to scratch, so that a call that fails leaves `counts` as it was.
    let scratch = operation.frame.nested();
    let mut new_counts = scratch.zeros(counts.len())?;
    for dispatch in operands.dispatches(TILE) {
        typed!(T, [Histogram32, Histogram64, HistogramF64], {
            let kernel = Typed {
                values: &dispatch.part(x)?.into_cast()?,
                counts: &mut new_counts,
                low: low.bits() as Word,
                high: high.bits() as Word,
                scale: scale.words[0] as Word,
                scale_low: scale.words[1] as Word,
                whole: scale.whole,
                len: dispatch.len,
                bins,
            };
            operation
                .run(dispatch.grid(), kernel.specialize(Constants { kind: T::KIND as u32 }))?;
        });
    }
    operation.frame.copy(&new_counts, counts)
}

/// The factor that turns `x - start` into a bin's index, in the form that the kernel takes.
struct Scale {
    whole: u32,
    /// For integers, two words of fraction, the high one first. For floats, the first holds the
    /// bits of the whole scale.
    words: [u64; 2],
}

impl Scale {
    /// `None` if the range cannot be divided.
    fn new<T: Number>(low: T, high: T, bins: u32, ratio: Ratio) -> Option<Self> {
        if bins == 0 || low > high {
            return None;
        }
        let (low, high, bits) = (low.bits(), high.bits(), 8 * size_of::<T>());
        // A float's scale is rounded up, so that a value right on an edge lands in the bin above it.
        macro_rules! float {
            ($real:ty, $word:ty) => {{
                let width = <$real>::from_bits(high as $word) - <$real>::from_bits(low as $word);
                let near = (f64::from(bins) / f64::from(width)) as $real;
                let short = f64::from(near).mul_add(width.into(), -f64::from(bins)) < 0.0;
                let scale = if short { near.next_up() } else { near };
                let words = [scale.to_bits().into(), 0];
                (width.is_normal() && scale.is_normal()).then_some(Self { whole: 0, words })
            }};
        }
        match (T::KIND, bits) {
            (Kind::Float, 32) => float!(f32, u32),
            (Kind::Float, _) => float!(f64, u64),
            _ => {
                let integers = u128::from(high.wrapping_sub(low) & u64::MAX >> (64 - bits)) + 1;
                Some(Self::fixed_point(ratio(integers, bins.into()), bits))
            }
        }
    }

    /// Rounds the ratio up to two words of `bits` after the point. Multiplied by a number of one
    /// word, the error stays below 1 / `denominator`, so it never changes the product's whole part.
    fn fixed_point([numerator, denominator]: [u128; 2], bits: usize) -> Self {
        let remainder = (numerator % denominator) << bits;
        let low = ((remainder % denominator) << bits).div_ceil(denominator);
        Self {
            whole: (numerator / denominator) as u32,
            words: [(remainder / denominator) as u64, low as u64],
        }
    }
}
