//! One named argument of a kernel made at run time.

use std::fmt;

use bytemuck::Pod;

use super::rust_type::RustType;
use crate::__private::Arguments;
use crate::{Image, Slice, Texels};

/// A name and a value, for [`Program::bind`](super::Program::bind).
///
/// The name is the one in the shader, or the name of the field that `vkarena-build` would generate
/// for it. For an array of blocks or images, give the name once for each element, in order.
pub struct Argument<'a> {
    pub(super) name: &'a str,
    pub(super) given: Given<'a>,
}

pub(super) enum Given<'a> {
    Buffer { slice: Box<dyn AnySlice + 'a>, element: RustType, writable: bool },
    Image { image: &'a Image, writable: bool },
    Texels(Texels<'a>),
    Value { bytes: Vec<u8>, ty: RustType },
}

/// A borrowed slice with any element type.
pub(super) trait AnySlice: Send + Sync {
    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>);
}

impl<T: Pod> AnySlice for &Slice<T> {
    fn bind<'a>(&'a self, arguments: &mut Arguments<'a>) {
        arguments.buffer(self);
    }
}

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
        Self { name, given: Given::Buffer { slice: Box::new(slice), element, writable } }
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
