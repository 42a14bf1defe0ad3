//! The pool's part of defragmentation: which blocks to move, and their new storage. The engine
//! copies the contents.
//!
//! Pages are emptied in groups. The live bytes of a group's pages go into one new page of exactly
//! that size, so a group gives all of its waste back to the driver.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::idle::counted_bytes;
use super::pages::{PageId, PageKind};
use super::storage::{Storage, Unbound};
use super::{Block, BlockId, Fit, LedgerEntry, Pool, Request, pool};
use crate::types::error::Result;

/// The blocks of one or more pages, which move into one new page together.
pub struct Group {
    pub blocks: Vec<BlockId>,
    /// The size of its pages.
    pub bytes: u64,
    /// The most that the new page needs.
    pub needed: u64,
    memory_type: u32,
    kind: PageKind,
    pages: usize,
}

impl Group {
    /// The bytes that moving it frees.
    pub fn waste(&self) -> u64 {
        self.bytes.saturating_sub(self.needed)
    }
}

/// One block of a group, and what must survive its move.
pub struct Move {
    pub block: BlockId,
    pub class: Request,
    /// The live ranges of a buffer, sorted.
    pub ranges: Vec<Range<u64>>,
    /// It is a new image that has no layout yet, and so must not be read.
    pub is_blank: bool,
}

impl Pool {
    /// Groups the pages that waste more than `1 / fraction` of their size and hold only blocks that
    /// can move. `chunks` has the live bytes of each block that is an arena's chunk.
    pub fn plan_moves(&self, chunks: &HashMap<BlockId, u64>, fraction: u64) -> Vec<Group> {
        // None for a page that has to stay.
        let mut pages = BTreeMap::<PageId, Option<Group>>::new();
        for (id, block) in self.blocks.iter() {
            let Some(suballocation) = &block.storage.suballocation else { continue };
            let page = pages.entry(suballocation.page).or_insert_with(|| {
                let desc = self.pages.desc(suballocation.page);
                // All the pages of a sparse buffer count as one.
                let bytes = desc.bytes.max(block.storage.bytes());
                let (memory_type, kind) = (desc.memory_type, desc.kind);
                let group =
                    Group { blocks: Vec::new(), bytes, needed: 0, memory_type, kind, pages: 1 };
                (kind != PageKind::Staging).then_some(group)
            });
            if block.pinned_because().is_some() || block.references == 0 {
                *page = None;
            }
            let Some(page) = page else { continue };
            let live = chunks.get(&id).copied().unwrap_or(block.live_bytes);
            let (spare, alignment) =
                (block.storage.class.buffer_bytes().saturating_sub(live), suballocation.alignment);
            page.needed +=
                block.storage.bytes().next_multiple_of(alignment) - spare / alignment * alignment;
            page.blocks.push(id);
        }

        // Earlier moves leave small pages behind. Those are merged too, to keep their number down.
        let page_bytes = self.pages.shared_page_bytes();
        let key =
            |page: &Group| (page.memory_type, page.kind, page.waste() > page.bytes / fraction);
        let mut pages: Vec<_> = pages.into_values().flatten().collect();
        pages.retain(|page| key(page).2 || page.bytes < page_bytes / 16);
        pages.sort_by_key(|page| (key(page), page.needed));
        let mut groups = Vec::<(_, Group)>::new();
        for mut page in pages {
            match groups.last_mut() {
                Some((its, group))
                    if *its == key(&page) && group.needed + page.needed <= page_bytes =>
                {
                    group.blocks.append(&mut page.blocks);
                    group.bytes += page.bytes;
                    group.needed += page.needed;
                    group.pages += 1;
                }
                _ => groups.push((key(&page), page)),
            }
        }
        groups.retain(|((.., is_wasteful), group)| *is_wasteful || group.pages > 1);
        let mut groups: Vec<_> = groups.into_iter().map(|(_, group)| group).collect();
        // Each move makes room for the next, so the smallest go first.
        groups.sort_by_key(|group| group.needed);
        groups
    }

    /// The move of a block. `ranges` are the live ones if it is an arena's chunk.
    pub fn move_of(&self, id: BlockId, ranges: Option<Vec<Range<u64>>>) -> Move {
        let block = &self.blocks[id];
        let ranges = ranges.unwrap_or_else(|| std::iter::once(0..block.live_bytes).collect());
        Move { block: id, class: block.storage.class, ranges, is_blank: block.needs_layout }
    }

    /// For each move, a new block with one reference for the caller. It has the same offsets as
    /// the block that moves. All lie in one new page, unless it is one sparse buffer.
    pub fn create_destinations(&mut self, group: &Group, moves: &[&Move]) -> Result<Vec<BlockId>> {
        let mut objects = Vec::new();
        for (index, Move { class, ranges, .. }) in moves.iter().enumerate() {
            let object = match *class {
                Request::Buffer(placement, _) => Unbound::packed(&self.device, placement, ranges),
                class => Unbound::new(&self.device, class),
            };
            objects.push((index, object?));
        }
        // Only pages that need less than a shared page are grouped, so a sparse buffer is alone.
        if let Some((_, object)) = objects.pop_if(|(index, object)| *index == 0 && object.is_sparse)
        {
            let storage = object.bind_sparse(&mut self.pages, Fit::Exact)?;
            return Ok(vec![self.adopt(storage, 0)]);
        }
        assert!(objects.iter().all(|(_, object)| !object.is_sparse), "a sparse buffer moves alone");
        objects.sort_by_key(|(_, object)| Reverse(object.needs.alignment));
        let needs: Vec<_> = objects.iter().map(|(_, object)| object.needs).collect();
        let suballocations = self.pages.take_together(&needs, group.memory_type, group.kind)?;

        // Every object is bound even after a failure, so that each gives its own memory back.
        let (mut bound, mut failure) = (Vec::new(), None);
        for ((index, object), suballocation) in objects.into_iter().zip(suballocations) {
            // SAFETY: the suballocations were taken for these objects, in this order.
            match unsafe { object.bind(&mut self.pages, suballocation) } {
                Ok(storage) => bound.push((index, storage)),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure {
            for (_, storage) in bound {
                // SAFETY: no command has used it.
                _ = unsafe { storage.destroy(&mut self.pages) };
            }
            return Err(error);
        }
        bound.sort_by_key(|&(index, _)| index);
        Ok(bound.into_iter().map(|(_, storage)| self.adopt(storage, 0)).collect())
    }

    /// Destroys a block's storage, and gives it that of `destination`, which is consumed. With no
    /// destination the block is left without memory.
    ///
    /// # Safety
    /// The device must be done with both blocks, and the block must not be pinned. The destination
    /// must come from `create_destinations` for this block, and hold its contents. A block without
    /// memory must not be used until it has been given a destination.
    pub unsafe fn replace_storage(&mut self, id: BlockId, destination: Option<BlockId>) {
        let new = destination.map_or_else(Block::default, |id| self.blocks.remove(id));
        self.moves += 1;
        let block = &mut self.blocks[id];
        if std::mem::take(&mut block.for_frames) {
            self.frame_allowance.returned(counted_bytes(block));
        }
        let old: Storage = std::mem::replace(&mut block.storage, new.storage);
        // Later commands must be ordered after the copy into the new storage, and nothing else.
        block.history = new.history;
        (block.needs_layout, block.moved_at) = (false, self.moves);
        pool::name(block);
        // A chunk has lost its free ranges, so its frame now holds less.
        let bytes = block.storage.class.buffer_bytes();
        if bytes > 0 {
            block.live_bytes = block.live_bytes.min(bytes);
        }
        if let Some(entry) = block.entry.filter(|entry| (1..entry.bytes).contains(&bytes)) {
            self.set_ledger_entry(id, Some(LedgerEntry { bytes, ..entry }));
        }
        // SAFETY: the caller's promise.
        unsafe { old.destroy(&mut self.pages) };
    }
}
