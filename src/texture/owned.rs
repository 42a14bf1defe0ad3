//! The owner of an image.

use std::ops::{Deref, DerefMut};

use super::{Image, Levels};
use crate::desc::TextureDesc;
use crate::engine::{Handle, Held};

/// An image, its views, its share of a sampler and its memory, under one owner. Drop frees them
/// all. It keeps its context open.
pub struct Texture {
    levels: Levels,
    _handle: Handle,
}

impl Texture {
    /// The block is an image of that layout.
    pub(crate) fn new(held: Held<'_>, desc: TextureDesc) -> Self {
        let handle = Handle::new(held);
        // SAFETY: the texture has the handle, and views borrow from the texture.
        let anchor = unsafe { handle.anchor() };
        Self { levels: Levels { anchor, first: 0, desc }, _handle: handle }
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
