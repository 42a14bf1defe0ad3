//! The life of a block: made or reused, kept, idle, and destroyed once the device is done with it.

use std::sync::Arc;

use super::idle::{Idle, size_class};
use super::pages::{PageKind, Pages};
use super::{Block, BlockId, Blocks, Body, Fit, LedgerEntry, Request, ledger};
use crate::profiler::Profiler;
use crate::types::CommandNumber;
use crate::types::error::Result;
use crate::types::stats::{Holder, MemoryStats};
use crate::vulkan::{Buffer, Device, Image, Placement};

pub struct Pool {
    // Before `pages`, so that each buffer and image is destroyed before its memory.
    pub blocks: Blocks,
    pub pages: Pages,
    device: Arc<Device>,
    idle: Idle,
    idle_limit: u64,
    /// Unkept blocks that are not to be reused.
    doomed: Vec<BlockId>,
}

impl Pool {
    pub fn new(device: &Arc<Device>, profiler: Arc<Profiler>, limit: u64, idle_limit: u64) -> Self {
        let (blocks, idle, doomed) = Default::default();
        Self {
            blocks,
            pages: Pages::new(device.clone(), profiler, limit),
            device: device.clone(),
            idle,
            idle_limit,
            doomed,
        }
    }

    pub fn stats(&self) -> MemoryStats {
        self.pages.stats
    }

    pub fn ledger(&self) -> impl Iterator<Item = LedgerEntry> {
        self.blocks.iter().filter_map(|block| block.entry)
    }

    pub fn holders(&self, shown: impl Fn(&LedgerEntry) -> bool) -> Vec<Holder> {
        ledger::summarize(self.ledger().filter(shown))
    }

    /// An idle block, which the caller now keeps. The device may still be working on it.
    #[inline]
    pub fn reuse(&mut self, request: Request) -> Option<BlockId> {
        let id = match request {
            Request::Nothing => self.blocks.insert(Block::default()),
            _ => self.idle.take(request)?,
        };
        self.keep(id);
        Some(id)
    }

    /// A new block, which the caller now keeps. A buffer's size is between 1 and the device's
    /// limit, and an image's texture has passed `check_texture`.
    pub fn create(&mut self, request: Request, fit: Fit) -> Result<BlockId> {
        let block = match request {
            Request::Nothing => Block::default(),
            Request::Buffer(placement, bytes) => {
                let bytes =
                    if fit == Fit::Padded { size_class(bytes) } else { bytes.next_multiple_of(16) };
                let bytes = bytes.min(self.device.limits().buffer_bytes.next_multiple_of(16));
                let block = self.buffer(bytes, placement, PageKind::Buffer, fit)?;
                Block { shelf: Some(Request::Buffer(placement, bytes)), ..block }
            }
            Request::Staging(bytes) => {
                self.buffer(bytes, Placement::Host, PageKind::Staging, fit)?
            }
            Request::Image(layout) => {
                let (mut image, needs) = Image::new(&self.device, layout)?;
                let (suballocation, memory, _) =
                    self.pages.take(needs, Placement::Device, PageKind::Image, fit)?;
                // SAFETY: the lot was taken for these needs, and is given back after the image.
                if let Err(error) = unsafe { image.bind(memory, suballocation.range.start) } {
                    drop(image);
                    self.pages.give_back(suballocation);
                    return Err(error);
                }
                let body = Body::Image(Box::new(image));
                Block {
                    body,
                    unprepared: true,
                    shelf: Some(request),
                    suballocation: Some(suballocation),
                    ..Block::default()
                }
            }
        };
        Ok(self.adopt(block))
    }

    fn buffer(
        &mut self,
        bytes: u64,
        placement: Placement,
        kind: PageKind,
        fit: Fit,
    ) -> Result<Block> {
        let (mut buffer, needs) = Buffer::new(&self.device, bytes, Default::default())?;
        let (suballocation, memory, mapped) = self.pages.take(needs, placement, kind, fit)?;
        // SAFETY: the lot was taken for these needs, and is given back after the buffer.
        if let Err(error) = unsafe { buffer.bind(memory, suballocation.range.start) } {
            drop(buffer);
            self.pages.give_back(suballocation);
            return Err(error);
        }
        Ok(Block {
            buffer: buffer.raw(),
            body: Body::Buffer(buffer),
            mapped,
            suballocation: Some(suballocation),
            ..Block::default()
        })
    }

    /// Takes a block in, which the caller now keeps.
    pub fn adopt(&mut self, block: Block) -> BlockId {
        self.blocks.insert(Block { references: 1, ..block })
    }

    /// Takes in a block that `make` allocates for itself, if the budget has room for that.
    #[cfg(all(feature = "interop", unix))]
    pub fn adopt_charged<T>(
        &mut self,
        memory_type: u32,
        bytes: u64,
        make: impl FnOnce() -> Result<(Block, T)>,
    ) -> Result<(BlockId, T)> {
        let desc = super::pages::PageDesc { memory_type, bytes, kind: PageKind::Buffer };
        self.pages.admit(desc)?;
        let (block, also) = make()?;
        let suballocation = Some(self.pages.add(None, desc, bytes));
        Ok((self.adopt(Block { suballocation, ..block }), also))
    }

    /// Changes a block's line in the ledger.
    #[inline]
    pub fn set_ledger_entry(&mut self, id: BlockId, entry: Option<LedgerEntry>) {
        let block = &mut self.blocks[id];
        let before = std::mem::replace(&mut block.entry, entry);
        let stats = &mut self.pages.stats;
        stats.used = stats.used - before.map_or(0, |entry| entry.used())
            + entry.map_or(0, |entry| entry.used());
        stats.peak_used = stats.peak_used.max(stats.used);
        self.pages.profiler.note(move |profile| {
            let [before, after] = [before, entry].map(|entry| entry?.for_profile());
            profile.held(before, after);
        });
        if let Some(LedgerEntry { kind, site, .. }) = entry {
            let name = format_args!("{} at {site}", kind.noun());
            match &mut block.body {
                Body::Buffer(buffer) => buffer.name(name),
                Body::Image(image) => image.owned.name(name),
                _ => {}
            }
        }
    }

    #[inline]
    pub fn keep(&mut self, id: BlockId) {
        self.blocks[id].references += 1;
    }

    /// Undoes one `keep`. Returns true for foreign memory that now has no keeper: the caller must
    /// see the device done with it, and `destroy` it.
    #[inline]
    pub fn release(&mut self, id: BlockId) -> bool {
        self.blocks[id].references -= 1;
        if self.blocks[id].references > 0 {
            return false;
        }
        self.set_ledger_entry(id, None);
        let block = &self.blocks[id];
        match (&block.body, block.shelf, &block.suballocation) {
            (_, Some(shelf), Some(suballocation)) => self.idle.put(
                shelf,
                id,
                suballocation.range.end - suballocation.range.start,
                block.last_use,
            ),
            (Body::Empty, ..) => _ = self.destroy(id),
            #[cfg(feature = "interop")]
            (Body::Foreign(_), ..) => return true,
            _ => self.doomed.push(id),
        }
        false
    }

    /// Destroys a block that the device is done with. Returns what is left to drop unlocked.
    pub fn destroy(&mut self, id: BlockId) -> Body {
        let Block { mut body, suballocation, .. } = self.blocks.remove(id);
        if let Some(suballocation) = suballocation {
            body = Body::Empty;
            self.pages.give_back(suballocation);
        }
        body
    }

    /// The command whose end may let `reap` free something; `NEVER` if there is none.
    #[inline]
    pub fn next_reap(&self) -> CommandNumber {
        let idle = if self.idle.bytes() > self.idle_limit {
            self.idle.earliest()
        } else {
            CommandNumber::NEVER
        };
        self.doomed.iter().map(|&id| self.blocks[id].last_use).fold(idle, CommandNumber::min)
    }

    /// Frees what lies past the idle limit, as far as the device is done with it.
    pub fn reap(&mut self, done: CommandNumber) {
        self.reap_down_to(self.idle_limit, done);
    }

    /// Frees every idle block that the device is done with. Returns whether any is left.
    pub fn give_up_idle(&mut self, done: CommandNumber) -> bool {
        self.reap_down_to(0, done);
        self.idle.bytes() > 0 || !self.doomed.is_empty()
    }

    fn reap_down_to(&mut self, limit: u64, done: CommandNumber) {
        while let Some(index) = self.doomed.iter().position(|&id| self.blocks[id].last_use <= done)
        {
            let id = self.doomed.swap_remove(index);
            self.destroy(id);
        }
        while self.idle.bytes() > limit
            && let Some(id) = self.idle.evict(done)
        {
            self.destroy(id);
        }
    }
}
