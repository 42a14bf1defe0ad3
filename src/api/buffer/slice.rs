//! The borrowed form, which has every method once.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use bytemuck::Pod;

use super::{Region, View, ViewMut};
use crate::types::error::Result;
use crate::types::format::Format;

/// Elements in device memory. [`Buffer`](crate::Buffer), [`View`] and [`ViewMut`] all
/// dereference to it.
///
/// Kernels read a `&Slice` and write a `&mut Slice`, so the borrow checker keeps one buffer from
/// being both. It is unsized, so that `mem::swap` cannot move a region out of its lifetime.
#[repr(C)]
pub struct Slice<T> {
    pub(crate) region: Region,
    element: PhantomData<fn() -> T>,
    tail: [()],
}

impl<T> Slice<T> {
    /// The region holds a whole number of `T`, whose size is not zero.
    #[inline]
    pub(super) fn wrap(region: &Region) -> &Self {
        let fat = std::ptr::slice_from_raw_parts(std::ptr::from_ref(region).cast::<()>(), 0);
        // SAFETY: `Slice` is `repr(C)`, and all but its first field have no size or alignment.
        unsafe { &*(fat as *const Self) }
    }

    #[inline]
    pub(super) fn wrap_mut(region: &mut Region) -> &mut Self {
        let fat = std::ptr::slice_from_raw_parts_mut(std::ptr::from_mut(region).cast::<()>(), 0);
        // SAFETY: as in `wrap`.
        unsafe { &mut *(fat as *mut Self) }
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let len = self.region.bytes / size_of::<T>() as u64;
        write!(f, "{name}<{}> {{ len: {len} }}", std::any::type_name::<T>())
    }
}

impl<T: Pod> Slice<T> {
    fn as_view(&self) -> View<'_, T> {
        // SAFETY: the view borrows `self`, which borrows the owner.
        unsafe { View::new(self.region) }
    }

    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the view borrows `self` mutably, which borrows the owner mutably.
        unsafe { ViewMut::new(self.region) }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        (self.region.bytes / size_of::<T>() as u64) as usize
    }

    /// Whether it has no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.region.bytes == 0
    }

    /// Whether it starts where the device can bind it. Whole buffers and temporaries do. A kernel
    /// takes any other view through an aligned copy, which
    /// [`Activity::realigned`](crate::Activity::realigned) counts.
    pub fn is_aligned(&self) -> bool {
        let alignment = self.region.ptr.engine().device.limits().binding_alignment;
        self.region.offset.is_multiple_of(alignment)
    }

    /// Some of its elements.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if the range does not lie within it.
    pub fn view(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.as_view().into_view(range)
    }

    /// Some of its elements, to write.
    ///
    /// # Errors
    /// As [`view`](Self::view).
    pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.as_view_mut().into_view(range)
    }

    /// The elements before `mid`, and the rest.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if `mid` is past the end.
    pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        self.as_view_mut().into_split(mid)
    }

    /// The same bytes as another type. Alignment does not matter.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::Error::InvalidArgument) if they are no whole number of `U`.
    pub fn cast<U: Pod>(&self) -> Result<View<'_, U>> {
        self.as_view().into_cast()
    }

    /// The same bytes as another type, to write.
    ///
    /// # Errors
    /// As [`cast`](Self::cast).
    pub fn cast_mut<U: Pod>(&mut self) -> Result<ViewMut<'_, U>> {
        self.as_view_mut().into_cast()
    }

    /// Its elements as texels, for a `samplerBuffer`. `T` is a channel or a whole texel; that is
    /// checked at [`run`](crate::Frame::run).
    pub fn texels(&self, format: Format) -> Texels<'_> {
        Texels { region: &self.region, element_bytes: size_of::<T>(), format }
    }
}

impl<T> fmt::Debug for Slice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("Slice", f)
    }
}

/// A slice with a format, for a `samplerBuffer`. From [`Slice::texels`].
#[derive(Clone, Copy)]
pub struct Texels<'a> {
    pub(crate) region: &'a Region,
    pub(crate) element_bytes: usize,
    pub(crate) format: Format,
}

impl fmt::Debug for Texels<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Texels")
            .field("format", &self.format)
            .field("bytes", &self.region.bytes)
            .finish()
    }
}
