//! A stable radix sort, lowest byte first. One dispatch counts all digits, and then each pass moves
//! the keys in one sweep. `shaders/radix_look_back.glsl` tells how the groups of a sweep cooperate.

use super::drive::{Operation, group_limit};
use super::elementwise::iota_for;
use super::kernels::{self, radix_count, radix_scatter};
use super::number::{Number, words};
use super::permute::gather_for;
use crate::{Frame, Grid, Limits, Pod, Result, Slice, ViewMut};

const DIGITS: usize = 256;
/// The words of the board that come before its entries: `ENTRIES` in `radix_look_back.glsl`.
const BOARD_HEADER: usize = 9 * DIGITS;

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
    radix_sort::<T>(operation, &mut keys, (&mut no_values, 0), LookBack::USUAL)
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
        return radix_sort::<K>(operation, &mut keys, (&mut values, words::<V>()), LookBack::USUAL);
    }
    // Values of other sizes are gathered once, after their indices have been sorted. The caller's
    // slices change last, so that a failure cannot separate the keys from their values.
    let scratch = frame.nested();
    let mut sorted_keys = scratch.alloc(keys.len())?;
    let mut sorted_values = scratch.alloc(keys.len())?;
    let mut order = scratch.alloc::<u32>(keys.len())?;
    frame.copy(keys, &mut sorted_keys)?;
    iota_for(operation, 0, 1, &mut order)?;
    radix_sort::<K>(operation, &mut sorted_keys.cast_mut()?, (&mut order, 1), LookBack::USUAL)?;
    gather_for(operation, values, &order, &mut sorted_values)?;
    frame.copy(&sorted_keys, keys)?;
    frame.copy(&sorted_values, values)
}

/// Sorts pairs as [`sort_pairs`] does, but a group polls for an earlier tile at most `polls` times
/// before it counts that tile itself. With `backwards`, the last tiles start first.
///
/// # Errors
/// As [`sort_pairs`].
#[cfg(feature = "testing")]
pub fn sort_pairs_impatiently<K: Number>(
    frame: &Frame<'_>,
    (keys, values): (&mut Slice<K>, &mut Slice<u32>),
    polls: u32,
    backwards: bool,
) -> Result<()> {
    let operation = Operation::new(frame, "sort_pairs");
    radix_sort::<K>(operation, &mut keys.cast_mut()?, (values, 1), LookBack { polls, backwards })
}

/// How a group waits for earlier tiles. Only speed depends on it.
#[derive(Clone, Copy)]
struct LookBack {
    polls: u32,
    backwards: bool,
}

impl LookBack {
    const USUAL: Self = Self { polls: 256, backwards: false };
}

/// How `shaders/radix_scatter.comp` is laid out for one sort.
struct Tiling {
    /// The invocations in a group: eight teams, each of as many as are likely to run in lockstep.
    /// Only speed depends on that guess.
    group: u32,
    /// The number of keys that one invocation sorts.
    items: u32,
    /// Whether there are enough tiles to fill a large device.
    many: bool,
}

impl Tiling {
    fn new(limits: &Limits, len: u32, words_per_element: u32) -> Self {
        // The kernel's shared memory, apart from the tile.
        const TABLE_BYTES: u32 = 12 * DIGITS as u32 * 4;
        let group = 8 * limits.subgroup_size.next_power_of_two().clamp(8, 32);
        let room = (limits.shared_bytes.saturating_sub(TABLE_BYTES) / 4).max(1024);
        let many = len >= 256 * 16 * group;
        // Longer tiles write longer runs, but their registers limit how many groups run at once.
        let items = if many && words_per_element == 1 && group == 256 { 32 } else { 16 };
        Self { group, items: items.min((1 << room.ilog2()) / group), many }
    }
}

/// Gives the board for a sort of several tiles, with the start of each digit of each pass on it.
#[track_caller]
fn count_digits<'s, K: Number>(
    operation: Operation<'_>,
    scratch: &'s Frame<'_>,
    keys: &Slice<u32>,
    tiles: u32,
) -> Result<ViewMut<'s, u32>> {
    let limits = &scratch.context().device().limits;
    let mut board = scratch.zeros(BOARD_HEADER + DIGITS * tiles as usize)?;
    let len = keys.len() as u32 / words::<K>();
    // Each group ends with an atomic for every digit, so no more run than fill the device.
    let most = group_limit(limits).unwrap_or(limits.groups[0].min(1024));
    let chunk_len = len.div_ceil(most).next_multiple_of(4096);
    let kernel = kernels::RadixCount { keys, starts: &mut board, len, chunk_len };
    let constants = radix_count::Constants { key_words: words::<K>(), kind: K::KIND as u32 };
    let grid = Grid::groups([len.div_ceil(chunk_len) as usize, 1, 1]);
    operation.run(grid, kernel.specialize(constants))?;
    Ok(board)
}

/// The keys and the values are given as words, and the values with the number of words in each.
#[track_caller]
fn radix_sort<K: Number>(
    operation: Operation<'_>,
    keys: &mut Slice<u32>,
    (values, value_words): (&mut Slice<u32>, u32),
    LookBack { polls, backwards }: LookBack,
) -> Result<()> {
    let (limits, key_words) = (&operation.frame.context().device().limits, words::<K>());
    let len = keys.len() as u32 / key_words;
    let Tiling { group, items, many } = Tiling::new(limits, len, key_words + value_words);
    let (whole_tiles, tiles) = (len / (group * items), len.div_ceil(group * items));
    let limit = group_limit(limits);

    // Whole tiles need no length checks, so with many tiles a separate dispatch for them is faster.
    let apart = [(true, whole_tiles), (false, tiles - whole_tiles)];
    let parts = if many && !backwards { &apart[..] } else { &[(false, tiles)] };

    let scratch = operation.frame.nested();
    let mut spare_keys = scratch.alloc(keys.len())?;
    let mut spare_values = scratch.alloc(values.len())?;
    let mut board = match tiles {
        0 | 1 => scratch.alloc(0)?,
        _ => count_digits::<K>(operation, &scratch, keys, tiles)?,
    };

    // The number of passes is even, so the last one ends in the caller's slices.
    let (mut from, mut to) = ((keys, values), (&mut *spare_keys, &mut *spare_values));
    for pass in 0..4 * key_words {
        for &(whole, part_tiles) in parts {
            let kernel = kernels::RadixScatter {
                keys: from.0,
                values: from.1,
                keys_out: to.0,
                values_out: to.1,
                board: &mut board,
                len,
                tiles: part_tiles,
                first_ticket: pass * tiles,
                shift: 8 * pass,
                polls,
                backwards,
            };
            let constants = radix_scatter::Constants {
                key_words,
                kind: K::KIND as u32,
                value_words,
                items,
                local_size_x: group,
                whole,
                strided: limit.is_some(),
            };
            let groups = part_tiles.min(limit.unwrap_or(part_tiles));
            operation.run(groups as usize * group as usize, kernel.specialize(constants))?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(())
}
