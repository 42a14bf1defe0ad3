//! The life of a block: it is created or reused, referenced, idle, and at last destroyed, once the
//! device is done with it.

use std::sync::Arc;

use super::frame_allowance::FrameAllowance;
use super::idle::{Earliest, Idle, counted_bytes, size_class};
use super::pages::{PageKind, Pages};
use super::reuse::Chooser;
use super::storage::{Object, Storage, Unbound, exact_size};
use super::{Block, BlockId, Blocks, Fit, LedgerEntry, Request, ledger};
use crate::profiler::Profiler;
use crate::types::error::Result;
use crate::types::settings::Settings;
use crate::types::stats::{Holder, MemoryStats};
use crate::types::{QueueId, SyncPoint};
use crate::vulkan::{Device, Timelines};

pub struct Pool {
    // Before `pages`, so that each buffer and image is destroyed before its memory.
    pub blocks: Blocks,
    pub pages: Pages,
    pub(super) device: Arc<Device>,
    timelines: Arc<Timelines>,
    idle: Idle,
    idle_limit: u64,
    /// The idle bytes after the last drop, and those of the blocks made since. It estimates what
    /// will be idle once this turn of a loop has dropped its blocks.
    expected_idle: u64,
    pub(super) frame_allowance: FrameAllowance,
    /// Blocks with no reference that cannot be reused, and that the device still works on.
    retired: Vec<BlockId>,
    /// The largest request for a new block since all idle memory was last freed.
    largest_request: u64,
    pub(super) moves: u64,
}

impl Pool {
    pub fn new(
        device: &Arc<Device>,
        timelines: Arc<Timelines>,
        profiler: Arc<Profiler>,
        settings: &Settings,
    ) -> Self {
        let limit = settings.memory_limit.unwrap_or(u64::MAX);
        Self {
            blocks: Blocks::default(),
            pages: Pages::new(device.clone(), profiler, limit),
            device: device.clone(),
            timelines,
            expected_idle: 0,
            idle: Idle::default(),
            idle_limit: settings.idle_limit,
            frame_allowance: FrameAllowance::new(),
            retired: Vec::new(),
            largest_request: 0,
            moves: 0,
        }
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn stats(&self) -> MemoryStats {
        self.pages.stats
    }

    pub fn idle_limit(&self) -> u64 {
        self.idle_limit
    }

    /// How many times a block has moved.
    #[inline]
    pub fn moves(&self) -> u64 {
        self.moves
    }

    pub fn ledger(&self) -> impl Iterator<Item = LedgerEntry> {
        self.blocks.iter().filter_map(|(_, block)| block.entry)
    }

    pub fn holders(&self, shown: impl Fn(&LedgerEntry) -> bool) -> Vec<Holder> {
        ledger::summarize(self.ledger().filter(shown))
    }

    /// An idle block for a stream on `queue`, with one reference for the caller. The device may still
    /// be working on it. `None` if there is none, or if `may_grow` is set and a new one is better.
    #[inline]
    pub fn reuse(&mut self, request: Request, queue: QueueId, may_grow: bool) -> Option<BlockId> {
        let (bytes, most_bytes) = (request.buffer_bytes(), self.largest_class(request));
        let Self { blocks, idle, pages, timelines, device, .. } = self;
        let id = match request {
            Request::Nothing => blocks.insert(Block::default()),
            _ => idle.take((request, most_bytes), blocks, |candidates| {
                let chooser = Chooser { queue, timelines, families: &device.families };
                chooser.choose(candidates, |block| {
                    let size = counted_bytes(block);
                    may_grow
                        && self.expected_idle + size <= self.idle_limit
                        && pages.over_limit_by(size) == 0
                })
            })?,
        };
        let block = &mut blocks[id];
        (block.references, block.live_bytes, block.copied, block.home) = (1, bytes, 0..0, queue);
        Some(id)
    }

    /// The most that a buffer may be padded to. Padding never makes it sparse.
    #[inline]
    fn largest_class(&self, request: Request) -> u64 {
        match self.device.needs_sparse(request.buffer_bytes()) {
            true => exact_size(self.device.limits().buffer_bytes),
            false => exact_size(self.device.abilities.allocation_bytes),
        }
    }

    /// A new block, with one reference for the caller. The request is for an image that
    /// `check_texture` passed, or for a buffer of between 1 and `Limits::buffer_bytes` bytes.
    pub fn create(&mut self, request: Request, fit: Fit) -> Result<BlockId> {
        let (class, kind) = match request {
            Request::Buffer(placement, bytes) => {
                let largest = self.largest_class(request);
                let bytes = if fit == Fit::Padded { size_class(bytes) } else { exact_size(bytes) };
                (Request::Buffer(placement, bytes.min(largest)), PageKind::Buffer)
            }
            Request::Staging(_) => (request, PageKind::Staging),
            Request::Image(_) => (request, PageKind::Image),
            Request::Nothing => return Ok(self.adopt(Storage::default(), 0)),
        };
        let unbound = Unbound::new(&self.device, class)?;
        let storage = if unbound.is_sparse {
            unbound.bind_sparse(&mut self.pages, fit)?
        } else {
            let (needs, buffer) = (&unbound.needs, unbound.buffer());
            // SAFETY: these are the buffer's own needs, and it is neither sparse nor bound.
            let suballocation =
                unsafe { self.pages.take(needs, buffer, unbound.placement(), kind, fit) }?;
            // SAFETY: the suballocation was just taken for it.
            unsafe { unbound.bind(&mut self.pages, suballocation) }?
        };
        self.expected_idle += storage.bytes();
        Ok(self.adopt(storage, request.buffer_bytes()))
    }

    /// Makes a block of new storage, with one reference for the caller.
    pub fn adopt(&mut self, storage: Storage, live_bytes: u64) -> BlockId {
        let needs_layout = matches!(storage.class, Request::Image(_));
        let block = Block { storage, needs_layout, live_bytes, references: 1, ..Block::default() };
        self.blocks.insert(block)
    }

    /// As `adopt`, for storage that `make` allocates for export, if the limits have room for it.
    #[cfg(all(feature = "interop", unix))]
    pub fn adopt_exported(
        &mut self,
        memory_type: u32,
        bytes: u64,
        make: impl FnOnce() -> Result<Storage>,
    ) -> Result<BlockId> {
        let desc = super::pages::PageDesc { memory_type, bytes, kind: PageKind::Buffer };
        let (suballocation, mut storage) = self.pages.adopt(desc, make)?;
        storage.suballocation = Some(suballocation);
        Ok(self.adopt(storage, bytes))
    }

    pub fn ledger_entry(&self, id: BlockId) -> Option<LedgerEntry> {
        self.blocks[id].entry
    }

    /// Changes a block's entry in the ledger.
    #[inline]
    pub fn set_ledger_entry(&mut self, id: BlockId, entry: Option<LedgerEntry>) {
        let before = std::mem::replace(&mut self.blocks[id].entry, entry);
        let used = |entry: Option<LedgerEntry>| entry.map_or(0, |entry| entry.used());
        let stats = &mut self.pages.stats;
        stats.used = stats.used - used(before) + used(entry);
        stats.peak_used = stats.peak_used.max(stats.used);
        if self.pages.profiler.is_on() || self.device.has_debug_names() {
            self.show_ledger_entry(id, before);
        }
    }

    /// Tells profiles and debuggers that a block's entry has changed.
    #[cold]
    fn show_ledger_entry(&mut self, id: BlockId, before: Option<LedgerEntry>) {
        let block = &mut self.blocks[id];
        let [before, after] = [before, block.entry].map(|entry| entry?.for_profile());
        self.pages.profiler.note(|profile| profile.ledger_changed(before, after));
        name(block);
    }

    /// Marks a block that a frame has just taken, so that it is kept for later frames.
    pub fn keep_for_frames(&mut self, id: BlockId) {
        let block = &mut self.blocks[id];
        let is_new = block.history.last_uses().next().is_none();
        block.for_frames = true;
        self.frame_allowance.taken(block.storage.class, counted_bytes(block), is_new);
        self.expire();
    }

    /// An outermost frame has ended.
    #[inline]
    pub fn count_frame(&mut self) {
        self.frame_allowance.frames += 1;
        self.expire();
    }

    /// Lets the idle limit apply to what need no longer be kept for frames.
    #[inline]
    fn expire(&mut self) {
        loop {
            let (allowance, bytes) = (&self.frame_allowance, self.idle.bytes_for_frames());
            let expired = |frame| allowance.has_expired(frame, bytes);
            let Some(class) = self.idle.expire(&mut self.blocks, expired) else { return };
            self.frame_allowance.gave_up(class);
        }
    }

    /// Adds a reference to a block that has one.
    #[inline]
    pub fn retain(&mut self, id: BlockId) {
        self.blocks[id].references += 1;
    }

    /// Drops a reference. Returns true if it was the last to foreign memory: the caller must then
    /// wait for the device, and `destroy` the block.
    ///
    /// # Safety
    /// The reference must be the caller's, who must not use the block through it again.
    #[inline]
    pub unsafe fn release(&mut self, id: BlockId) -> bool {
        let block = &mut self.blocks[id];
        block.references -= 1;
        if block.references > u32::from(block.is_cached) {
            return false;
        }
        self.set_ledger_entry(id, None);
        let block = &mut self.blocks[id];
        block.exposed = false;
        if block.is_cached {
            return false;
        }
        if block.for_frames {
            self.frame_allowance.returned(counted_bytes(block));
        }
        if block.storage.is_reusable() {
            self.idle.put(id, self.frame_allowance.frames, &mut self.blocks);
            self.expected_idle = self.idle.dropped_bytes();
        } else if block.storage.is_foreign() {
            return true;
        } else if block.storage.suballocation.is_none() {
            self.blocks.remove(id);
        } else {
            self.retired.push(id);
        }
        false
    }

    /// Destroys a block. Returns the owner of foreign memory, to drop once the engine is unlocked.
    ///
    /// # Safety
    /// The block must have no reference and not be idle, and the device must be done with it.
    #[cfg(feature = "interop")]
    pub unsafe fn destroy(&mut self, id: BlockId) -> Option<Box<dyn Send>> {
        // SAFETY: the caller's promise.
        unsafe { self.blocks.remove(id).storage.destroy(&mut self.pages) }
    }

    /// Whether `collect` has anything to free once the device is done with it.
    #[inline]
    pub fn needs_collection(&self) -> bool {
        self.idle.dropped_bytes() > self.idle_limit || !self.retired.is_empty()
    }

    /// The commands whose end may let `collect` free something.
    pub fn next_collection(&self) -> Earliest {
        let is_over = self.idle.dropped_bytes() > self.idle_limit;
        let mut earliest = if is_over { self.idle.earliest() } else { Earliest::default() };
        let done = self.timelines.seen();
        for &id in &self.retired {
            earliest.add(self.blocks[id].history.unfinished(&done).unwrap_or_default());
        }
        earliest
    }

    /// What to wait for before a new block of `bytes` bytes is made, if too much dropped
    /// memory is only waiting for the device.
    pub fn wait_before_growing(&mut self, bytes: u64) -> Option<SyncPoint> {
        self.largest_request = self.largest_request.max(bytes);
        let MemoryStats { reserved, used, .. } = self.stats();
        let allowed = self.idle_limit.saturating_add(2 * self.largest_request);
        // A small block may need a whole new page.
        let growth = size_class(bytes).max(self.pages.shared_page_bytes());
        let is_over = reserved.saturating_sub(used) + growth > allowed;
        let oldest = self.idle.oldest_dropped().map(|id| self.blocks[id].history.last_use());
        oldest.filter(|_| is_over && self.idle.dropped_bytes() > self.idle_limit)
    }

    /// Whether a wait for the device would let `free_idle` free anything.
    pub fn has_idle(&self) -> bool {
        self.idle.dropped_bytes() + self.idle.bytes_for_frames() > 0 || !self.retired.is_empty()
    }

    /// Frees what lies past the idle limit, as far as the device is known to be done with it.
    pub fn collect(&mut self) {
        // SAFETY: the timelines have reached that point.
        unsafe { self.free_down_to(self.idle_limit, &self.timelines.seen()) }
    }

    /// Frees every idle block that the device is known to be done with.
    pub fn free_idle(&mut self) {
        // SAFETY: the timelines have reached that point.
        unsafe { self.free_idle_until(&self.timelines.seen()) }
    }

    /// Frees every idle block that is unused after `done`.
    ///
    /// # Safety
    /// The device must be done with every command up to `done`.
    pub unsafe fn free_idle_until(&mut self, done: &SyncPoint) {
        while self.idle.expire(&mut self.blocks, |_| true).is_some() {}
        self.frame_allowance.reset();
        (self.largest_request, self.expected_idle) = (0, 0);
        // SAFETY: the caller's promise.
        unsafe { self.free_down_to(0, done) }
    }

    /// # Safety
    /// As [`free_idle_until`](Self::free_idle_until).
    unsafe fn free_down_to(&mut self, limit: u64, done: &SyncPoint) {
        let Self { blocks, pages, idle, retired, .. } = self;
        // SAFETY: it is given only blocks that are unused after `done`.
        let mut destroy = |block: Block| _ = unsafe { block.storage.destroy(pages) };
        retired.retain(|&id| {
            let is_busy = blocks[id].history.unfinished(done).is_some();
            if !is_busy {
                destroy(blocks.remove(id));
            }
            is_busy
        });
        idle.evict(limit, done, blocks, destroy);
    }
}

/// Names a block after its entry in the ledger, for debuggers and the validation layer.
#[inline]
pub(super) fn name(block: &mut Block) {
    if let Some(LedgerEntry { kind, site, .. }) = block.entry {
        let name = format_args!("{} at {site}", kind.noun());
        match &mut block.storage.object {
            Object::Buffer(buffer) => buffer.name(name),
            Object::Image(image) => image.owned.name(name),
            Object::None | Object::Foreign(_) => {}
        }
    }
}
