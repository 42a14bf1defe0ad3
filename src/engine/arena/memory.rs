//! The memory of an arena: its chunks, and the images that its frames have on loan.

use crate::engine::Engine;
use crate::engine::arena::ranges::{ArenaRanges, FrameId, Run};
use crate::memory::{BlockId, LedgerEntry, Pool};
use crate::types::ALIGNMENT;
use crate::types::error::{Error, Result};
use crate::types::stats::{Bytes, HolderKind, Site};
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::Placement;

/// Growing arenas past this many go back to the pool when their frames end.
pub const MOST_IDLE: usize = 64;
/// The images that ended nested frames may leave behind, so that ever new sizes do not pile up.
const MOST_SPARE_IMAGES: usize = 8;
const SMALLEST_CHUNK: u64 = 64 << 10;
/// The most that a chunk adds to what is asked of it.
const LARGEST_GUESS: u64 = 32 << 20;

struct TemporaryImage {
    block: BlockId,
    desc: TextureDesc,
    /// It has been lent since the outermost frame began.
    used: bool,
}

#[derive(Default)]
pub struct ArenaMemory {
    pub bump: ArenaRanges,
    /// Each with its capacity.
    chunks: Vec<(BlockId, u64)>,
    /// The size of the one chunk that would have served the last frame.
    next_chunk: u64,
    lent: Vec<(FrameId, TemporaryImage)>,
    spare: Vec<TemporaryImage>,
    fixed: bool,
}

fn chunk_entry(site: Site, kind: HolderKind, index: usize, bytes: u64) -> Option<LedgerEntry> {
    Some(LedgerEntry { counts: index == 0, ..LedgerEntry::new(site, kind, bytes) })
}

impl ArenaMemory {
    /// Takes `bytes` bytes for good.
    pub fn fixed(engine: &Engine, bytes: u64, site: Site) -> Result<Box<Self>> {
        let largest = engine.device.limits().buffer_bytes;
        let mut chunks = Vec::new();
        for (index, start) in (0..bytes.max(1)).step_by(largest as usize).enumerate() {
            let capacity = largest.min(bytes - start);
            let entry = chunk_entry(site, HolderKind::Arena, index, capacity);
            chunks.push((
                engine.allocate_buffer(Placement::Device, capacity, entry, site)?,
                capacity,
            ));
        }
        let mut store = Box::new(Self { fixed: true, ..Self::default() });
        chunks.into_iter().for_each(|(held, capacity)| store.add_chunk(held.keep(), capacity));
        Ok(store)
    }

    /// Borrows a growing arena, for the frame that was opened at `site`.
    pub fn borrow(engine: &Engine, site: Site) -> Result<Box<Self>> {
        let mut state = engine.enter()?;
        let store = state.stores.pop().unwrap_or_default();
        for (index, &(block, capacity)) in store.chunks.iter().enumerate() {
            state
                .pool
                .set_ledger_entry(block, chunk_entry(site, HolderKind::Frame, index, capacity));
        }
        for loan in &store.spare {
            state.pool.set_ledger_entry(
                loan.block,
                Some(LedgerEntry::new(site, HolderKind::Texture, loan.desc.bytes())),
            );
        }
        Ok(store)
    }

    fn add_chunk(&mut self, block: BlockId, capacity: u64) {
        self.chunks.push((block, capacity));
        self.bump.add_chunk(capacity);
    }

    /// As [`ArenaRanges::take`], with the block in place of the chunk.
    pub fn take(&mut self, frame: FrameId, bytes: u64) -> Option<(BlockId, u64, Run)> {
        self.bump.take(frame, bytes).map(|(chunk, offset, run)| (self.chunks[chunk].0, offset, run))
    }

    /// Makes room for `bytes`, asked for at `site` from an arena that is held at `home`.
    #[cold]
    pub fn grow(&mut self, engine: &Engine, bytes: u64, home: Site, site: Site) -> Result<()> {
        let mut state = engine.enter()?;
        if self.fixed {
            let (held, all) = (Bytes(self.bump.held()), Bytes(self.bump.capacity()));
            let why = format!(
                "with {held} of the arena's {all} in use. Each temporary starts at a multiple of \
                 {ALIGNMENT} bytes: make the arena larger, or use `Context::frame`, which grows."
            );
            return Err(state.out_of_memory("arena", bytes, site, &why));
        }
        if self.bump.held() == 0 {
            self.release_chunks(&mut state.pool);
        }
        let guess = self
            .bump
            .capacity()
            .clamp(SMALLEST_CHUNK, LARGEST_GUESS)
            .min(state.pool.pages.share_of_limit());
        drop(state);
        let generous = bytes.max(guess).max(std::mem::take(&mut self.next_chunk));
        let allocate = |capacity| {
            let entry = chunk_entry(home, HolderKind::Frame, self.chunks.len(), capacity);
            Ok((engine.allocate_buffer(Placement::Device, capacity, entry, site)?.keep(), capacity))
        };
        let (block, capacity) = match allocate(generous.min(engine.device.limits().buffer_bytes)) {
            Err(Error::OutOfMemory { .. }) if generous > bytes => allocate(bytes),
            other => other,
        }?;
        self.add_chunk(block, capacity);
        Ok(())
    }

    /// Lends an image to `frame`, for a texture that `check_texture` passed.
    pub fn lend_image(
        &mut self,
        engine: &Engine,
        frame: FrameId,
        desc: TextureDesc,
        site: Site,
    ) -> Result<BlockId> {
        let entry = LedgerEntry::new(site, HolderKind::Texture, desc.bytes());
        let block = match self.spare.iter().rposition(|loan| loan.desc.layout == desc.layout) {
            Some(index) => {
                engine.enter()?.pool.set_ledger_entry(self.spare[index].block, Some(entry));
                self.spare.remove(index).block
            }
            None => {
                if self.spare.iter().filter(|loan| loan.used).count() >= MOST_SPARE_IMAGES {
                    self.drop_spare_images(engine, |loan| loan.used);
                }
                self.with_reclaim(engine, |_| engine.allocate_image(&desc, entry))?.keep()
            }
        };
        self.lent.push((frame, TemporaryImage { block, desc, used: true }));
        Ok(block)
    }

    /// The engine cannot reach what an arena keeps from earlier frames while it is on loan. So if
    /// memory runs out, the arena gives up what no frame uses, and `allocate` is tried again.
    pub fn with_reclaim<T>(
        &mut self,
        engine: &Engine,
        allocate: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let attempt = allocate(self);
        let chunks_are_idle = !self.fixed && self.bump.held() == 0 && !self.chunks.is_empty();
        let has_idle = chunks_are_idle || !self.spare.is_empty();
        if !(has_idle && attempt.as_ref().is_err_and(Error::is_out_of_memory)) {
            return attempt;
        }
        self.drop_spare_images(engine, |_| true);
        if chunks_are_idle {
            self.release_chunks(&mut engine.enter()?.pool);
        }
        allocate(self)
    }

    /// The pool keeps these, within its idle limit.
    fn drop_spare_images(&mut self, engine: &Engine, which: impl Fn(&TemporaryImage) -> bool) {
        self.spare.extract_if(.., |loan| which(loan)).for_each(|loan| engine.release(loan.block));
    }

    /// A nested frame has ended.
    #[inline]
    pub fn end_nested(&mut self, frame: FrameId) {
        self.bump.release(frame);
        self.spare
            .extend(self.lent.extract_if(.., |(owner, _)| *owner == frame).map(|(_, loan)| loan));
    }

    /// The outermost frame of a fixed arena has ended, or was forgotten.
    pub fn reset(&mut self, engine: &Engine) {
        self.bump.reset();
        self.spare.extend(self.lent.drain(..).map(|(_, loan)| loan));
        self.drop_spare_images(engine, |_| true);
    }

    /// A fixed arena is dropped, or the outermost frame of a growing one has ended.
    pub fn give_back(mut self: Box<Self>, engine: &Engine) {
        let Some(mut state) = engine.lock() else { return };
        let pool = &mut state.pool;
        if self.chunks.len() > 1 && self.bump.reach() <= engine.device.limits().buffer_bytes {
            self.next_chunk = self.bump.reach();
            self.release_chunks(pool);
        }
        self.bump.reset();
        self.chunks.iter().for_each(|&(block, _)| pool.set_ledger_entry(block, None));
        // Reversed, so that a frame like this one finds each image at the end of the list.
        self.spare.extend(self.lent.drain(..).rev().map(|(_, loan)| loan));
        self.spare.retain_mut(|loan| {
            pool.set_ledger_entry(loan.block, None);
            if !loan.used {
                pool.release(loan.block);
            }
            std::mem::take(&mut loan.used)
        });
        if !self.fixed && state.stores.len() < MOST_IDLE {
            state.stores.push(self);
        } else {
            self.give_up(&mut state.pool);
        }
        engine.reap(&mut state);
    }

    fn release_chunks(&mut self, pool: &mut Pool) {
        self.bump.clear();
        self.chunks.drain(..).for_each(|(block, _)| _ = pool.release(block));
    }

    /// Lets go of all that it holds.
    pub fn give_up(&mut self, pool: &mut Pool) {
        self.release_chunks(pool);
        let loans = self.lent.drain(..).map(|(_, loan)| loan).chain(self.spare.drain(..));
        loans.for_each(|loan| _ = pool.release(loan.block));
    }
}
