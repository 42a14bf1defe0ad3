//! Every allocation starts here: an idle block is reused, or else `reclaim` makes room for a new
//! one. Every block is released here too.

use super::reclaim::{Effort, Need};
use super::{BlockRef, Engine, Guard, Shared, State};
use crate::memory::{BlockId, LedgerEntry, Request};
use crate::stream::command::{Command, CommandKind, Operand, Place};
use crate::types::SyncPoint;
use crate::types::error::{Error, Result};
use crate::types::stats::{Bytes, HolderKind, Site};
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::Placement;

impl Engine {
    /// The bytes of `len` elements, if one buffer can hold them.
    #[inline]
    pub fn bytes_of(&self, element_bytes: usize, len: usize) -> Result<u64> {
        let bytes = element_bytes as u128 * len as u128;
        if element_bytes > 0 && bytes <= self.device.limits().buffer_bytes.into() {
            return Ok(bytes as u64);
        }
        Err(self.bad_size(element_bytes, len))
    }

    #[cold]
    fn bad_size(&self, element_bytes: usize, len: usize) -> Error {
        if element_bytes == 0 {
            return Error::invalid_argument("a buffer's element type cannot be of size zero");
        }
        let most = self.device.limits().buffer_bytes;
        Error::too_large(format!(
            "{len} elements of {element_bytes} bytes are more than the {} ({most} bytes) that one \
             buffer can hold on {}: split the data over several",
            Bytes(most),
            self.device.abilities.info.name
        ))
    }

    /// A block with no memory, whose entry in the ledger names a holder of the context.
    pub fn register_holder(&self, site: Site) -> Result<BlockRef<'_>> {
        let entry = LedgerEntry::new(site, HolderKind::Context, 0);
        self.allocate(Request::Nothing, Some(entry), site, Effort::Full)
    }

    /// A buffer of a size that `bytes_of` passed. `site` is named if memory runs out.
    #[inline]
    pub fn allocate_buffer(
        &self,
        placement: Placement,
        bytes: u64,
        entry: Option<LedgerEntry>,
        site: Site,
    ) -> Result<BlockRef<'_>> {
        let request = if bytes == 0 { Request::Nothing } else { Request::Buffer(placement, bytes) };
        self.allocate(request, entry, site, Effort::Full)
    }

    /// An image that commands can use, for a texture that `check_texture` passed.
    pub fn allocate_image(&self, desc: &TextureDesc, entry: LedgerEntry) -> Result<BlockRef<'_>> {
        let block =
            self.allocate(Request::Image(desc.layout), Some(entry), entry.site, Effort::Full)?;
        self.set_first_layout(&block, desc).map(|()| block)
    }

    /// Takes a new image into the layout that it keeps for life.
    pub(super) fn set_first_layout(&self, image: &BlockRef<'_>, desc: &TextureDesc) -> Result<()> {
        let id = image.id();
        if !self.lock_checked()?.pool.blocks[id].needs_layout {
            return Ok(());
        }
        let levels = [Operand::new(Place::Block(id), 0..desc.levels() as u64).written()];
        // SAFETY: the levels are those of an image that nothing else can reach yet.
        unsafe { self.issue(&|emit| emit(Command::new(CommandKind::PrepareImage, &levels))) }?;
        if let Some(mut state) = self.lock() {
            state.pool.blocks[id].needs_layout = false;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn allocate(
        &self,
        request: Request,
        entry: Option<LedgerEntry>,
        site: Site,
        effort: Effort,
    ) -> Result<BlockRef<'_>> {
        let (_state, block) = self.allocate_and_keep_lock(request, entry, site, effort)?;
        // SAFETY: the pool has just given us a reference.
        Ok(unsafe { BlockRef::new(self, block) })
    }

    /// A block with one reference for the caller, before any other thread can see it.
    #[inline]
    pub(super) fn allocate_and_keep_lock(
        &self,
        request: Request,
        entry: Option<LedgerEntry>,
        site: Site,
        effort: Effort,
    ) -> Result<(Guard<'_>, BlockId)> {
        let mut state = self.lock_checked()?;
        let reused = state.pool.reuse(request, self.queue, true);
        self.collect(&mut state);
        let (mut state, block) = match reused {
            Some(block) => (state, block),
            None => self.create(state, request, site, effort)?,
        };
        state.pool.set_ledger_entry(block, entry);
        Ok((state, block))
    }

    /// Makes a new block, or reuses one that was passed over if there is no room for that.
    #[cold]
    fn create<'a>(
        &'a self,
        state: Guard<'a>,
        request: Request,
        site: Site,
        effort: Effort,
    ) -> Result<(Guard<'a>, BlockId)> {
        let bytes = match request {
            Request::Image(layout) => TextureDesc::of_layout(layout).bytes(),
            _ => request.buffer_bytes(),
        };
        // An idle block may have been passed over only because its work seemed unfinished.
        if state.scheduler.could_overtake(self.queue) {
            state.scheduler.poll()?;
        }
        let create = |State { pool, .. }: &mut State, fit| {
            let reused = pool.reuse(request, self.queue, true);
            match reused.map_or_else(|| pool.create(request, fit), Ok) {
                Err(error) if error.is_out_of_memory() => {
                    pool.reuse(request, self.queue, false).ok_or(error)
                }
                block => block,
            }
        };
        let (mut state, block) = self.make_room_for(state, Need { bytes, site, effort }, create)?;
        state.pool.blocks[block].home = self.queue;
        Ok((state, block))
    }

    /// Drops a reference to a block.
    ///
    /// # Safety
    /// The reference must be the caller's, who must not use the block through it again.
    #[inline]
    pub(super) unsafe fn release(&self, block: BlockId) {
        let Some(mut state) = self.lock() else {
            // A forked child leaks the engine, whose drop would run the frees of foreign memory.
            return std::mem::forget(self.share());
        };
        // SAFETY: the caller's promise.
        let _is_foreign = unsafe { state.pool.release(block) };
        self.collect(&mut state);
        #[cfg(feature = "interop")]
        if _is_foreign {
            // SAFETY: that was its last reference.
            unsafe { self.free_foreign(state, block) };
        }
    }
}

impl Shared {
    /// Frees what lies past the idle limit, if the device is done with it.
    #[inline]
    pub(super) fn collect(&self, state: &mut State) {
        if self.device.is_lost() || state.pool.needs_collection() {
            self.collect_now(state);
        }
    }

    #[inline(never)]
    fn collect_now(&self, state: &mut State) {
        if self.device.is_lost() {
            state.scheduler.abandon();
            state.release_idle(0);
            // SAFETY: `abandon` has drained the queues and forgotten their open batches.
            unsafe { state.pool.free_idle_until(&SyncPoint::NEVER) };
        } else {
            let due = state.pool.next_collection();
            if state.scheduler.catch_up(|queue| due.on(queue.id())) {
                // A block may have been used on other queues too.
                if state.scheduler.queues().len() > 1 {
                    _ = state.scheduler.poll();
                }
                state.pool.collect();
            }
        }
    }
}
