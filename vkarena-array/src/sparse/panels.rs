//! Reorders a matrix whose columns are scattered, so that a product reads one part of the dense
//! vector at a time.
//!
//! On an H200, random reads take twice as long from 16 MiB as from 4 MiB. So the columns are cut into
//! *panels* of that size. The first pass goes through the matrix panel by panel, with a segment for
//! each row that has entries there, and the next pass adds up each row's segments.

use super::segments::{Passes, pass, passes};

const PANEL_BYTES: usize = 4 << 20;
/// With fewer panels the second pass costs more than they save. With more, few rows have two
/// entries in one, and that pass is as long as the first.
const PANELS: std::ops::RangeInclusive<usize> = 3..=16;

/// To judge how scattered the reads are, it counts the pages that each run of entries reads.
const PAGE_BYTES: usize = 64 << 10;
const RUN: usize = 4096;

pub struct Panels {
    count: usize,
    /// The logarithm of the columns in each.
    shift: u32,
}

impl Panels {
    /// The panels for a matrix of this width, with elements of `size` bytes, if it gains by them.
    pub fn if_scattered(width: usize, columns: &[u32], size: usize) -> Option<Self> {
        let count = width.div_ceil(PANEL_BYTES / size);
        if !PANELS.contains(&count) {
            return None;
        }
        let page_shift = (PAGE_BYTES / size).ilog2();
        let (mut last_run, mut pages) = (vec![usize::MAX; (width >> page_shift) + 1], 0);
        for (run, columns) in columns.chunks(RUN).enumerate() {
            for column in columns {
                let last = std::mem::replace(&mut last_run[(column >> page_shift) as usize], run);
                pages += usize::from(last != run);
            }
        }
        let mean_bytes = pages / columns.len().div_ceil(RUN) * PAGE_BYTES;
        (mean_bytes > 2 * PANEL_BYTES)
            .then_some(Self { count, shift: (PANEL_BYTES / size).ilog2() })
    }

    /// The passes for a checked structure, and the values in the order of the first.
    pub fn passes<T: Copy>(
        &self,
        row_starts: &[u32],
        columns: &[u32],
        values: &[T],
        capacity: u32,
    ) -> (Passes, Vec<T>) {
        // For each panel, its entries, and where each of its segments starts among them.
        let mut entries = vec![Vec::new(); self.count];
        let mut starts = vec![Vec::new(); self.count];
        // The segments of each row, as a panel and a place in it. They are the second pass's entries.
        let (mut parts, mut part_starts) = (Vec::new(), vec![0]);
        // For each panel, the row of its last segment, and the entries that still fit in that.
        let mut open = vec![(usize::MAX, 0); self.count];
        for (row, bounds) in row_starts.windows(2).enumerate() {
            for entry in bounds[0]..bounds[1] {
                let panel = (columns[entry as usize] >> self.shift) as usize;
                if open[panel].0 != row || open[panel].1 == 0 {
                    open[panel] = (row, capacity);
                    parts.push((panel as u32, starts[panel].len() as u32));
                    starts[panel].push(entries[panel].len() as u32);
                }
                open[panel].1 -= 1;
                entries[panel].push(entry);
            }
            part_starts.push(parts.len() as u32);
        }

        let (mut all_starts, mut first_segments, mut before) = (Vec::new(), Vec::new(), 0);
        for (starts, entries) in starts.iter().zip(&entries) {
            first_segments.push(all_starts.len() as u32);
            all_starts.extend(starts.iter().map(|start| before + start));
            before += entries.len() as u32;
        }
        all_starts.push(before);
        let order = || entries.iter().flatten().map(|&entry| entry as usize);
        let columns: Vec<_> = order().map(|entry| columns[entry]).collect();
        let parts: Vec<_> =
            parts.iter().map(|&(panel, place)| first_segments[panel as usize] + place).collect();

        let mut all = vec![pass(&all_starts, Some(&columns), capacity)];
        all.extend(passes(&part_starts, &parts, capacity));
        (all, order().map(|entry| values[entry]).collect())
    }
}
