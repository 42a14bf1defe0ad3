//! The cursor of an arena. Frames take spans from the front of the free room, and may end in
//! any order; each span is free again once its frame has ended.
#![forbid(unsafe_code)]

use crate::types::ALIGNMENT;

/// Names a frame among those open on one arena. The outermost is 0.
pub type FrameId = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Span {
    chunk: usize,
    start: u64,
    end: u64,
}

impl Span {
    fn touches(&self, next: &Self) -> bool {
        self.chunk == next.chunk && self.end == next.start
    }
}

#[derive(Debug)]
struct Taken {
    span: Span,
    frame: FrameId,
    /// The newest frame that had taken anything by then. It never falls along the list, so a
    /// frame that ends need not look at what was taken before it began.
    newest: FrameId,
}

#[derive(Debug)]
struct Chunk {
    capacity: u64,
    /// How far into it any span has reached since the last reset.
    reach: u64,
}

/// Free room that one frame takes from with nothing but a pointer bump. The books are done later,
/// by [`ArenaRanges::settle`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    frame: FrameId,
    /// Its place in the list of free spans.
    index: usize,
    start: u64,
    cursor: u64,
    end: u64,
}

impl Run {
    /// The offset of `bytes` bytes, which are not none.
    #[inline]
    pub fn take(&mut self, frame: FrameId, bytes: u64) -> Option<u64> {
        let offset = self.cursor;
        (frame == self.frame && bytes <= self.end - offset).then(|| {
            self.cursor = (offset + bytes).next_multiple_of(ALIGNMENT).min(self.end);
            offset
        })
    }
}

#[derive(Debug, Default)]
pub struct ArenaRanges {
    chunks: Vec<Chunk>,
    /// Sorted, with no two touching.
    free: Vec<Span>,
    taken: Vec<Taken>,
    held: u64,
    high_water: u64,
}

impl ArenaRanges {
    pub fn add_chunk(&mut self, capacity: u64) {
        self.free.push(Span { chunk: self.chunks.len(), start: 0, end: capacity });
        self.chunks.push(Chunk { capacity, reach: 0 });
    }

    /// The chunk and the offset of `bytes` bytes for `frame`, if there is room, and a run over the
    /// room that follows them.
    pub fn take(&mut self, frame: FrameId, bytes: u64) -> Option<(usize, u64, Run)> {
        let index = self.free.iter().position(|room| room.end - room.start >= bytes)?;
        let Span { chunk, start, end } = self.free[index];
        let mut run = Run { frame, index, start, cursor: start, end };
        run.take(frame, bytes);
        self.settle(&mut { run });
        Some((chunk, start, Run { start: run.cursor, ..run }))
    }

    /// Enters what a run has taken, and ends it. This comes before any other call.
    #[inline]
    pub fn settle(&mut self, run: &mut Run) {
        let Run { frame, index, start, cursor: end, .. } = std::mem::take(run);
        if start == end {
            return;
        }
        let room = &mut self.free[index];
        let span = Span { end, ..*room };
        room.start = end;
        if room.start == room.end {
            self.free.remove(index);
        }
        match self.taken.last_mut() {
            Some(last) if last.frame == frame && last.span.touches(&span) => last.span.end = end,
            last => {
                let newest = last.map_or(frame, |last| last.newest.max(frame));
                self.taken.push(Taken { span, frame, newest });
            }
        }
        let chunk = &mut self.chunks[span.chunk];
        chunk.reach = chunk.reach.max(end);
        self.held += end - span.start;
        self.high_water = self.high_water.max(self.held);
    }

    /// Frees what one frame took.
    pub fn release(&mut self, frame: FrameId) {
        let first = self.taken.partition_point(|taken| taken.newest < frame);
        let mut kept = first;
        for index in first..self.taken.len() {
            if self.taken[index].frame == frame {
                self.give_back(self.taken[index].span);
            } else {
                self.taken.swap(kept, index);
                kept += 1;
            }
        }
        self.taken.truncate(kept);
    }

    fn give_back(&mut self, mut span: Span) {
        self.held -= span.end - span.start;
        let index = self.free.partition_point(|room| *room < span);
        if self.free.get(index).is_some_and(|next| span.touches(next)) {
            span.end = self.free.remove(index).end;
        }
        match index.checked_sub(1).map(|before| &mut self.free[before]) {
            Some(before) if before.touches(&span) => before.end = span.end,
            _ => self.free.insert(index, span),
        }
    }

    /// Frees everything.
    pub fn reset(&mut self) {
        self.taken.clear();
        self.free.clear();
        self.held = 0;
        for (index, chunk) in self.chunks.iter_mut().enumerate() {
            chunk.reach = 0;
            self.free.push(Span { chunk: index, start: 0, end: chunk.capacity });
        }
    }

    /// Forgets the chunks too.
    pub fn clear(&mut self) {
        self.chunks.clear();
        self.reset();
    }

    /// The size of the one chunk that would have held what all of them did since the reset.
    pub fn reach(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.reach.next_multiple_of(ALIGNMENT)).sum()
    }

    pub fn capacity(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.capacity).sum()
    }

    pub fn held(&self) -> u64 {
        self.held
    }

    pub fn high_water(&self) -> u64 {
        self.high_water
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn live_spans_never_overlap_and_all_come_back_in_any_order() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut bump = ArenaRanges::default();
            let capacities = [20_000, 8192];
            capacities.into_iter().for_each(|capacity| bump.add_chunk(capacity));
            let (mut open, mut live) = (vec![0], Vec::<(FrameId, Span)>::new());
            let (mut run, mut chunk) = (Run::default(), 0);
            for step in 1..300 {
                let which = random.usize(0..open.len());
                match random.u8(0..6) {
                    0 => open.push(step),
                    1 if which > 0 => {
                        let frame = open.swap_remove(which);
                        bump.settle(&mut run);
                        bump.release(frame);
                        live.retain(|&(owner, _)| owner != frame);
                    }
                    _ => {
                        let bytes = random.u64(1..900);
                        let start = run.take(open[which], bytes).or_else(|| {
                            bump.settle(&mut run);
                            let start;
                            (chunk, start, run) = bump.take(open[which], bytes)?;
                            Some(start)
                        });
                        let Some(start) = start else { continue };
                        let end = start + bytes;
                        assert!(start % ALIGNMENT == 0 && end <= capacities[chunk]);
                        let apart = |s: &Span| s.chunk != chunk || s.end <= start || end <= s.start;
                        assert!(live.iter().all(|(_, span)| apart(span)), "seed {seed}");
                        live.push((open[which], Span { chunk, start, end }));
                    }
                }
            }
            bump.settle(&mut run);
            random.shuffle(&mut open);
            open.into_iter().for_each(|frame| bump.release(frame));
            assert_eq!(bump.held(), 0);
            assert_eq!(capacities.map(|all| bump.take(0, all).unwrap().0), [0, 1]);
        }
    }

    #[test]
    fn frames_that_overlap_hand_over_hand_need_the_room_of_two() {
        let mut bump = ArenaRanges::default();
        bump.add_chunk(2048);
        for frame in 1..1000 {
            assert!(bump.take(frame, 1000).is_some());
            bump.release(frame - 1);
        }
        assert_eq!(bump.high_water(), 2048);
    }
}
