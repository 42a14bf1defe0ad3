//! The untyped range of bytes behind every slice, and the arithmetic of views.

use std::ops::{Bound, RangeBounds};

use crate::engine::{BlockPtr, Target};
use crate::stream::command::{Operand, Place};
use crate::types::error::{Result, refuse};

/// It lies within its block. A copy is only ever put in a view that borrows from the original.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub ptr: BlockPtr,
    pub offset: u64,
    pub bytes: u64,
    /// Nothing of its block that is in use lies before it.
    pub first: bool,
    /// The bytes after it, up to the next multiple of four, are padding.
    pub last: bool,
}

impl Region {
    pub fn part(self, element_bytes: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        let (element, len) = (element_bytes as u64, u128::from(self.bytes / element_bytes as u64));
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            refuse!("the range {start}..{end} does not lie within a slice of {len} elements");
        }
        Ok(Self {
            offset: self.offset + start as u64 * element,
            bytes: (end - start) as u64 * element,
            first: self.first && start == 0,
            last: self.last && end == len,
            ..self
        })
    }

    pub fn split(self, element_bytes: usize, mid: usize) -> Result<(Self, Self)> {
        Ok((self.part(element_bytes, ..mid)?, self.part(element_bytes, mid..)?))
    }

    pub fn cast<U>(self) -> Result<Self> {
        if size_of::<U>() == 0 || !self.bytes.is_multiple_of(size_of::<U>() as u64) {
            refuse!(
                "{} bytes are no whole number of `{}`, which has {}: take a view of a length that \
                 is",
                self.bytes,
                std::any::type_name::<U>(),
                size_of::<U>()
            );
        }
        Ok(self)
    }

    /// As an operand, at the place that its sink admitted.
    #[inline]
    pub fn at(&self, place: Place) -> Operand {
        Operand::new(place, self.offset..self.offset + self.bytes)
    }

    pub fn for_host(&self) -> Result<Target> {
        let block = self.ptr.block_for_host()?;
        Ok(Target { block, start: self.offset, bytes: self.bytes, texels: None })
    }
}
