//! Memory and handles that other Vulkan code shares with us.

use std::time::Duration;

use ash::vk;

use super::{BlockRef, Engine, Guard};
use crate::memory::{BlockId, LedgerEntry, Storage};
use crate::types::error::{Error, Result};
use crate::types::stats::{HolderKind, Site, Table};
use crate::vulkan::{Mapped, process};

impl Engine {
    /// Makes a block of a buffer that the pool did not make. `owner` is dropped once the block has
    /// no reference and the device is done with it. If this fails, it is handed back.
    ///
    /// # Safety
    /// The buffer, and `mapped` if it is given, must stay valid until `owner` is dropped.
    pub unsafe fn adopt_foreign<O: Send + 'static>(
        &self,
        (buffer, mapped): (vk::Buffer, Option<Mapped>),
        bytes: u64,
        owner: O,
        site: Site,
    ) -> Result<BlockRef<'_>, (Error, O)> {
        let mut state = match self.enter() {
            Ok(state) => state,
            Err(error) => return Err((error, owner)),
        };
        let block = state.pool.adopt(Storage::foreign(buffer, mapped, Box::new(owner)), bytes);
        state
            .pool
            .set_ledger_entry(block, Some(LedgerEntry::new(site, HolderKind::Foreign, bytes)));
        // SAFETY: `adopt` gave us the reference.
        Ok(unsafe { BlockRef::new(self, block) })
    }

    /// Makes a block of a buffer that `make` allocates for export. The allocation counts against
    /// the memory limit, and `make` is called again if more room can be made for it.
    ///
    /// # Safety
    /// `make` must return a buffer of at least `bytes` bytes, which stays valid until the owner
    /// that comes with it is dropped. It runs under the engine's lock.
    #[cfg(unix)]
    pub unsafe fn adopt_exported(
        &self,
        (memory_type, allocation_bytes): (u32, u64),
        bytes: u64,
        site: Site,
        mut make: impl FnMut() -> Result<(vk::Buffer, Box<dyn Send>)>,
    ) -> Result<BlockRef<'_>> {
        let need = super::reclaim::Need { bytes, site, effort: super::reclaim::Effort::Full };
        let (mut state, block) = self.make_room_for(self.enter()?, need, |state, _| {
            let storage = || make().map(|(buffer, owner)| Storage::foreign(buffer, None, owner));
            state.pool.adopt_exported(memory_type, allocation_bytes, storage)
        })?;
        state.pool.set_ledger_entry(block, Some(LedgerEntry::new(site, HolderKind::Buffer, bytes)));
        // SAFETY: `adopt_exported` gave us the reference.
        Ok(unsafe { BlockRef::new(self, block) })
    }

    /// The buffer that holds byte `offset` of a block, and that byte's offset in it.
    pub fn expose_buffer(&self, block: BlockId, offset: u64) -> Result<(vk::Buffer, u64)> {
        self.expose(block, |storage| storage.locate(offset))
    }

    /// The image of a texture's block.
    pub fn expose_image(&self, block: BlockId) -> Result<vk::Image> {
        self.expose(block, |storage| storage.image().owned.raw())
    }

    /// Reads a block's raw handles, and keeps it from moving until its owner lets go of it.
    fn expose<T>(&self, block: BlockId, read: impl FnOnce(&Storage) -> T) -> Result<T> {
        let mut state = self.enter()?;
        state.restore()?;
        let block = &mut state.pool.blocks[block];
        block.exposed = true;
        Ok(read(&block.storage))
    }

    /// Whether other code made the block's buffer, or may share it.
    pub fn is_foreign(&self, block: BlockId) -> Result<bool> {
        Ok(self.enter()?.pool.blocks[block].storage.is_foreign())
    }

    /// The stream's compute queue. From now on the stream uses no other, and what it has issued on
    /// others is waited for, so that the user's own submits can follow all of its work.
    pub fn raw_queue(&self) -> Result<vk::Queue> {
        let mut state = self.enter()?;
        state.scheduler[self.stream].is_confined = true;
        let (queue, mut elsewhere) =
            (state.scheduler[self.queue].raw.raw(), state.scheduler[self.stream].last);
        drop(state);
        elsewhere[self.queue] = Default::default();
        self.wait_for(elsewhere).map(|()| queue)
    }

    /// Waits until the device is done with imported memory. Fails if a graph still uses it.
    pub fn wait_for_import(&self, block: BlockId) -> Result<()> {
        process::check()?;
        let (is_shared, due) = self.report(|state| {
            (state.pool.blocks[block].is_shared(), state.pool.blocks[block].history.last_use())
        });
        if is_shared {
            let holders =
                self.report(|state| state.pool.holders(|entry| entry.kind == HolderKind::Graph));
            let message = format!(
                "imported memory cannot be given back while a graph uses it: drop the graph first{}",
                Table(&holders)
            );
            return Err(Error::StillInUse { holders, message });
        }
        // If the device is lost, the buffer's drop drains it, and the memory is still the user's.
        self.wait_for(due).or_else(|error| if self.device.is_lost() { Ok(()) } else { Err(error) })
    }

    /// Foreign memory is freed now and not at some later call, so this waits for the device.
    ///
    /// # Safety
    /// The block must have just lost its last reference.
    #[cold]
    pub(super) unsafe fn free_foreign(&self, state: Guard<'_>, block: BlockId) {
        let due = state.pool.blocks[block].history.last_use();
        drop(state);
        let mut waited = self.wait_for(due);
        while waited.as_ref().is_err_and(Error::is_out_of_memory) {
            std::thread::sleep(Duration::from_millis(1));
            waited = self.wait_for(due);
        }
        let Some(mut state) = self.lock() else { return };
        if waited.is_err() {
            // Every call fails from here on, so the open batches are of no use to anyone.
            state.scheduler.abandon();
        }
        // SAFETY: the caller's promise, and the device has finished with it or been drained.
        let owner = unsafe { state.pool.destroy(block) };
        drop(state);
        // The owner's drop calls the driver, which an exit may have taken away.
        if process::gate(|| Ok(())).is_err() {
            std::mem::forget(owner);
        }
    }
}
