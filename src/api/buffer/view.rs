//! Views: a region and a lifetime. They own nothing and have no destructor.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, RangeBounds};

use bytemuck::Pod;

use super::{Region, Slice};
use crate::types::error::Result;

/// Part of a [`Slice`], to read.
pub struct View<'a, T> {
    region: Region,
    borrow: PhantomData<&'a fn() -> T>,
}

/// Part of a [`Slice`], or a frame's temporary, to read and write.
pub struct ViewMut<'a, T> {
    region: Region,
    borrow: PhantomData<&'a fn() -> T>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

macro_rules! views {
    ($($view:ident),*) => {$(
        /// These keep the lifetime, so that views compose.
        impl<'a, T: Pod> $view<'a, T> {
            /// # Safety
            /// The region's owner must be borrowed for all of `'a`, and for a `ViewMut` nothing else
            /// may reach the region meanwhile. The region must hold a whole number of `T`.
            #[inline]
            pub(crate) unsafe fn new(region: Region) -> Self {
                Self { region, borrow: PhantomData }
            }

            /// Some of its elements.
            ///
            /// # Errors
            /// As [`Slice::view`].
            pub fn into_view(self, range: impl RangeBounds<usize>) -> Result<Self> {
                let part = self.region.part(size_of::<T>(), range)?;
                // SAFETY: the part takes over the borrow of `self`.
                Ok(unsafe { Self::new(part) })
            }

            /// The elements before `mid`, and the rest.
            ///
            /// # Errors
            /// As [`Slice::split_at_mut`].
            pub fn into_split(self, mid: usize) -> Result<(Self, Self)> {
                let (before, rest) = self.region.split(size_of::<T>(), mid)?;
                // SAFETY: the two parts do not overlap, and take over the borrow of `self`.
                Ok(unsafe { (Self::new(before), Self::new(rest)) })
            }

            /// The same bytes as another type.
            ///
            /// # Errors
            /// As [`Slice::cast`].
            pub fn into_cast<U: Pod>(self) -> Result<$view<'a, U>> {
                let region = self.region.cast::<U>()?;
                // SAFETY: the new view takes over the borrow of `self`.
                Ok(unsafe { $view::new(region) })
            }
        }

        impl<T> Deref for $view<'_, T> {
            type Target = Slice<T>;
            #[inline]
            fn deref(&self) -> &Slice<T> {
                Slice::wrap(&self.region)
            }
        }

        impl<T> fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.describe(stringify!($view), f)
            }
        }
    )*};
}
views!(View, ViewMut);

impl<T> DerefMut for ViewMut<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Slice<T> {
        Slice::wrap_mut(&mut self.region)
    }
}
