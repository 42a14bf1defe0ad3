//! One named argument of a kernel made at run time.

use std::fmt;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::rust_type::RustType;
use crate::api::buffer::Region;
use crate::{Image, Slice, Texels};

/// A name and a value, for [`Program::bind`](super::Program::bind).
///
/// The name is the one in the shader, or the name of the field that `vkarena-build` would generate
/// for it. For an array of blocks or images, give the name once for each element, in order.
pub struct Argument<'a> {
    pub(super) name: &'a str,
    pub(super) given: Given<'a>,
}

#[allow(clippy::large_enum_variant, reason = "a box would put values on the heap")]
pub(super) enum Given<'a> {
    Buffer { region: &'a Region, element: RustType, writable: bool },
    Image { image: &'a Image, writable: bool },
    Texels(Texels<'a>),
    Value { bytes: ValueBytes, ty: RustType },
}

/// Holds 256 bytes without the heap. Few devices allow more push constants.
pub(super) type ValueBytes = SmallVec<[u8; 256]>;

impl<'a> Argument<'a> {
    /// For a `readonly buffer` block.
    pub fn buffer<T: Pod>(name: &'a str, slice: &'a Slice<T>) -> Self {
        Self::slice(name, slice, false)
    }

    /// For any `buffer` block.
    pub fn buffer_mut<T: Pod>(name: &'a str, slice: &'a mut Slice<T>) -> Self {
        Self::slice(name, slice, true)
    }

    fn slice<T: Pod>(name: &'a str, slice: &'a Slice<T>, writable: bool) -> Self {
        let element = RustType::of::<T>();
        Self { name, given: Given::Buffer { region: &slice.region, element, writable } }
    }

    /// For a sampler or a `readonly` image.
    pub fn image(name: &'a str, image: &'a Image) -> Self {
        Self { name, given: Given::Image { image, writable: false } }
    }

    /// For a sampler or any image.
    pub fn image_mut(name: &'a str, image: &'a mut Image) -> Self {
        Self { name, given: Given::Image { image, writable: true } }
    }

    /// For a `samplerBuffer`.
    pub fn texels(name: &'a str, texels: Texels<'a>) -> Self {
        Self { name, given: Given::Texels(texels) }
    }

    /// For one push constant, or a whole `uniform` block. A `bool` is given as a `u32`.
    pub fn value<T: Pod>(name: &'a str, value: T) -> Self {
        let bytes = bytemuck::bytes_of(&value).into();
        Self { name, given: Given::Value { bytes, ty: RustType::of::<T>() } }
    }
}

impl fmt::Display for Given<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer { element, writable: true, .. } => write!(f, "a buffer_mut of {element}"),
            Self::Buffer { element, .. } => write!(f, "a buffer of {element}"),
            Self::Image { writable: true, .. } => write!(f, "an image_mut"),
            Self::Image { .. } => write!(f, "an image"),
            Self::Texels(_) => write!(f, "texels"),
            Self::Value { ty, .. } => write!(f, "a value of {ty}"),
        }
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`: {}", self.name, self.given)
    }
}
