//! Cuts the rows of a sparse matrix into equal shares of work.
//!
//! A *segment* is a row, or a part of a row that has more than `capacity` entries. A *block* is a
//! run of at most `capacity` segments with at most `capacity` entries in all, and one group sums
//! it. If any row was cut, another pass sums its segments in the same way.
//!
//! The structure of a pass is one array of `u32`, so that its kernel binds only four buffers:
//!
//! | part | words |
//! |---|---|
//! | each block, and one past the last | its first segment, its first entry, its longest segment |
//! | each segment, and one past the last | its first entry |
//! | each entry, in the first pass | its column |

use crate::graph::SparsePass;

/// The passes for a checked structure, each with its array. The rows and the entries together
/// number fewer than 2³².
pub fn passes(row_starts: &[u32], columns: &[u32], capacity: u32) -> Vec<(SparsePass, Vec<u32>)> {
    let (mut passes, mut row_starts) = (Vec::new(), row_starts.to_vec());
    loop {
        let (starts, first_segments) = segments(&row_starts, capacity);
        let mut structure = blocks(&starts, capacity);
        let (blocks, segments) = ((structure.len() / 3 - 1) as u32, starts.len() as u32 - 1);
        structure.extend(&starts);
        if passes.is_empty() {
            structure.extend(columns);
        }
        passes.push((SparsePass { blocks, segments, capacity }, structure));
        if starts.len() == row_starts.len() {
            return passes;
        }
        row_starts = first_segments;
    }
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

fn blocks(starts: &[u32], capacity: u32) -> Vec<u32> {
    let (mut blocks, mut block) = (Vec::new(), [0; 3]);
    for (segment, entries) in (0..).zip(starts.windows(2)) {
        if segment - block[0] == capacity || entries[1] - block[1] > capacity {
            blocks.extend(block);
            block = [segment, entries[0], 0];
        }
        block[2] = block[2].max(entries[1] - entries[0]);
    }
    blocks.extend(block);
    blocks.extend([starts.len() as u32 - 1, starts[starts.len() - 1], 0]);
    blocks
}
