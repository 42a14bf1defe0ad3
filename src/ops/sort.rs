//! A stable radix sort, lowest byte first. Each pass counts, scans the counts and moves the keys,
//! so no group ever waits for another.

use super::drive::{index, same_len};
use super::kernels::{self, radix_count, radix_move};
use super::number::{Kind, Number, words};
use super::{exclusive_scan, gather, iota};
use crate::{Frame, Limits, Pod, Result, Slice};

const DIGITS: usize = 256;
// The values of `part` in `shaders/radix_move.comp`.
const ALL_TILES: u32 = 0;
const WHOLE_TILES: u32 = 1;
const LAST_TILE: u32 = 2;

/// Sorts in rising order; floats as by `total_cmp`. It borrows about as much scratch as it sorts.
///
/// # Errors
/// [`TooLarge`](crate::Error::TooLarge) if `keys` is past the largest binding.
#[track_caller]
pub fn sort<T: Number>(frame: &Frame<'_>, keys: &mut Slice<T>) -> Result<()> {
    let (mut no_values, mut keys) = keys.cast_mut()?.into_split(0)?;
    radix_sort(frame, T::KIND, (&mut keys, words::<T>()), (&mut no_values, 0))
}

/// Sorts `keys` as [`sort`] does, and moves each value with its key. Equal keys keep their order.
///
/// # Errors
/// [`InvalidArgument`](crate::Error::InvalidArgument) if the lengths differ;
/// [`TooLarge`](crate::Error::TooLarge) if either slice is past the largest binding.
#[track_caller]
pub fn sort_pairs<K: Number, V: Pod>(
    frame: &Frame<'_>,
    keys: &mut Slice<K>,
    values: &mut Slice<V>,
) -> Result<()> {
    same_len("sort_pairs", keys.len(), values.len())?;
    if matches!(size_of::<V>(), 4 | 8) {
        let (mut keys, mut values) = (keys.cast_mut()?, values.cast_mut()?);
        return radix_sort(frame, K::KIND, (&mut keys, words::<K>()), (&mut values, words::<V>()));
    }
    // Other values move once, after their indices were sorted. The caller's slices change last,
    // so that a failure cannot part the keys from their values.
    let scratch = frame.nested();
    let mut sorted_keys = scratch.alloc(keys.len())?;
    let mut sorted_values = scratch.alloc(keys.len())?;
    let mut order = scratch.alloc::<u32>(keys.len())?;
    frame.copy(keys, &mut sorted_keys)?;
    iota(frame, 0, 1, &mut order)?;
    radix_sort(&scratch, K::KIND, (&mut *sorted_keys.cast_mut()?, words::<K>()), (&mut order, 1))?;
    gather(&scratch, values, &order, &mut sorted_values)?;
    frame.copy(&sorted_keys, keys)?;
    frame.copy(&sorted_values, values)
}

/// How `shaders/radix_move.comp` is laid out on a device.
struct Tiling {
    /// Invocations that are likely to go in step. Only speed depends on it.
    lanes: u32,
    group: u32,
    items: u32,
}

impl Tiling {
    fn new(limits: &Limits) -> Self {
        const RUNS: u32 = 8;
        const TABLE_BYTES: u32 = (RUNS + 3) * DIGITS as u32 * 4;
        let lanes = limits.subgroup_size.next_power_of_two().clamp(8, 32);
        let group = RUNS * lanes;
        let room = (limits.shared_bytes.saturating_sub(TABLE_BYTES) / 4).max(1024);
        // More keys for each invocation cost more in registers than longer tiles save.
        let items = ((1 << room.ilog2()) / group).min(16);
        Self { lanes, group, items }
    }
}

/// Keys and values each come with the words in an element.
#[track_caller]
fn radix_sort(
    frame: &Frame<'_>,
    kind: Kind,
    (keys, key_words): (&mut Slice<u32>, u32),
    (values, value_words): (&mut Slice<u32>, u32),
) -> Result<()> {
    let limits = &frame.context().device().limits;
    let Tiling { lanes, group, items } = Tiling::new(limits);
    let len = index(keys.len())? / key_words;
    let tile_len = group * items;
    let tiles = len.div_ceil(tile_len);
    // Longer chunks shorten the scan, once there are enough of them to fill a device.
    let chunk_tiles = (tiles / 1024).clamp(1, 8);
    let chunks = tiles.div_ceil(chunk_tiles) as usize;

    // Whole tiles are quicker in a run of their own, if there are enough to pay for it.
    let apart = [(WHOLE_TILES, len / tile_len), (LAST_TILE, u32::from(len % tile_len > 0))];
    let parts = if tiles >= 256 { &apart[..] } else { &[(ALL_TILES, tiles)] };

    let scratch = frame.nested();
    let mut spare_keys = scratch.alloc(keys.len())?;
    let mut spare_values = scratch.alloc(values.len())?;
    let mut chunk_counts = scratch.alloc(DIGITS * chunks)?;
    let mut chunk_starts = scratch.alloc(DIGITS * chunks)?;
    let mut tile_starts = scratch.alloc(DIGITS * tiles as usize)?;

    // The passes are even in number, so the last one ends in the caller's slices.
    let (mut from, mut to) = ((keys, values), (&mut *spare_keys, &mut *spare_values));
    for shift in (0..32 * key_words).step_by(8) {
        let [flip, flip_negative] = flips(kind, shift / 32 == key_words - 1);
        if tiles > 1 {
            let count = kernels::RadixCount {
                keys: from.0,
                chunk_counts: &mut chunk_counts,
                tile_starts: &mut tile_starts,
                len,
                tiles,
                chunk_tiles,
                shift,
                flip,
                flip_negative,
            };
            let constants = radix_count::Constants { key_words, tile_len };
            frame.run(chunks * DIGITS, count.specialize(constants))?;
            exclusive_scan(&scratch, &chunk_counts, &mut chunk_starts)?;
        }
        for &(part, groups) in parts {
            let kernel = kernels::RadixMove {
                keys: from.0,
                values: from.1,
                keys_out: to.0,
                values_out: to.1,
                chunk_starts: &chunk_starts,
                tile_starts: &tile_starts,
                len,
                tiles,
                chunk_tiles,
                shift,
                flip,
                flip_negative,
            };
            let constants = radix_move::Constants {
                key_words,
                value_words,
                lanes,
                items,
                local_size_x: group,
                part,
            };
            frame.run(groups as usize * group as usize, kernel.specialize(constants))?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}

/// The bits to flip in a word of a key that is not negative, and of one that is.
fn flips(kind: Kind, holds_sign: bool) -> [u32; 2] {
    let sign = u32::from(holds_sign) << 31;
    match kind {
        Kind::Unsigned => [0, 0],
        Kind::Signed => [sign, sign],
        Kind::Float => [sign, u32::MAX],
    }
}
