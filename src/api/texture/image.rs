//! The borrowed form of a texture, and views of some of its levels.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};

use crate::engine::BlockPtr;
use crate::stream::command::{Operand, Place};
use crate::types::error::{Result, refuse};
use crate::types::texture_desc::TextureDesc;

/// One or more mip levels of an image. It is `Copy`, but a copy must only be stored in a view that
/// borrows the original, so that the image outlives it.
#[derive(Clone, Copy, Debug)]
pub struct Levels {
    pub ptr: BlockPtr,
    /// The index of the first of these levels within the whole image.
    pub first: usize,
    /// Describes these levels alone.
    pub desc: TextureDesc,
}

impl Levels {
    fn part(self, levels: Range<usize>) -> Result<Self> {
        if levels.is_empty() || levels.end > self.desc.levels() {
            refuse!("levels {levels:?} are not one or more of the image's {}", self.desc.levels());
        }
        Ok(Self { first: self.first + levels.start, desc: self.desc.of_levels(levels), ..self })
    }

    /// These levels as a command's operand. `place` comes from `Sink::admit`.
    pub fn at(&self, place: Place) -> Operand {
        Operand::new(place, self.first as u64..(self.first + self.desc.levels()) as u64)
    }
}

/// Texels in device memory. [`Texture`](crate::Texture), [`ImageView`] and [`ImageViewMut`] all
/// dereference to it.
///
/// A sampler can read all its mip levels. A storage image, a copy and the host access only the first.
#[repr(C)]
pub struct Image {
    pub(crate) levels: Levels,
    tail: [()],
}

impl Image {
    pub(super) fn wrap(levels: &Levels) -> &Self {
        let fat = std::ptr::slice_from_raw_parts(std::ptr::from_ref(levels).cast::<()>(), 0);
        // SAFETY: `Image` is `repr(C)`, and its tail has no size or alignment.
        unsafe { &*(fat as *const Self) }
    }

    pub(super) fn wrap_mut(levels: &mut Levels) -> &mut Self {
        let fat = std::ptr::slice_from_raw_parts_mut(std::ptr::from_mut(levels).cast::<()>(), 0);
        // SAFETY: as in `wrap`.
        unsafe { &mut *(fat as *mut Self) }
    }

    /// Its format, size, levels and sampling. For a view, this describes only the view's levels.
    pub fn desc(&self) -> TextureDesc {
        self.levels.desc
    }

    /// A view of one mip level.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if it has no such level.
    pub fn level(&self, level: usize) -> Result<ImageView<'_>> {
        self.levels(level..level.saturating_add(1))
    }

    /// A mutable view of one mip level.
    ///
    /// # Errors
    /// As [`level`](Self::level).
    pub fn level_mut(&mut self, level: usize) -> Result<ImageViewMut<'_>> {
        self.levels_mut(level..level.saturating_add(1))
    }

    /// A view of a range of mip levels.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the range is empty or past the last.
    pub fn levels(&self, levels: Range<usize>) -> Result<ImageView<'_>> {
        Ok(ImageView { levels: self.levels.part(levels)?, borrow: PhantomData })
    }

    /// A mutable view of a range of mip levels.
    ///
    /// # Errors
    /// As [`levels`](Self::levels).
    pub fn levels_mut(&mut self, levels: Range<usize>) -> Result<ImageViewMut<'_>> {
        let part = self.levels.part(levels)?;
        // SAFETY: the view borrows `self` mutably.
        Ok(unsafe { ImageViewMut::new(part) })
    }

    /// Splits the image into the levels before `at` and the rest, so that a kernel can read one
    /// level while it writes the next.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if either side would have no level.
    pub fn split_levels_mut(&mut self, at: usize) -> Result<(ImageViewMut<'_>, ImageViewMut<'_>)> {
        let (before, rest) =
            (self.levels.part(0..at)?, self.levels.part(at..self.desc().levels())?);
        // SAFETY: the two views have no level in common, and borrow `self` mutably.
        Ok(unsafe { (ImageViewMut::new(before), ImageViewMut::new(rest)) })
    }
}

/// A shared borrow of some mip levels of an [`Image`].
#[derive(Clone, Copy)]
pub struct ImageView<'a> {
    levels: Levels,
    borrow: PhantomData<&'a ()>,
}

/// A mutable borrow of some mip levels of an [`Image`], or a frame's temporary texture.
pub struct ImageViewMut<'a> {
    levels: Levels,
    borrow: PhantomData<&'a mut ()>,
}

impl ImageViewMut<'_> {
    /// # Safety
    /// The image's owner must be borrowed for the view's whole lifetime, and nothing else may reach
    /// these levels meanwhile.
    pub(crate) unsafe fn new(levels: Levels) -> Self {
        Self { levels, borrow: PhantomData }
    }
}

impl Deref for ImageView<'_> {
    type Target = Image;
    fn deref(&self) -> &Image {
        Image::wrap(&self.levels)
    }
}

impl Deref for ImageViewMut<'_> {
    type Target = Image;
    fn deref(&self) -> &Image {
        Image::wrap(&self.levels)
    }
}

impl DerefMut for ImageViewMut<'_> {
    fn deref_mut(&mut self) -> &mut Image {
        Image::wrap_mut(&mut self.levels)
    }
}

macro_rules! shown_by_desc {
    ($($type:ty: $name:literal),*) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple($name).field(&self.desc()).finish()
            }
        }
    )*};
}
shown_by_desc!(Image: "Image", ImageView<'_>: "ImageView", ImageViewMut<'_>: "ImageViewMut", super::Texture: "Texture");
