//! Which frame holds which range of an arena's chunks. Frames may end in any order.
//!
//! Most temporaries cost a pointer bump: one free range at a time is set aside for one frame, and
//! what that frame took from it is entered in the lists only when something else happens.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::free_list::{FreeList, Span};
use crate::memory::BlockId;
use crate::types::ALIGNMENT;

/// Names a frame among those that hold something of one arena.
pub type FrameId = usize;
pub const OUTERMOST: FrameId = 0;

#[derive(Clone, Copy)]
pub struct Chunk {
    pub block: BlockId,
    pub capacity: u64,
    pub live: u64,
    /// How far into it any temporary has reached since the last reset.
    reach: u64,
    /// Its free ranges are gone for good, so that it can move without them.
    pub is_sealed: bool,
}

/// The free range that one frame is taking from.
#[derive(Clone, Copy, Default)]
struct Cursor {
    frame: FrameId,
    block: BlockId,
    span: Span,
    next: u64,
}

#[derive(Clone, Copy)]
enum Item {
    Span(Span),
    Image(BlockId),
    Vacant,
}

/// One link of a frame's list, or of the list of vacant links.
#[derive(Clone, Copy)]
struct Link {
    item: Item,
    older: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Frame {
    newest: Option<usize>,
    has_images: bool,
    /// The size of its ranges together.
    bytes: u64,
}

pub struct ArenaRanges {
    cursor: Cursor,
    /// A place that a removed chunk has left is used again.
    chunks: Vec<Option<Chunk>>,
    vacant_chunks: Vec<usize>,
    /// Whether a chunk may have become empty since `remove_empty_chunks`.
    may_have_empty: bool,
    free: FreeList,
    links: Vec<Link>,
    vacant_link: Option<usize>,
    frames: Vec<Frame>,
    vacant_frames: Vec<FrameId>,
    images: usize,
    capacity: u64,
    live: u64,
    high_water: u64,
    /// The sum of the chunks' reaches, and the most that it has been since the last reset.
    reach: u64,
    most_reach: u64,
}

impl Default for ArenaRanges {
    fn default() -> Self {
        Self {
            cursor: Cursor::default(),
            chunks: Vec::new(),
            vacant_chunks: Vec::with_capacity(4),
            may_have_empty: false,
            free: FreeList::default(),
            links: Vec::new(),
            vacant_link: None,
            frames: vec![Frame::default()],
            vacant_frames: Vec::new(),
            images: 0,
            capacity: 0,
            live: 0,
            high_water: 0,
            reach: 0,
            most_reach: 0,
        }
    }
}

impl ArenaRanges {
    /// The block and the offset of `bytes` bytes, 1 or more, if a pointer bump finds them.
    #[inline]
    pub fn bump(&mut self, frame: FrameId, bytes: u64) -> Option<(BlockId, u64)> {
        let cursor = &mut self.cursor;
        let offset = cursor.next;
        (frame == cursor.frame && bytes <= cursor.span.end - offset).then(|| {
            cursor.next = (offset + bytes).next_multiple_of(ALIGNMENT).min(cursor.span.end);
            (cursor.block, offset)
        })
    }

    /// As `bump`, from the first free range that is long enough.
    #[inline]
    pub fn take(&mut self, frame: FrameId, bytes: u64) -> Option<(BlockId, u64)> {
        self.settle();
        let span = self.free.take_first_fit(bytes)?;
        self.cursor = Cursor { frame, block: self.chunk(span.chunk).block, span, next: span.start };
        self.bump(frame, bytes)
    }

    /// Enters what was taken through the cursor in the lists. Every method but `bump` needs that.
    #[inline]
    pub fn settle(&mut self) {
        let rest = self.close_cursor();
        if rest.len() > 0 {
            self.free.give_back(rest);
        }
    }

    /// As `settle`, but returns the cursor's unused range instead of freeing it.
    #[inline]
    fn close_cursor(&mut self) -> Span {
        let Cursor { frame, span, next, .. } = std::mem::take(&mut self.cursor);
        let taken = Span { end: next, ..span };
        if taken.len() > 0 {
            match self.frames[frame].newest.map(|index| &mut self.links[index].item) {
                Some(Item::Span(last)) if last.touches(&taken) => last.end = next,
                _ => self.push(frame, Item::Span(taken)),
            }
            let (chunk, reach) = (self.chunk(span.chunk), next.next_multiple_of(ALIGNMENT));
            let further = reach.saturating_sub(chunk.reach);
            chunk.reach += further;
            chunk.live += taken.len();
            self.frames[frame].bytes += taken.len();
            self.reach += further;
            self.live += taken.len();
            self.most_reach = self.most_reach.max(self.reach);
            self.high_water = self.high_water.max(self.live);
        }
        Span { start: next, ..span }
    }

    #[inline]
    fn chunk(&mut self, index: usize) -> &mut Chunk {
        self.chunks[index].as_mut().expect("a chunk outlives its ranges")
    }

    #[inline]
    fn push(&mut self, frame: FrameId, item: Item) {
        let link = Link { item, older: self.frames[frame].newest };
        let index = self.vacant_link.unwrap_or(self.links.len());
        match self.links.get_mut(index) {
            Some(vacant) => self.vacant_link = std::mem::replace(vacant, link).older,
            None => self.links.push(link),
        }
        self.frames[frame].newest = Some(index);
    }

    /// Names a nested frame, until `end`.
    pub fn begin(&mut self) -> FrameId {
        self.vacant_frames.pop().unwrap_or_else(|| {
            self.frames.push(Frame::default());
            self.frames.len() - 1
        })
    }

    pub fn add_image(&mut self, frame: FrameId, block: BlockId) {
        self.push(frame, Item::Image(block));
        self.frames[frame].has_images = true;
        self.images += 1;
    }

    /// Whether `end` would hand out an image.
    pub fn has_images(&self, frame: FrameId) -> bool {
        if frame == OUTERMOST { self.images > 0 } else { self.frames[frame].has_images }
    }

    /// The bytes that a frame has taken.
    #[inline]
    pub fn bytes_of(&mut self, frame: FrameId) -> u64 {
        self.settle();
        self.frames[frame].bytes
    }

    /// The ranges that a frame has taken, each with its chunk.
    pub fn ranges_of(&mut self, frame: FrameId) -> impl Iterator<Item = (BlockId, Range<u64>)> {
        self.settle();
        let links = std::iter::successors(self.frames[frame].newest, |&at| self.links[at].older);
        links.filter_map(|at| match self.links[at].item {
            Item::Span(span) => Some((self.chunks[span.chunk]?.block, span.start..span.end)),
            _ => None,
        })
    }

    /// Frees what a frame took, and hands its images to `release`. The end of the outermost frame
    /// is also that of any nested frame that was forgotten.
    #[inline]
    pub fn end(&mut self, frame: FrameId, mut release: impl FnMut(BlockId)) {
        if frame == OUTERMOST {
            return self.reset(release);
        }
        self.settle();
        let mut next = std::mem::take(&mut self.frames[frame]).newest;
        while let Some(index) = next {
            let vacant = Link { item: Item::Vacant, older: self.vacant_link.replace(index) };
            let link = std::mem::replace(&mut self.links[index], vacant);
            next = link.older;
            match link.item {
                Item::Span(span) => self.give_back(span),
                Item::Image(block) => {
                    self.images -= 1;
                    release(block);
                }
                Item::Vacant => unreachable!("a frame's list has no vacant link"),
            }
        }
        self.vacant_frames.push(frame);
    }

    fn give_back(&mut self, span: Span) {
        self.live -= span.len();
        let chunk = self.chunk(span.chunk);
        chunk.live -= span.len();
        let Chunk { live, is_sealed, .. } = *chunk;
        self.may_have_empty |= live == 0;
        if !is_sealed {
            self.free.give_back(span);
        }
    }

    #[inline]
    fn reset(&mut self, mut release: impl FnMut(BlockId)) {
        self.close_cursor();
        if std::mem::take(&mut self.images) > 0 {
            for link in &self.links {
                if let Item::Image(block) = link.item {
                    release(block);
                }
            }
        }
        self.links.clear();
        self.vacant_frames.clear();
        self.frames.truncate(1);
        self.free.clear();
        (self.frames[OUTERMOST], self.vacant_link) = Default::default();
        (self.live, self.reach, self.may_have_empty) = (0, 0, true);
        for (index, chunk) in self.chunks.iter_mut().enumerate() {
            let Some(chunk) = chunk else { continue };
            (chunk.live, chunk.reach) = (0, 0);
            let span = Span { chunk: index, start: 0, end: chunk.capacity };
            if chunk.is_sealed {
                continue;
            }
            // The cursor starts on the first chunk, so most frames never touch the free list.
            match self.cursor.span.len() {
                0 => self.cursor = Cursor { frame: OUTERMOST, block: chunk.block, span, next: 0 },
                _ => self.free.give_back(span),
            }
        }
    }

    /// The size of the one chunk that would have held what all of them did, since the last call.
    #[inline]
    pub fn take_most_reach(&mut self) -> u64 {
        std::mem::take(&mut self.most_reach)
    }

    pub fn add_chunk(&mut self, block: BlockId, capacity: u64) {
        let index = self.vacant_chunks.pop().unwrap_or_else(|| {
            self.chunks.push(None);
            self.chunks.len() - 1
        });
        self.chunks[index] = Some(Chunk { block, capacity, live: 0, reach: 0, is_sealed: false });
        self.free.give_back(Span { chunk: index, start: 0, end: capacity });
        self.capacity += capacity;
        self.may_have_empty = true;
    }

    /// Removes each chunk that holds no temporary, and hands its block to `release`.
    pub fn remove_empty_chunks(&mut self, mut release: impl FnMut(BlockId)) {
        self.settle();
        if !std::mem::take(&mut self.may_have_empty) {
            return;
        }
        for (index, place) in self.chunks.iter_mut().enumerate().rev() {
            if let Some(chunk) = place.take_if(|chunk| chunk.live == 0) {
                self.free.remove_chunk(index);
                self.vacant_chunks.push(index);
                self.capacity -= chunk.capacity;
                self.reach -= chunk.reach;
                release(chunk.block);
            }
        }
    }

    /// Takes a chunk's free ranges away for good, and returns its live ones in order.
    pub fn seal(&mut self, block: BlockId) -> Vec<Range<u64>> {
        self.settle();
        let is_it = |chunk: &Option<Chunk>| chunk.is_some_and(|chunk| chunk.block == block);
        let index = self.chunks.iter().position(is_it).expect("it is a chunk of this arena");
        self.free.remove_chunk(index);
        self.chunk(index).is_sealed = true;
        let live = |link: &Link| match link.item {
            Item::Span(span) if span.chunk == index => Some(span.start..span.end),
            _ => None,
        };
        let mut ranges: Vec<_> = self.links.iter().filter_map(live).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, last| {
            let touches = last.end == next.start;
            last.end = if touches { next.end } else { last.end };
            touches
        });
        ranges
    }

    #[inline]
    pub fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        self.chunks.iter().flatten()
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// The bytes that frames hold now, and the most that they ever held.
    pub fn live_and_high_water(&mut self) -> (u64, u64) {
        self.settle();
        (self.live, self.high_water)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arena(capacity: u64) -> ArenaRanges {
        let mut arena = ArenaRanges::default();
        arena.add_chunk(BlockId::default(), capacity);
        arena
    }

    #[test]
    fn live_ranges_never_overlap_and_all_come_back_in_any_order() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut arena = arena(28_000);
            let (mut open, mut live) = (vec![arena.begin()], Vec::<(FrameId, Range<u64>)>::new());
            for _ in 0..300 {
                let which = random.usize(0..open.len());
                match random.u8(0..6) {
                    0 => open.push(arena.begin()),
                    1 if which > 0 => {
                        let frame = open.swap_remove(which);
                        arena.end(frame, |_| unreachable!());
                        live.retain(|&(owner, _)| owner != frame);
                    }
                    _ => {
                        let (frame, bytes) = (open[which], random.u64(1..900));
                        let taken = arena.bump(frame, bytes).or_else(|| arena.take(frame, bytes));
                        let Some((_, start)) = taken else { continue };
                        let end = (start + bytes).next_multiple_of(ALIGNMENT).min(28_000);
                        assert!(start % ALIGNMENT == 0 && start + bytes <= end);
                        assert!(live.iter().all(|(_, it)| it.end <= start || end <= it.start));
                        live.push((frame, start..end));
                    }
                }
            }
            let is_sealed = seed % 2 == 0;
            if is_sealed {
                let mut expected: Vec<_> =
                    live.iter().flat_map(|(_, it)| it.clone().step_by(256)).collect();
                expected.sort_unstable();
                let kept = arena.seal(BlockId::default());
                assert!(
                    kept.into_iter().flat_map(|it| it.step_by(256)).eq(expected),
                    "seed {seed}"
                );
            }
            random.shuffle(&mut open);
            open.into_iter().for_each(|frame| arena.end(frame, |_| unreachable!()));
            assert_eq!(arena.live_and_high_water().0, 0);
            assert_eq!(
                arena.take(OUTERMOST, if is_sealed { 1 } else { 28_000 }).is_none(),
                is_sealed
            );
        }
    }

    #[test]
    fn frames_that_overlap_hand_over_hand_need_the_room_of_two() {
        let mut arena = arena(2048);
        let mut last = arena.begin();
        for _ in 0..1000 {
            let next = arena.begin();
            assert!(arena.take(next, 1000).is_some());
            arena.end(std::mem::replace(&mut last, next), |_| unreachable!());
        }
        assert_eq!(arena.live_and_high_water(), (1024, 2048));
    }
}
