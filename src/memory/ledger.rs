//! The ledger: which line of the user's code holds each block. An entry is three words in the block
//! itself, which is cheap enough to be always on.
#![forbid(unsafe_code)]

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::profiler::LedgerChange;
use crate::types::stats::{Holder, HolderKind, Site};

#[derive(Clone, Copy, Debug)]
pub struct LedgerEntry {
    pub site: Site,
    pub kind: HolderKind,
    pub bytes: u64,
    /// False for the second and later blocks of one object.
    pub counts: bool,
}

impl LedgerEntry {
    pub fn new(site: Site, kind: HolderKind, bytes: u64) -> Self {
        Self { site, kind, bytes, counts: true }
    }

    /// The entry as a profile sees it. A clone of the context holds no memory, so it has none.
    pub fn for_profile(&self) -> Option<LedgerChange> {
        let Self { site, kind, bytes, counts } = *self;
        (kind != HolderKind::Context).then_some(LedgerChange { site, kind, bytes, counts })
    }

    /// What it adds to `MemoryStats::used`.
    pub fn used(&self) -> u64 {
        if self.kind == HolderKind::Foreign { 0 } else { self.bytes }
    }
}

/// Sums entries by site and kind, largest first.
pub fn summarize(ledger: impl Iterator<Item = LedgerEntry>) -> Vec<Holder> {
    let mut rows = BTreeMap::new();
    for LedgerEntry { site, kind, bytes, counts } in ledger {
        let row = rows.entry((site, kind)).or_insert(Holder { site, kind, count: 0, bytes: 0 });
        row.count += usize::from(counts);
        row.bytes += bytes;
    }
    let mut holders: Vec<_> = rows.into_values().collect();
    holders.sort_by_key(|holder| Reverse(holder.bytes));
    holders
}
