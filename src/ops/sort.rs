//! A stable radix sort, lowest byte first. Each pass counts, scans the counts and scatters the keys,
//! so no group ever waits for another.

use super::drive::{EXCLUSIVE, Operation, group_limit};
use super::elementwise::iota_for;
use super::kernels::{self, radix_count, radix_scatter};
use super::number::{Kind, Number, words};
use super::permute::gather_for;
use super::scan::prefix_sums;
use crate::{Frame, Limits, Pod, Result, Slice};

const DIGITS: usize = 256;
// The values of `part` in `shaders/radix_scatter.comp`.
const ALL_TILES: u32 = 0;
const WHOLE_TILES: u32 = 1;
const LAST_TILE: u32 = 2;

/// Sorts in ascending order, and floats as `total_cmp` does. It needs scratch memory of about the
/// size of `keys`.
///
/// # Errors
/// [`TooLarge`](crate::Error::TooLarge) if `keys` is past the largest binding.
#[track_caller]
pub fn sort<T: Number>(frame: &Frame<'_>, keys: &mut Slice<T>) -> Result<()> {
    let operation = Operation::new(frame, "sort");
    operation.check_whole("`keys`", keys)?;
    let (mut no_values, mut keys) = keys.cast_mut()?.into_split(0)?;
    radix_sort(operation, T::KIND, (&mut keys, words::<T>()), (&mut no_values, 0))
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
    let operation = Operation::new(frame, "sort_pairs");
    operation.check_same_len(("`keys`", keys.len()), ("`values`", values.len()))?;
    operation.check_whole("`keys`", keys)?;
    operation.check_whole("`values`", values)?;
    if matches!(size_of::<V>(), 4 | 8) {
        let (mut keys, mut values) = (keys.cast_mut()?, values.cast_mut()?);
        return radix_sort(
            operation,
            K::KIND,
            (&mut keys, words::<K>()),
            (&mut values, words::<V>()),
        );
    }
    // Values of other sizes are gathered once, after their indices have been sorted. The caller's
    // slices change last, so that a failure cannot separate the keys from their values.
    let scratch = frame.nested();
    let mut sorted_keys = scratch.alloc(keys.len())?;
    let mut sorted_values = scratch.alloc(keys.len())?;
    let mut order = scratch.alloc::<u32>(keys.len())?;
    frame.copy(keys, &mut sorted_keys)?;
    iota_for(operation, 0, 1, &mut order)?;
    radix_sort(operation, K::KIND, (&mut *sorted_keys.cast_mut()?, words::<K>()), (&mut order, 1))?;
    gather_for(operation, values, &order, &mut sorted_values)?;
    frame.copy(&sorted_keys, keys)?;
    frame.copy(&sorted_values, values)
}

/// How `shaders/radix_scatter.comp` is laid out on a device.
struct Tiling {
    /// How many invocations are likely to run in lockstep. Only speed depends on it.
    lanes: u32,
    /// The invocations in a group.
    group: u32,
    /// The number of keys that one invocation sorts.
    items: u32,
}

impl Tiling {
    fn new(limits: &Limits) -> Self {
        const TEAMS: u32 = 8;
        const TABLE_BYTES: u32 = (TEAMS + 3) * DIGITS as u32 * 4;
        let lanes = limits.subgroup_size.next_power_of_two().clamp(8, 32);
        let group = TEAMS * lanes;
        let room = (limits.shared_bytes.saturating_sub(TABLE_BYTES) / 4).max(1024);
        // More keys for each invocation cost more in registers than longer tiles save.
        let items = ((1 << room.ilog2()) / group).min(16);
        Self { lanes, group, items }
    }
}

/// The keys and the values are given as words, each with the number of words in an element.
#[track_caller]
fn radix_sort(
    operation: Operation<'_>,
    kind: Kind,
    (keys, key_words): (&mut Slice<u32>, u32),
    (values, value_words): (&mut Slice<u32>, u32),
) -> Result<()> {
    let limits = &operation.frame.context().device().limits;
    let Tiling { lanes, group, items } = Tiling::new(limits);
    let len = keys.len() as u32 / key_words;
    let tile_len = group * items;
    let tiles = len.div_ceil(tile_len);
    let limit = group_limit(limits);
    // A group counts a chunk of tiles. Longer chunks shorten the scan, once there are enough of
    // them to fill the device.
    let chunk_tiles = limit.map_or((tiles / 1024).min(8), |limit| tiles.div_ceil(limit)).max(1);
    let chunks = tiles.div_ceil(chunk_tiles) as usize;

    // Whole tiles need no length checks, so with many tiles a separate dispatch for them is faster.
    let apart =
        [(WHOLE_TILES, len / tile_len), (LAST_TILE, u32::from(!len.is_multiple_of(tile_len)))];
    let parts = if tiles >= 256 { &apart[..] } else { &[(ALL_TILES, tiles)] };

    let scratch = operation.frame.nested();
    let mut spare_keys = scratch.alloc(keys.len())?;
    let mut spare_values = scratch.alloc(values.len())?;
    let mut chunk_counts = scratch.alloc(DIGITS * chunks)?;
    let mut chunk_starts = scratch.alloc(DIGITS * chunks)?;
    let mut tile_starts = scratch.alloc(DIGITS * tiles as usize)?;

    // The number of passes is even, so the last one ends in the caller's slices.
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
            operation.run(chunks * DIGITS, count.specialize(constants))?;
            prefix_sums(operation, EXCLUSIVE, &chunk_counts, &mut chunk_starts)?;
        }
        for &(part, part_tiles) in parts {
            let kernel = kernels::RadixScatter {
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
            let constants = radix_scatter::Constants {
                key_words,
                value_words,
                lanes,
                items,
                local_size_x: group,
                part,
                strided: limit.is_some(),
            };
            let groups = part_tiles.min(limit.unwrap_or(part_tiles));
            operation.run(groups as usize * group as usize, kernel.specialize(constants))?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}

/// The bits to flip in one word of a key, so that keys order as unsigned integers do. The first
/// mask is for keys that are not negative, and the second for negative ones.
fn flips(kind: Kind, holds_sign: bool) -> [u32; 2] {
    let sign = u32::from(holds_sign) << 31;
    match kind {
        Kind::Unsigned => [0, 0],
        Kind::Signed => [sign, sign],
        Kind::Float => [sign, u32::MAX],
    }
}
