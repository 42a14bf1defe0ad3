//! Pipeline barriers as plain data.
#![forbid(unsafe_code)]

use std::num::NonZero;
use std::ops::{BitOr, BitOrAssign};

/// A set of the ways in which commands access memory. A barrier names only those that it needs,
/// because a barrier over all of them costs twice as much.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Domains(u8);

/// The number of domains on the device.
pub const DOMAINS: usize = 4;
/// Only the first two domains can write.
pub const WRITING: usize = 2;

impl Domains {
    pub const NONE: Self = Self(0);
    /// A kernel's buffers and storage images.
    pub const STORAGE: Self = Self(1);
    /// Copies, fills and clears.
    pub const TRANSFER: Self = Self(2);
    /// A kernel's samplers and uniform blocks.
    pub const FETCH: Self = Self(4);
    /// The group counts of an indirect dispatch.
    pub const INDIRECT: Self = Self(8);
    /// The host, as the destination of the barrier that ends a batch.
    pub const HOST: Self = Self(16);

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The set of the one domain with this index, which is below [`DOMAINS`].
    pub fn at(index: usize) -> Self {
        Self(1 << index)
    }

    #[inline]
    pub fn indices(self) -> impl Iterator<Item = usize> {
        let mut left = self.0 & ((1 << DOMAINS) - 1);
        std::iter::from_fn(move || {
            let lowest = NonZero::new(left)?.trailing_zeros() as usize;
            left &= left - 1;
            Some(lowest % DOMAINS)
        })
    }
}

impl BitOr for Domains {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Domains {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Orders all earlier work in `from` before all later work in `to`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    pub from: Domains,
    pub to: Domains,
}

impl Barrier {
    pub fn is_empty(self) -> bool {
        self.from.is_empty()
    }
}
