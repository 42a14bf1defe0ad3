//! Accounts for the reserved bytes that no holder explains, for an out-of-memory error.

use std::collections::BTreeMap;
use std::fmt;

use super::pages::{PageId, PageKind};
use super::{LedgerEntry, Pool, ledger};
use crate::types::stats::{Bytes, Line};

/// The most lines that name what cannot move.
const MOST_PINNED_LINES: usize = 6;

/// With the bytes of the holders, these add up to `MemoryStats::reserved`.
#[derive(Default)]
pub struct Overhead {
    padding: u64,
    staging: u64,
    scratch: u64,
    idle: u64,
    free: u64,
    free_but_pinned: u64,
    /// The blocks that cannot move, by the reason.
    pinned: BTreeMap<&'static str, Vec<LedgerEntry>>,
}

impl Pool {
    pub fn overhead(&self) -> Overhead {
        let mut overhead = Overhead::default();
        // For each page, its free bytes and whether it is pinned.
        let mut pages = BTreeMap::<PageId, (u64, bool)>::new();
        for (_, block) in self.blocks.iter() {
            let Some(suballocation) = &block.storage.suballocation else { continue };
            // The further pages of a sparse buffer are full, so they have nothing free to count.
            let (desc, bytes) = (self.pages.desc(suballocation.page), block.storage.bytes());
            let (free, is_pinned) = pages.entry(suballocation.page).or_insert((desc.bytes, false));
            *free -= suballocation.bytes();
            if let Some(reason) = block.pinned_because() {
                *is_pinned = true;
                overhead.pinned.entry(reason).or_default().extend(block.entry);
            }
            match block.entry {
                Some(entry) => overhead.padding += bytes.saturating_sub(entry.bytes),
                None if desc.kind == PageKind::Staging => overhead.staging += bytes,
                None if block.references > 0 => overhead.scratch += bytes,
                None => overhead.idle += bytes,
            }
        }
        for (free, is_pinned) in pages.into_values() {
            *if is_pinned { &mut overhead.free_but_pinned } else { &mut overhead.free } += free;
        }
        overhead
    }
}

/// Lines that go on from a table of holders.
impl fmt::Display for Overhead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (bytes, what) in [
            (self.padding, "padding, from sizes that were rounded up"),
            (self.staging, "staging, for transfers"),
            (self.scratch, "scratch of calls in progress, and arenas between frames"),
            (self.idle, "idle, and still in use by the device"),
            (self.free, "free in shared pages; moving blocks together would not free enough"),
            (self.free_but_pinned, "free in pages that hold a block which cannot move"),
        ] {
            if bytes > 0 {
                write!(f, "\n  {:>9} {what}", Bytes(bytes))?;
            }
        }
        let pinned = self.pinned.iter().flat_map(|(reason, entries)| {
            ledger::summarize(entries.iter().copied()).into_iter().map(move |row| (reason, row))
        });
        for (reason, holder) in pinned.take(MOST_PINNED_LINES) {
            write!(
                f,
                "\nThe {} from {} cannot move: {reason}.",
                holder.kind.noun(),
                Line(holder.site)
            )?;
        }
        Ok(())
    }
}
