//! Buffers of constants that are kept between uses, such as the twiddles of an FFT.
//!
//! The cache has a reference to each block. While that is the only one, the block counts as idle:
//! it is no holder, and it goes when memory is short.

use std::collections::BTreeMap;

use super::{BlockRef, Engine};
use crate::memory::{BlockId, LedgerEntry, Pool};
use crate::types::error::Result;
use crate::types::stats::{HolderKind, Site};

const MOST_ENTRIES: usize = 256;

struct Entry {
    block: BlockId,
    bytes: u64,
    /// The value of `Cache::clock` at its last use.
    used_at: u64,
}

#[derive(Default)]
pub(super) struct Cache {
    entries: BTreeMap<Box<[u8]>, Entry>,
    bytes: u64,
    clock: u64,
}

impl Cache {
    /// Gives up the entries that were used longest ago, until at most `most_bytes` bytes and
    /// `most_entries` entries are left.
    fn shrink(&mut self, most_bytes: u64, most_entries: usize, pool: &mut Pool) {
        while self.bytes > most_bytes || self.entries.len() > most_entries {
            let oldest = self.entries.values().map(|entry| entry.used_at).min();
            for (_, entry) in self.entries.extract_if(.., |_, entry| Some(entry.used_at) == oldest)
            {
                self.bytes -= entry.bytes;
                pool.blocks[entry.block].is_cached = false;
                // SAFETY: this was the cache's own reference.
                unsafe { pool.release(entry.block) };
            }
        }
    }

    pub fn clear(&mut self, pool: &mut Pool) {
        self.shrink(0, 0, pool);
    }
}

impl Engine {
    /// A new reference to the block that is kept under `key`, and its size.
    pub fn find_cached(&self, key: &[u8], site: Site) -> Result<Option<(BlockRef<'_>, u64)>> {
        let state = &mut *self.enter()?;
        let Some(entry) = state.cache.entries.get_mut(key) else { return Ok(None) };
        state.cache.clock += 1;
        entry.used_at = state.cache.clock;
        let Entry { block, bytes, .. } = *entry;
        if state.pool.ledger_entry(block).is_none() {
            state
                .pool
                .set_ledger_entry(block, Some(LedgerEntry::new(site, HolderKind::Buffer, bytes)));
        }
        state.pool.retain(block);
        // SAFETY: that reference is ours.
        Ok(Some((unsafe { BlockRef::new(self, block) }, bytes)))
    }

    /// Keeps a block under `key`, unless another thread has been quicker or it is past the idle limit.
    ///
    /// # Safety
    /// The caller must have a reference to the block, whose first `bytes` bytes nothing writes again.
    pub unsafe fn add_cached(&self, key: &[u8], block: BlockId, bytes: u64) -> Result<()> {
        let super::State { cache, pool, .. } = &mut *self.enter()?;
        let Some(room) = pool.idle_limit().checked_sub(bytes) else { return Ok(()) };
        if !cache.entries.contains_key(key) {
            cache.shrink(room, MOST_ENTRIES - 1, pool);
            pool.retain(block);
            pool.blocks[block].is_cached = true;
            (cache.bytes, cache.clock) = (cache.bytes + bytes, cache.clock + 1);
            cache.entries.insert(key.into(), Entry { block, bytes, used_at: cache.clock });
        }
        Ok(())
    }
}
