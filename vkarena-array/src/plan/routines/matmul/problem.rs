//! A batch of products as lengths and strides, and how to cut it into pieces that can be bound.

use std::ops::Range;

/// Where the elements of one operand are.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub offset: usize,
    /// Along the outer batch axis, the inner one, the side and the depth. The side of the left
    /// operand is its rows, and that of the right one its columns.
    pub strides: [isize; 4],
}

impl Layout {
    /// Whether neighbours in memory lie along the depth, and not along the side.
    pub fn is_along_depth(&self) -> bool {
        self.strides[3].unsigned_abs() <= self.strides[2].unsigned_abs()
    }

    /// Whether its lines are contiguous, and all start at a multiple of `width` elements.
    pub fn is_aligned(&self, width: usize) -> bool {
        let along = if self.is_along_depth() { 3 } else { 2 };
        let fits = |axis: usize| self.strides[axis] % width as isize == 0 || axis == along;
        self.offset.is_multiple_of(width) && self.strides[along] == 1 && (0..4).all(fits)
    }

    fn skip(&mut self, axis: usize, count: usize) {
        self.offset = self.offset.wrapping_add_signed(self.strides[axis] * count as isize);
    }

    fn span(&self, lengths: [usize; 4]) -> Range<usize> {
        let mut span = self.offset..self.offset + 1;
        for (stride, len) in self.strides.into_iter().zip(lengths) {
            let reach = stride.unsigned_abs() * (len - 1);
            if stride < 0 { span.start -= reach } else { span.end += reach }
        }
        span
    }
}

/// The result is packed, with the shape `[outer, inner, chunks, rows, columns]`.
#[derive(Clone, Copy, Debug)]
pub struct Problem {
    pub batch: [usize; 2],
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Each chunk of this much depth has a result of its own (split-K).
    pub chunk: usize,
    pub a: Layout,
    pub b: Layout,
    pub c_offset: usize,
}

impl Problem {
    pub fn chunks(&self) -> usize {
        self.depth.div_ceil(self.chunk)
    }

    pub fn matrices(&self) -> usize {
        self.batch[0] * self.batch[1] * self.chunks()
    }

    pub fn tiles(&self, [rows, columns]: [usize; 2]) -> usize {
        self.matrices() * self.rows.div_ceil(rows) * self.columns.div_ceil(columns)
    }

    fn results(&self) -> usize {
        self.matrices() * self.rows * self.columns
    }

    /// Whether each row of the result consists of aligned runs of `width` elements.
    pub fn is_result_aligned(&self, width: usize) -> bool {
        self.c_offset.is_multiple_of(width) && self.columns.is_multiple_of(width)
    }

    /// The elements of `a`, `b` and the result to bind. Each starts at a multiple of `alignment`.
    pub fn windows(&self, alignment: usize) -> [Range<usize>; 3] {
        let [outer, inner] = self.batch;
        let a = self.a.span([outer, inner, self.rows, self.depth]);
        let b = self.b.span([outer, inner, self.columns, self.depth]);
        [a, b, self.c_offset..self.c_offset + self.results()]
            .map(|span| span.start / alignment * alignment..span.end)
    }

    /// Cuts the first axis of the result that can be cut, so that each half's result is packed.
    /// The first half has a multiple of `grain` rows, if those are cut.
    pub fn halves(self, grain: usize) -> Option<[Self; 2]> {
        let (mut first, mut second) = (self, self);
        if let Some(axis) = self.batch.iter().position(|&len| len > 1) {
            first.batch[axis] /= 2;
            second.batch[axis] -= first.batch[axis];
            second.a.skip(axis, first.batch[axis]);
            second.b.skip(axis, first.batch[axis]);
        } else if self.chunks() > 1 {
            first.depth = self.chunks() / 2 * self.chunk;
            second.depth -= first.depth;
            second.a.skip(3, first.depth);
            second.b.skip(3, first.depth);
        } else if self.rows > grain {
            first.rows = (self.rows / 2).next_multiple_of(grain);
            second.rows -= first.rows;
            second.a.skip(2, first.rows);
        } else {
            return None;
        }
        second.c_offset += first.results();
        Some([first, second])
    }
}
