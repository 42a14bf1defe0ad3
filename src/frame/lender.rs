//! An arena as its frames share it, across threads too.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::desc::TextureDesc;
use crate::engine::{Engine, Store, lock};
use crate::error::Result;
use crate::memory::BlockId;
use crate::plan::bump::FrameId;
use crate::stats::Site;
use crate::vulkan::process;

pub struct Lender {
    /// A growing arena is borrowed at the first temporary, so a frame without one costs nothing.
    store: Mutex<Option<Box<Store>>>,
    frames: AtomicU64,
    /// The line that the ledger charges.
    site: Site,
}

impl Lender {
    #[inline]
    pub fn new(store: Option<Box<Store>>, site: Site) -> Self {
        Self { store: Mutex::new(store), frames: AtomicU64::new(0), site }
    }

    pub fn next_frame(&self) -> FrameId {
        self.frames.fetch_add(1, Relaxed) + 1
    }

    #[inline]
    fn with_store<T>(
        &self,
        engine: &Engine,
        with: impl FnOnce(&mut Store) -> Result<T>,
    ) -> Result<T> {
        match &mut *lock(&self.store) {
            Some(store) => with(store),
            vacant => with(vacant.insert(Store::borrow(engine, self.site)?)),
        }
    }

    #[inline]
    pub fn take(
        &self,
        engine: &Engine,
        frame: FrameId,
        bytes: u64,
        site: Site,
    ) -> Result<(BlockId, u64)> {
        self.with_store(engine, |store| {
            loop {
                match store.take(frame, bytes) {
                    Some(span) => return Ok(span),
                    None => store
                        .making_way(engine, |store| store.grow(engine, bytes, self.site, site))?,
                }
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
        self.with_store(engine, |store| store.lend_image(engine, frame, desc, site))
    }

    /// Takes back what one frame borrowed; for the outermost, what any did.
    pub fn end(&self, engine: &Engine, frame: FrameId) {
        self.look(|store| if frame == 0 { store.reset(engine) } else { store.end_nested(frame) });
    }

    /// `None` before the first temporary, and in a forked child.
    pub fn look<T>(&self, look: impl FnOnce(&mut Store) -> T) -> Option<T> {
        process::check().ok()?;
        lock(&self.store).as_deref_mut().map(look)
    }

    #[inline]
    pub fn give_back(&mut self, engine: &Engine) {
        if let Some(store) = self.store.get_mut().unwrap_or_else(PoisonError::into_inner).take() {
            store.give_back(engine);
        }
    }
}
