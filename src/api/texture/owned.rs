//! The owner of an image.

use std::ops::{Deref, DerefMut};

use super::{Image, Levels};
use crate::engine::{BlockRef, OwnedBlockRef};
use crate::types::texture_desc::TextureDesc;

/// Owns an image with its memory, its views and a reference to a shared sampler. Dropping it frees
/// them all. It keeps its context open.
pub struct Texture {
    levels: Levels,
    _block_ref: OwnedBlockRef,
}

impl Texture {
    /// # Safety
    /// The block must be an image with the layout of `desc`, and have no other owner.
    pub(crate) unsafe fn new(block_ref: BlockRef<'_>, desc: TextureDesc) -> Self {
        let block_ref = OwnedBlockRef::new(block_ref);
        // SAFETY: the texture owns the reference, and views borrow from the texture.
        let ptr = unsafe { block_ref.ptr() };
        Self { levels: Levels { ptr, first: 0, desc }, _block_ref: block_ref }
    }
}

impl Deref for Texture {
    type Target = Image;
    fn deref(&self) -> &Image {
        Image::wrap(&self.levels)
    }
}

impl DerefMut for Texture {
    fn deref_mut(&mut self) -> &mut Image {
        Image::wrap_mut(&mut self.levels)
    }
}
