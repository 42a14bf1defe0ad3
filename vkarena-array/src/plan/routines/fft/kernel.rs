//! Chooses between the two kernels, and cuts a length into the passes that the chosen one can take.

use super::factors;
use super::pass::Pass;
use super::unrolled::{Capacity, Layout};
use crate::plan::Device;
use crate::types::DType;

/// The complex numbers in a tile, for each invocation of its group.
const PER_INVOCATION: usize = 8;

/// Where the elements of a line are not neighbours in memory, a group takes enough neighbouring
/// lines to use the whole of each sector that it loads.
const SECTOR_BYTES: usize = 32;

/// The shared memory of a group of `fft.comp`. It has two tiles, and each stage goes from one to
/// the other.
#[derive(Clone, Copy)]
pub struct Tile {
    pub group: usize,
    /// The complex numbers that it transforms at most: a power of two.
    pub len: usize,
    /// The same, with any room for padding between lines.
    pub room: usize,
}

impl Tile {
    fn new(device: &Device, scalar: DType) -> Self {
        let (group, fits) = (device.group, device.shared_bytes as usize / (4 * scalar.bytes()));
        let len = (PER_INVOCATION * group).max(32).min(1 << fits.ilog2());
        Self { group, len, room: fits.min(len + group) }
    }
}

/// How a pass goes through its stages.
#[derive(Clone, Copy)]
pub enum Stages {
    /// In `fft.comp`, which has one pipeline for all lengths.
    Looped(Tile),
    /// In `fft_unrolled.comp`, which is several times as fast and is compiled for each length.
    Unrolled(Layout),
}

/// The kernels that the passes of one transform may take.
#[derive(Clone, Copy)]
pub struct Kernels {
    pub tile: Tile,
    /// Absent for a small array, which would not repay a pipeline of its own.
    unrolled: Option<Capacity>,
    lines_in_sector: usize,
}

impl Kernels {
    /// For an array of `count` elements.
    pub fn new(device: &Device, scalar: DType, count: usize) -> Self {
        Self {
            tile: Tile::new(device, scalar),
            unrolled: device.is_large(count).then(|| Capacity::new(device, scalar)),
            lines_in_sector: SECTOR_BYTES / (2 * scalar.bytes()),
        }
    }

    /// The sizes of the passes along an axis with `inner` elements after it, unless its length has
    /// a large prime factor. `repeats` says that a single pass would transform twice.
    pub fn passes(self, len: usize, inner: usize, repeats: bool) -> Option<Vec<usize>> {
        if !factors::has_small_factors(len) {
            return None;
        }
        let (sector, tile) = (self.lines_in_sector, self.tile.len);
        let unrolled = |capacity: Capacity| {
            // Lines side by side that fit only in parts are slower than two passes. Bluestein's
            // algorithm would take four.
            let fits = |size, lines, repeats| {
                let is_fast =
                    |it: &Layout| it.lines >= lines && (lines == 1 || repeats || !it.in_parts);
                capacity.layouts(size, lines > 1, repeats).iter().any(is_fast)
            };
            if fits(len, inner.min(sector), repeats) {
                return Some(vec![len]);
            }
            factors::passes(len, |size| fits(size, sector, false))
        };
        self.unrolled.and_then(unrolled).or_else(|| {
            let most = (tile / sector).max(factors::LARGEST_RADIX);
            if len <= if inner < sector { tile } else { most } {
                return Some(vec![len]);
            }
            factors::passes(len, |size| size <= most)
        })
    }

    /// `pass` has one of the sizes from [`passes`](Self::passes).
    pub fn stages(self, pass: &Pass) -> Stages {
        let layout = |capacity: Capacity| {
            let layouts = capacity.layouts(pass.size, pass.is_across(), pass.repeats());
            layouts.into_iter().min_by_key(|it| capacity.cost(it, pass.is_across()))
        };
        self.unrolled.and_then(layout).map_or(Stages::Looped(self.tile), Stages::Unrolled)
    }
}
