//! Cuts the rows of a sparse matrix into equal shares of work.
//!
//! A *segment* is a row, or a part of a row that has more than `capacity` entries. A *block* is a
//! run of at most `capacity` segments with at most `capacity` entries in all, and one group sums
//! it. If any row was cut, another pass sums its segments in the same way.
//!
//! The structure of a pass is one array of `u32`, so that its kernel binds only four buffers:
//!
//! | for | it holds |
//! |---|---|
//! | each block, and one past the last | four words: its first segment, its first entry, its longest segment and its least column |
//! | each segment | half a word: its end, counted from its block's first entry |
//! | each entry, in the first pass | a word: its column. If the matrix is banded, half a word: its column less its block's least |
//!
//! A product is limited by the bytes that it reads, which the half words make fewer.

use super::in_words;
use crate::graph::SparsePass;

#[derive(Clone, Copy, Default)]
struct Block {
    first_segment: u32,
    first_entry: u32,
    longest: u32,
    least_column: u32,
}

/// The passes for a checked structure, each with its array. The rows and the entries together
/// number fewer than 2³², and `capacity` is less than 2¹⁶.
pub fn passes(row_starts: &[u32], columns: &[u32], capacity: u32) -> Vec<(SparsePass, Vec<u32>)> {
    let (mut passes, mut row_starts) = (Vec::new(), row_starts.to_vec());
    loop {
        let (starts, first_segments) = segments(&row_starts, capacity);
        passes.push(pass(&starts, passes.is_empty().then_some(columns), capacity));
        if starts.len() == row_starts.len() {
            return passes;
        }
        row_starts = first_segments;
    }
}

/// One pass over segments that start at these entries.
fn pass(starts: &[u32], columns: Option<&[u32]>, capacity: u32) -> (SparsePass, Vec<u32>) {
    let mut blocks = blocks(starts, capacity);
    let offsets = columns.and_then(|it| column_offsets(&mut blocks, it));
    let header = |it: &Block| [it.first_segment, it.first_entry, it.longest, it.least_column];
    let mut structure: Vec<_> = blocks.iter().flat_map(header).collect();
    let ends = blocks.windows(2).flat_map(|pair| {
        let ends = &starts[pair[0].first_segment as usize + 1..=pair[1].first_segment as usize];
        ends.iter().map(|end| (end - pair[0].first_entry) as u16)
    });
    structure.extend(in_words(&ends.collect::<Vec<_>>()));
    match &offsets {
        Some(offsets) => structure.extend(in_words(offsets)),
        None => structure.extend(columns.unwrap_or_default()),
    }
    let (blocks, segments) = (blocks.len() as u32 - 1, starts.len() as u32 - 1);
    (SparsePass::Segments { blocks, segments, capacity, is_banded: offsets.is_some() }, structure)
}

/// Finds each block's least column, and how far each column is from it, if all fit in 16 bits.
fn column_offsets(blocks: &mut [Block], columns: &[u32]) -> Option<Vec<u16>> {
    let mut offsets = Vec::with_capacity(columns.len());
    for i in 0..blocks.len() - 1 {
        let own = &columns[blocks[i].first_entry as usize..blocks[i + 1].first_entry as usize];
        let least = own.iter().copied().min().unwrap_or(0);
        blocks[i].least_column = least;
        for column in own {
            offsets.push(u16::try_from(column - least).ok()?);
        }
    }
    Some(offsets)
}

/// The first entry of each segment, and the first segment of each row. Both end with the total.
fn segments(row_starts: &[u32], capacity: u32) -> (Vec<u32>, Vec<u32>) {
    let (mut starts, mut first_segments) = (vec![0], vec![0]);
    for row in row_starts.windows(2) {
        starts.extend((row[0]..row[1]).step_by(capacity as usize).skip(1));
        starts.push(row[1]);
        first_segments.push(starts.len() as u32 - 1);
    }
    (starts, first_segments)
}

/// The blocks, and one past the last.
fn blocks(starts: &[u32], capacity: u32) -> Vec<Block> {
    let at = |first_segment, first_entry| Block { first_segment, first_entry, ..Block::default() };
    let (mut blocks, mut block) = (Vec::new(), at(0, 0));
    for (segment, entries) in (0..).zip(starts.windows(2)) {
        if segment - block.first_segment == capacity || entries[1] - block.first_entry > capacity {
            blocks.push(std::mem::replace(&mut block, at(segment, entries[0])));
        }
        block.longest = block.longest.max(entries[1] - entries[0]);
    }
    blocks.extend([block, at(starts.len() as u32 - 1, starts[starts.len() - 1])]);
    blocks
}
