//! Typed handles on images. `Texture` is to `Image` as `Buffer<T>` is to `Slice<T>`.

mod host;
mod image;
mod owned;

pub(crate) use image::Levels;
pub use image::{Image, ImageView, ImageViewMut};
pub use owned::Texture;
