//! The ELLPACK layout, for a matrix whose rows are short and of about one length, as those of a
//! stencil or a mesh are. An invocation sums a whole row, and needs no row starts.
//!
//! Each row is padded to the length of the longest. The first entries of all rows come first, then
//! the second ones, and so on. The structure has a code for each entry, which is 0 for padding:
//!
//! | the matrix | the code |
//! |---|---|
//! | is banded: each column is less than 2¹⁵ from its row | half a word: the column less the row, plus 2¹⁵ |
//! | is not | a word: the column plus 1 |

use vkarena::bytemuck::Zeroable;

use super::in_words;
use crate::graph::SparsePass;

const LONGEST: u32 = 32;

/// A checked structure that suits this layout.
pub struct Ellpack<'a> {
    row_starts: &'a [u32],
    columns: &'a [u32],
    length: u32,
}

impl<'a> Ellpack<'a> {
    /// `None` if a row is long, if padding would add over an eighth to the entries or make them more
    /// than `most_entries`, or if a column has no code.
    pub fn new(row_starts: &'a [u32], columns: &'a [u32], most_entries: u64) -> Option<Self> {
        let length = row_starts.windows(2).map(|row| row[1] - row[0]).max()?;
        let (rows, entries) = (row_starts.len() as u64 - 1, columns.len() as u64);
        let suits = (1..=LONGEST).contains(&length)
            && rows * u64::from(length) <= most_entries.min(entries + entries / 8)
            && !columns.contains(&u32::MAX);
        suits.then_some(Self { row_starts, columns, length })
    }

    fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// What `of` gives for each entry, by its row and its index, in the order of this layout.
    pub fn arrange<T: Zeroable + Copy>(&self, mut of: impl FnMut(usize, usize) -> T) -> Vec<T> {
        let mut all = vec![T::zeroed(); self.rows() * self.length as usize];
        for (row, bounds) in self.row_starts.windows(2).enumerate() {
            for (place, entry) in (bounds[0] as usize..bounds[1] as usize).enumerate() {
                all[place * self.rows() + row] = of(row, entry);
            }
        }
        all
    }

    /// The one pass, with its structure.
    pub fn pass(&self) -> (SparsePass, Vec<u32>) {
        let mut is_banded = true;
        let halves = self.arrange(|row, entry| {
            let distance = i64::from(self.columns[entry]) - row as i64;
            is_banded &= distance.abs() < 1 << 15;
            (distance + (1 << 15)) as u16
        });
        let structure = match is_banded {
            true => in_words(&halves).collect(),
            false => self.arrange(|_, entry| self.columns[entry] + 1),
        };
        (
            SparsePass::Ellpack { rows: self.rows() as u32, length: self.length, is_banded },
            structure,
        )
    }
}
