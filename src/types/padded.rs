//! Three-component vectors as GLSL lays them out in an array.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

/// A three-component vector padded to the size of four: an element of a GLSL `vec3` array, or a
/// column of a `mat3`. It dereferences to the three components.
///
/// ```
/// use vkarena::Padded;
///
/// let point = Padded::new([1.0f32, 2.0, 3.0]);
/// assert_eq!((point[2], size_of_val(&point)), (3.0, 16));
/// ```
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Padded<T: Triple> {
    value: T,
    padding: T::Component,
}

/// An array of three components.
pub trait Triple: Pod {
    /// The type of a component.
    type Component: Pod;
}

impl<T: Pod> Triple for [T; 3] {
    type Component = T;
}

// SAFETY: `Triple` cannot be named outside this crate, so this is four `Pod` values of one type in
// a `repr(C)` struct, with no gap.
unsafe impl<T: Triple> Zeroable for Padded<T> {}
// SAFETY: as above.
unsafe impl<T: Triple> Pod for Padded<T> {}

impl<T: Pod> Padded<[T; 3]> {
    /// With the padding zeroed.
    pub const fn new(value: [T; 3]) -> Self {
        // SAFETY: a `Pod` is `Zeroable`.
        Self { value, padding: unsafe { std::mem::zeroed() } }
    }
}

impl<T: Pod> From<[T; 3]> for Padded<[T; 3]> {
    fn from(value: [T; 3]) -> Self {
        Self::new(value)
    }
}

impl<T: Pod> From<Padded<[T; 3]>> for [T; 3] {
    fn from(padded: Padded<[T; 3]>) -> Self {
        padded.value
    }
}

impl<T: Triple> Default for Padded<T> {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl<T: Triple> Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Triple> DerefMut for Padded<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// Ignores the padding, which a kernel need not preserve.
impl<T: Triple + PartialEq> PartialEq for Padded<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Triple + Eq> Eq for Padded<T> {}

impl<T: Triple + fmt::Debug> fmt::Debug for Padded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Padded").field(&self.value).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_components_take_the_room_of_four() {
        assert_eq!(bytemuck::bytes_of(&Padded::new([1u8, 2, 3])), [1, 2, 3, 0]);
        assert_eq!(size_of::<Padded<[half::f16; 3]>>(), 8);
        assert_eq!(size_of::<Padded<[f64; 3]>>(), 32);
    }

    #[test]
    fn the_padding_takes_no_part_in_equality() {
        let mut read: Padded<[u32; 3]> = bytemuck::cast([1u32, 2, 0, 99]);
        read[2] = 3;
        assert_eq!(read, [1, 2, 3].into());
        assert_eq!(<[u32; 3]>::from(read), [1, 2, 3]);
    }
}
