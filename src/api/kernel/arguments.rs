//! Collects a kernel's arguments on the stack. `binder.rs` checks them later.

use std::fmt;

use bytemuck::Pod;
use smallvec::SmallVec;

use crate::api::buffer::{Region, Slice, Texels};
use crate::api::texture::{Image, Levels};
use crate::stream::command::Operand;

#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Buffer(&'a Region),
    Uniform(&'a [u8]),
    Image(&'a Levels),
    Texels(Texels<'a>),
}

/// The arguments of one run. Descriptors are added one at a time, in the order of the bindings and
/// of their array elements.
#[doc(hidden)]
pub struct Arguments<'a> {
    pub(super) descriptors: SmallVec<[Argument<'a>; 32]>,
    /// Zero where nothing has been put. It may be longer than the shader's block.
    pub(super) push: SmallVec<[u8; 256]>,
    pub(crate) constants: SmallVec<[u64; 16]>,
    /// The memory that the kernel accesses through device addresses, which needs barriers too.
    pub(crate) unbound: Vec<Operand>,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) fn new() -> Self {
        Self {
            descriptors: SmallVec::new(),
            push: SmallVec::from_buf([0; 256]),
            constants: SmallVec::new(),
            unbound: Vec::new(),
        }
    }

    #[inline]
    pub fn buffer<T: Pod>(&mut self, slice: &'a Slice<T>) {
        self.region(&slice.region);
    }

    #[inline]
    pub(crate) fn region(&mut self, region: &'a Region) {
        self.descriptors.push(Argument::Buffer(region));
    }

    #[inline]
    pub fn uniform<T: Pod>(&mut self, value: &'a T) {
        self.uniform_bytes(bytemuck::bytes_of(value));
    }

    #[inline]
    pub fn uniform_bytes(&mut self, bytes: &'a [u8]) {
        self.descriptors.push(Argument::Uniform(bytes));
    }

    #[inline]
    pub fn image(&mut self, image: &'a Image) {
        self.descriptors.push(Argument::Image(&image.levels));
    }

    #[inline]
    pub fn texels(&mut self, texels: &Texels<'a>) {
        self.descriptors.push(Argument::Texels(*texels));
    }

    #[inline]
    pub fn push<T: Pod>(&mut self, offset: usize, value: &T) {
        self.push_bytes(offset, bytemuck::bytes_of(value));
    }

    /// Gaps between push constants are zero.
    #[inline]
    pub fn push_bytes(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        self.extend_push(end);
        self.push[offset..end].copy_from_slice(bytes);
    }

    #[inline]
    pub(super) fn extend_push(&mut self, bytes: usize) {
        if self.push.len() < bytes {
            self.push.resize(bytes, 0);
        }
    }

    /// Adds the next specialization constant, which is a scalar of at most eight bytes.
    #[inline]
    pub fn constant<T: Pod>(&mut self, value: T) {
        let (value, mut bits) = (bytemuck::bytes_of(&value), [0; 8]);
        let low_bytes = if cfg!(target_endian = "big") { 8 - value.len() } else { 0 };
        bits[low_bytes..][..value.len()].copy_from_slice(value);
        self.constants.push(u64::from_ne_bytes(bits));
    }
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Arguments").finish_non_exhaustive()
    }
}
