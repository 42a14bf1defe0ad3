//! Counting values into even bins.

use std::ops::RangeInclusive;

use super::drive::{Extent, index};
use super::number::{Kind, Number, typed};
use crate::{Error, Frame, Result, Slice};

/// The elements that a group of `shaders/histogram.comp` takes.
const TILE: usize = 32768;

/// Sets `counts` to how many elements fall in each of `counts.len()` even bins over `range`.
/// Elements outside the range, and NaN, are not counted.
///
/// A bin of integers holds `range length / bins` of them, rounded up. A float goes to bin
/// `(x - start) * (bins / (end - start))`, rounded down, and the end itself to the last bin.
///
/// # Errors
/// [`InvalidArgument`](Error::InvalidArgument) if there is no bin, or the range is empty; for
/// floats, also if it has no width or its width or scale is not finite.
#[track_caller]
pub fn histogram<T: Number>(
    frame: &Frame<'_>,
    x: &Slice<T>,
    range: RangeInclusive<T>,
    counts: &mut Slice<u32>,
) -> Result<()> {
    let (bins, (low, high)) = (index(counts.len())?, range.into_inner());
    let Some(scale) = scale(low, high, bins) else {
        return Err(Error::invalid_argument(format!(
            "`histogram` cannot divide {low:?}..={high:?} into {bins} bins; \
             give one bin or more, and a finite range that ends after it starts"
        )));
    };
    // A call that fails must leave `counts` as it was.
    let scratch = frame.nested();
    let mut tally = scratch.zeros(counts.len())?;
    for piece in Extent::of(x).pieces(frame, TILE)? {
        typed!(T, [Histogram32, Histogram64, HistogramF64], {
            let [low, high, scale] = [low.bits(), high.bits(), scale].map(|bits| bits as Word);
            let values = &*piece.of(x)?.into_cast()?;
            let kernel =
                Typed { values, counts: &mut tally, low, high, scale, len: piece.len, bins };
            frame.run(piece.grid(), kernel.specialize(Constants { kind: T::KIND as u32 }))?
        });
    }
    frame.copy(&tally, counts)
}

/// The bits of the kernel's `scale`, if the range can be divided.
fn scale<T: Number>(low: T, high: T, bins: u32) -> Option<u64> {
    if bins == 0 || low > high {
        return None;
    }
    let (low, high) = (low.bits(), high.bits());
    // A float's scale is rounded up, so that a value right on an edge lands in the bin above it.
    macro_rules! float {
        ($real:ty, $word:ty) => {{
            let width = <$real>::from_bits(high as $word) - <$real>::from_bits(low as $word);
            let near = (f64::from(bins) / f64::from(width)) as $real;
            let short = f64::from(near).mul_add(width.into(), -f64::from(bins)) < 0.0;
            let scale = if short { near.next_up() } else { near };
            (width.is_normal() && scale.is_normal()).then(|| scale.to_bits().into())
        }};
    }
    match (T::KIND, size_of::<T>()) {
        (Kind::Float, 4) => float!(f32, u32),
        (Kind::Float, _) => float!(f64, u64),
        (_, bytes) => {
            let ones = u64::MAX >> (64 - 8 * bytes);
            let last = high.wrapping_sub(low) & ones;
            Some((last / u64::from(bins)).saturating_add(1).min(ones))
        }
    }
}
