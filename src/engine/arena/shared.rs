//! An arena as its frames share it, across threads too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::spin_lock::SpinLock;
use crate::engine::arena::ranges::{FrameId, Run};
use crate::engine::{ArenaMemory, Engine};
use crate::memory::BlockId;
use crate::types::error::Result;
use crate::types::stats::Site;
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::process;

pub struct SharedArena {
    shared: SpinLock<Shared>,
    frames: AtomicU64,
    /// The line that the ledger charges.
    site: Site,
}

struct Shared {
    /// A growing arena is borrowed at the first temporary, so a frame without one costs nothing.
    store: Option<Box<ArenaMemory>>,
    /// The room after the last temporary, and the block that it lies in.
    run: Run,
    block: BlockId,
}

impl Shared {
    #[inline]
    fn settled(&mut self) -> &mut Option<Box<ArenaMemory>> {
        if let Some(store) = &mut self.store {
            store.bump.settle(&mut self.run);
        }
        &mut self.store
    }

    fn borrowed(&mut self, engine: &Engine, site: Site) -> Result<&mut ArenaMemory> {
        Ok(match self.settled() {
            Some(store) => store,
            vacant => vacant.insert(ArenaMemory::borrow(engine, site)?),
        })
    }
}

impl SharedArena {
    #[inline]
    pub fn new(store: Option<Box<ArenaMemory>>, site: Site) -> Self {
        let shared =
            SpinLock::new(Shared { store, run: Run::default(), block: BlockId::default() });
        Self { shared, frames: AtomicU64::new(0), site }
    }

    pub fn next_frame(&self) -> FrameId {
        self.frames.fetch_add(1, Relaxed) + 1
    }

    /// The block and the offset of `bytes` bytes, which are not none, if a pointer bump finds them.
    #[inline]
    pub fn bump(&self, frame: FrameId, bytes: u64) -> Option<(BlockId, u64)> {
        self.shared.with(|shared| Some((shared.block, shared.run.take(frame, bytes)?)))
    }

    /// As `bump`, from anywhere in the arena, which grows if it may.
    pub fn take(
        &self,
        engine: &Engine,
        frame: FrameId,
        bytes: u64,
        site: Site,
    ) -> Result<(BlockId, u64)> {
        self.shared.with(|shared| {
            loop {
                let store = shared.borrowed(engine, self.site)?;
                if let Some((block, offset, run)) = store.take(frame, bytes) {
                    (shared.block, shared.run) = (block, run);
                    return Ok((block, offset));
                }
                store.with_reclaim(engine, |store| store.grow(engine, bytes, self.site, site))?;
            }
        })
    }

    pub fn lend_image(
        &self,
        engine: &Engine,
        frame: FrameId,
        desc: TextureDesc,
        site: Site,
    ) -> Result<BlockId> {
        self.shared.with(|shared| {
            shared.borrowed(engine, self.site)?.lend_image(engine, frame, desc, site)
        })
    }

    /// Takes back what one frame borrowed; for the outermost, what any did.
    pub fn end(&self, engine: &Engine, frame: FrameId) {
        self.look(|store| if frame == 0 { store.reset(engine) } else { store.end_nested(frame) });
    }

    /// `None` before the first temporary, and in a forked child.
    pub fn look<T>(&self, look: impl FnOnce(&mut ArenaMemory) -> T) -> Option<T> {
        process::check().ok()?;
        self.shared.with(|shared| shared.settled().as_deref_mut().map(look))
    }

    #[inline]
    pub fn give_back(&mut self, engine: &Engine) {
        if let Some(store) = self.shared.get_mut().settled().take() {
            store.give_back(engine);
        }
    }
}
