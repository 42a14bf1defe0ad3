//! Shapes, and the mistakes that can be made with them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use vkarena::Error;

pub const MAX_AXES: usize = 8;

/// The most elements in an expression. Index arithmetic on the host then fits an `i64`.
const MAX_COUNT: usize = (usize::MAX >> 1) >> if usize::BITS > 32 { 7 } else { 0 };

/// Why an operation cannot be built. Unlike an `Error`, it can be kept and reported many times.
#[derive(Debug)]
pub struct Mistake {
    pub too_large: bool,
    pub message: String,
}

impl Mistake {
    pub fn too_large(message: String) -> Self {
        Self { too_large: true, message }
    }

    /// The same, with the operation and the user's line in front.
    #[cold]
    #[track_caller]
    pub fn of(self, operation: &str) -> Self {
        let site = std::panic::Location::caller();
        let message = format!("`{operation}` at {}:{}: {}", site.file(), site.line(), self.message);
        Self { message, ..self }
    }

    pub fn error(&self) -> Error {
        match self.too_large {
            true => Error::too_large(&self.message),
            false => Error::invalid_argument(&self.message),
        }
    }
}

/// Returns a `Mistake` with a formatted message.
macro_rules! mistake {
    ($($message:tt)*) => {
        return Err($crate::types::Mistake { too_large: false, message: format!($($message)*) })
    };
}
pub(crate) use mistake;

/// The lengths of up to eight axes.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    lengths: [usize; MAX_AXES],
    axes: u8,
}

impl Shape {
    pub fn new(lengths: &[usize]) -> Result<Self, Mistake> {
        if lengths.len() > MAX_AXES {
            mistake!("the shape {lengths:?} has more than {MAX_AXES} axes");
        }
        Self::of(lengths).checked()
    }

    /// For lengths that are known to make a shape.
    pub fn of(lengths: &[usize]) -> Self {
        let mut shape = Self { lengths: [0; MAX_AXES], axes: lengths.len() as u8 };
        shape.copy_from_slice(lengths);
        shape
    }

    /// Refuses it if it has too many elements, or would have without its empty axes.
    pub fn checked(self) -> Result<Self, Mistake> {
        match self.iter().fold(1, |count: usize, &len| count.saturating_mul(len.max(1))) {
            ..=MAX_COUNT => Ok(self),
            _ => Err(Mistake::too_large(format!("the shape {self:?} has too many elements"))),
        }
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.iter().product()
    }

    /// The distance between neighbours along an axis, in row-major order.
    pub fn stride(&self, axis: usize) -> usize {
        self[axis + 1..].iter().product()
    }

    /// The index of its first element, which is all zeros.
    pub fn origin(mut self) -> Self {
        self.fill(0);
        self
    }

    pub fn with(mut self, axis: usize, len: usize) -> Self {
        self[axis] = len;
        self
    }

    pub fn without(mut self, axis: usize) -> Self {
        self.lengths.copy_within(axis + 1.., axis);
        self.axes -= 1;
        self
    }

    /// With `lengths` in place of the axes in `range`.
    pub fn splice(
        &self,
        range: std::ops::Range<usize>,
        lengths: &[usize],
    ) -> Result<Self, Mistake> {
        let all = self[..range.start].iter().chain(lengths).chain(&self[range.end..]);
        Self::new(&all.copied().collect::<smallvec::SmallVec<[usize; MAX_AXES]>>())
    }

    /// The position of an axis, where a negative one counts from the last.
    pub fn axis(&self, axis: isize) -> Result<usize, Mistake> {
        match self.len().checked_add_signed(axis).filter(|_| axis < 0).unwrap_or(axis as usize) {
            found if found < self.len() => Ok(found),
            _ => mistake!("the shape {self:?} has no axis {axis}"),
        }
    }

    /// The position of an axis that is to be inserted.
    pub fn new_axis(&self, axis: isize) -> Result<usize, Mistake> {
        match if axis < 0 { axis + self.len() as isize + 1 } else { axis } {
            found if (0..=self.len() as isize).contains(&found) => Ok(found as usize),
            _ => mistake!("the shape {self:?} has no place for a new axis {axis}"),
        }
    }

    /// The shape that both are broadcast to.
    pub fn broadcast(&self, other: &Self) -> Result<Self, Mistake> {
        if other.is_empty() || self == other {
            return Ok(*self);
        }
        let (mut long, short) =
            if self.axes >= other.axes { (*self, other) } else { (*other, self) };
        for (len, &other_len) in long.iter_mut().rev().zip(short.iter().rev()) {
            match (*len, other_len) {
                (1, _) => *len = other_len,
                (a, b) if a == b || b == 1 => {}
                _ => mistake!("the shapes {self:?} and {other:?} cannot be broadcast together"),
            }
        }
        long.checked()
    }
}

impl Deref for Shape {
    type Target = [usize];
    #[inline]
    fn deref(&self) -> &[usize] {
        &self.lengths[..self.axes.into()]
    }
}

impl DerefMut for Shape {
    #[inline]
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.lengths[..self.axes.into()]
    }
}

impl PartialEq for Shape {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Shape {}

impl Hash for Shape {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u8(self.axes);
        self.iter().for_each(|&len| state.write_usize(len));
    }
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", &**self)
    }
}
