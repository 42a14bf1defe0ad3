//! Lets a library check its caller's arguments before it issues any work.

use std::fmt::Display;

use super::Frame;
use crate::api::buffer::Slice;
use crate::api::texture::Image;
use crate::types::error::Result;

impl Frame<'_> {
    /// Checks that this frame's work may use `slice`, and calls it `name` in the error.
    ///
    /// Every method checks its own arguments. This is for a function that runs several kernels,
    /// and wants to refuse an argument before the first, under the name that its caller knows.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the slice belongs to another context,
    /// if this frame is recording and the slice is a temporary made outside the recording, or if
    /// the slice is a temporary of a recording that this frame is not part of.
    #[inline]
    pub fn check_slice<T>(&self, slice: &Slice<T>, name: impl Display) -> Result<()> {
        self.sink().admit(&slice.region.ptr, name).map(drop)
    }

    /// As [`check_slice`](Self::check_slice), for an image.
    ///
    /// # Errors
    /// As `check_slice`.
    pub fn check_image(&self, image: &Image, name: impl Display) -> Result<()> {
        self.sink().admit(&image.levels.ptr, name).map(drop)
    }
}
