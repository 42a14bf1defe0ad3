//! An arena as a frame sees it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::MOST_IDLE;
use super::once_arc::OnceArc;
use super::ranges::{FrameId, OUTERMOST};
use super::rotation::IdleArena;
use super::shared::{ArenaState, SharedArena};
use crate::engine::reclaim::Effort;
use crate::engine::{Engine, State};
use crate::memory::{BlockId, LedgerEntry, Request};
use crate::stream::HostCopy;
use crate::types::ALIGNMENT;
use crate::types::error::{Error, Result};
use crate::types::stats::{Bytes, HolderKind, Line, Site};
use crate::types::texture_desc::TextureDesc;
use crate::vulkan::{Placement, process};

const UNNAMED: FrameId = FrameId::MAX;

/// A frame's name in its arena. A nested frame gets one with its first temporary, so a frame
/// without any costs nothing. It changes only under the arena's lock.
pub struct FrameSlot(AtomicUsize);

impl FrameSlot {
    pub const fn outermost() -> Self {
        Self(AtomicUsize::new(OUTERMOST))
    }

    pub const fn nested() -> Self {
        Self(AtomicUsize::new(UNNAMED))
    }

    fn name(&self, arena: &mut ArenaState) -> FrameId {
        if self.0.load(Relaxed) == UNNAMED {
            self.0.store(arena.ranges.begin(), Relaxed);
        }
        self.0.load(Relaxed)
    }
}

/// The arena of an outermost frame and of all that are nested in it. Every method must be given
/// the same engine, and only slots that were made for this arena.
pub struct FrameArena {
    /// A growing arena is taken from the engine at the first temporary.
    arena: OnceArc<SharedArena>,
    is_fixed: bool,
    /// The line that holds the chunks, in the ledger.
    site: Site,
}

impl FrameArena {
    #[inline]
    pub fn growing(site: Site) -> Self {
        Self { arena: OnceArc::empty(), is_fixed: false, site }
    }

    /// An arena that takes `bytes` bytes now, and never grows.
    pub fn fixed(engine: &Engine, bytes: u64, site: Site) -> Result<Self> {
        let (largest, mut chunks) = (engine.device.limits().buffer_bytes, Vec::new());
        for start in (0..bytes.max(1)).step_by(largest as usize) {
            let capacity = largest.min(bytes - start);
            let entry = LedgerEntry {
                counts: start == 0,
                ..LedgerEntry::new(site, HolderKind::Arena, capacity)
            };
            chunks.push((
                engine.allocate_buffer(Placement::Device, capacity, Some(entry), site)?,
                capacity,
            ));
        }
        let arena = SharedArena::default();
        for (block, capacity) in chunks {
            // SAFETY: the block is new, and we hand over its reference.
            arena.with(|arena| unsafe { arena.add_chunk(block.into_id(), capacity) });
        }
        let fixed = Self { arena: OnceArc::empty(), is_fixed: true, site };
        fixed.arena.set(Arc::new(arena));
        Ok(fixed)
    }

    #[inline]
    pub fn is_fixed(&self) -> bool {
        self.is_fixed
    }

    /// The block and the offset of `bytes` bytes, 1 or more, if a pointer bump finds them.
    #[inline]
    pub fn bump(&self, frame: &FrameSlot, bytes: u64) -> Option<(BlockId, u64)> {
        self.arena.get()?.with(|arena| arena.ranges.bump(frame.0.load(Relaxed), bytes))
    }

    /// As `bump`, from anywhere in the arena, which grows if it may. `site` asked for them.
    pub fn take(
        &self,
        engine: &Engine,
        frame: &FrameSlot,
        bytes: u64,
        site: Site,
    ) -> Result<(BlockId, u64)> {
        let take = |arena: &mut ArenaState| {
            let frame = frame.name(arena);
            arena.ranges.bump(frame, bytes).or_else(|| arena.ranges.take(frame, bytes))
        };
        let (arena, taken) = self.with_arena(engine, take)?;
        match taken {
            Some(found) => Ok(found),
            None if self.is_fixed => Err(self.full(engine, arena, bytes, site)),
            None => self.grow(engine, arena, bytes, site, take),
        }
    }

    /// Calls `work` under the arena's lock. A growing arena is first taken from the engine.
    #[inline]
    fn with_arena<T>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&mut ArenaState) -> T,
    ) -> Result<(&SharedArena, T)> {
        let mut state = None;
        if self.arena.get().is_none() {
            state = Some(engine.enter()?);
        }
        // Another thread may have taken one before this one got the engine's lock.
        Ok(match (self.arena.get(), state.as_deref_mut()) {
            (Some(arena), _) => (arena, arena.with(work)),
            (None, Some(State { arenas, pool, .. })) => {
                let arena = arenas.take(engine.queue, pool);
                let result = arena.with(|arena| (arena.open(self.site, pool), work(arena)).1);
                (self.arena.set(arena), result)
            }
            (None, None) => unreachable!("an arena stays until its frame ends"),
        })
    }

    #[cold]
    fn full(&self, engine: &Engine, arena: &SharedArena, bytes: u64, site: Site) -> Error {
        let (live, capacity) =
            arena.with(|arena| (arena.ranges.live_and_high_water().0, arena.ranges.capacity()));
        let message = format!(
            "out of arena memory: asked for {} at {}, with {} of the arena's {} in use. Each \
             temporary starts at a multiple of {ALIGNMENT} bytes: make the arena larger, or use \
             `Context::frame`, which grows.",
            Bytes(bytes),
            Line(site),
            Bytes(live),
            Bytes(capacity),
        );
        engine.enter().map_or_else(
            |error| error,
            |state| state.with_holders(Error::exhausted(bytes, message)),
        )
    }

    /// Adds a chunk, and takes from it before anything else can.
    #[cold]
    fn grow(
        &self,
        engine: &Engine,
        arena: &SharedArena,
        bytes: u64,
        site: Site,
        take: impl FnOnce(&mut ArenaState) -> Option<(BlockId, u64)>,
    ) -> Result<(BlockId, u64)> {
        let ((mut state, block), capacity) = loop {
            let mut state = engine.enter()?;
            let entry = arena.with(|arena| {
                // An empty chunk is too small for this temporary, and the new one can do its job.
                arena.release_empty_chunks(&mut state.pool);
                let capacity = arena.guess(bytes, &state.pool);
                arena.entry(self.site, HolderKind::Frame, capacity)
            });
            drop(state);
            let effort = if entry.bytes > bytes { Effort::Guess } else { Effort::Full };
            match engine.allocate_and_keep_lock(
                Request::Buffer(Placement::Device, entry.bytes),
                Some(entry),
                site,
                effort,
            ) {
                Err(error) if error.is_out_of_memory() && effort == Effort::Guess => {
                    arena.with(|arena| arena.refused_guess = Some(entry.bytes));
                }
                block => break (block?, entry.bytes),
            }
        };
        // The lock is still held, so no other thread takes the chunk's spare room for live memory.
        Ok(arena.with(|arena| {
            if arena.was_shrunk {
                state.pool.keep_for_frames(block);
            }
            // SAFETY: the block is new to us, and we hand over its reference.
            unsafe { arena.add_chunk(block, capacity) };
            take(arena).expect("the new chunk has room")
        }))
    }

    /// An image for a frame, for a texture that `check_texture` passed.
    pub fn take_image(
        &self,
        engine: &Engine,
        frame: &FrameSlot,
        desc: &TextureDesc,
        site: Site,
    ) -> Result<BlockId> {
        let ((arena, ()), entry) = (
            self.with_arena(engine, |_| ())?,
            LedgerEntry::new(site, HolderKind::Texture, desc.bytes()),
        );
        let image =
            engine.allocate(Request::Image(desc.layout), Some(entry), site, Effort::Full)?;
        engine.lock_checked()?.pool.keep_for_frames(image.id());
        engine.set_first_layout(&image, desc)?;
        let image = image.into_id();
        arena.with(|arena| {
            let frame = frame.name(arena);
            arena.ranges.add_image(frame, image);
        });
        Ok(image)
    }

    /// Room for the length of one call, if the arena has it without growing.
    pub fn scratch<'a>(&'a self, engine: &'a Engine, bytes: u64) -> Option<ArenaScratch<'a>> {
        let mut scratch = ArenaScratch {
            engine,
            arena: self,
            frame: FrameSlot::nested(),
            block: BlockId::default(),
            offset: 0,
        };
        (scratch.block, scratch.offset) = self.arena.get()?.with(|arena| {
            let frame = scratch.frame.name(arena);
            arena.ranges.take(frame, bytes)
        })?;
        Some(scratch)
    }

    /// Frees what a nested frame took, or all that the frames of a fixed arena took.
    ///
    /// # Safety
    /// None of those temporaries may be used again, and a nested frame may end only once.
    #[inline]
    pub unsafe fn end(&self, engine: &Engine, frame: &FrameSlot) {
        let frame = frame.0.load(Relaxed);
        // In a forked child, the arena's lock may be held by a thread that is gone.
        let Some(arena) = self.arena.get().filter(|_| frame != UNNAMED && process::check().is_ok())
        else {
            return;
        };
        // Only a frame with images, or one that may have to rest, needs the engine's lock.
        let needs_engine = arena.with(|arena| {
            let has_images = arena.ranges.has_images(frame);
            let may_rest =
                !self.is_fixed && HostCopy::is_large(&engine.device, arena.ranges.bytes_of(frame));
            if !has_images && !may_rest {
                arena.ranges.end(frame, |_| ());
            }
            has_images || may_rest
        });
        if needs_engine && let Some(mut state) = engine.lock() {
            arena.with(|arena| match arena.ranges.has_images(frame) {
                true => arena.end(frame, &mut state.pool),
                false => arena.end_or_rest(frame, &mut state.pool),
            });
            engine.collect(&mut state);
        }
    }

    /// The most that its frames ever held at once.
    pub fn high_water(&self) -> u64 {
        let arena = self.arena.get().filter(|_| process::check().is_ok());
        arena.map_or(0, |arena| arena.with(|arena| arena.ranges.live_and_high_water().1))
    }

    /// Gives the arena back to the engine: the outermost frame of a growing one has ended, or a
    /// fixed one is dropped.
    ///
    /// # Safety
    /// None of its temporaries may be used again.
    #[inline]
    pub unsafe fn give_back(&mut self, engine: &Engine) {
        let Some(arena) = self.arena.take() else { return };
        let Some(mut state) = engine.lock() else { return };
        let is_kept = !self.is_fixed && state.arenas.idle.len() < MOST_IDLE;
        let resting_bytes = arena.with(|arena| {
            let resting_bytes = arena.close(&mut state.pool);
            if !is_kept {
                arena.release_empty_chunks(&mut state.pool);
            }
            resting_bytes
        });
        if is_kept {
            state.arenas.idle.push(IdleArena { arena, queue: engine.queue, resting_bytes });
        }
        engine.collect(&mut state);
    }
}

/// A range of an arena that goes back when this is dropped.
pub struct ArenaScratch<'a> {
    engine: &'a Engine,
    arena: &'a FrameArena,
    frame: FrameSlot,
    pub block: BlockId,
    pub offset: u64,
}

impl Drop for ArenaScratch<'_> {
    fn drop(&mut self) {
        // SAFETY: the commands that use the range have been issued by now, or never will be.
        unsafe { self.arena.end(self.engine, &self.frame) };
    }
}
