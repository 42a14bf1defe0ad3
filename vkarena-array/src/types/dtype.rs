//! An element type as a value, for the code that is not generic.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
    /// `Complex<f32>`.
    C32,
    /// `Complex<f64>`.
    C64,
}

/// The bits of a number as a kernel holds it: the real part, then the imaginary one. A signed
/// integer is sign-extended, and an `f16` is held as an `f32`.
pub type Number = [u64; 2];

impl DType {
    /// The size of an element. A hidden temporary keeps a `bool` in a word.
    pub fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::Bool | Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// The number of scalars in an element.
    pub fn parts(self) -> usize {
        1 + usize::from(self.is_complex())
    }

    /// The type of each of those scalars.
    pub fn scalar(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            other => other,
        }
    }

    /// The type of at least 32 bits in which it is reduced.
    pub fn widened(self) -> Self {
        match self {
            Self::Bool | Self::U8 | Self::U16 => Self::U32,
            Self::I8 | Self::I16 => Self::I32,
            Self::F16 => Self::F32,
            other => other,
        }
    }

    /// `value` in this type. It is one that the type holds, up to rounding.
    pub fn number(self, value: f64) -> Number {
        match self.scalar() {
            Self::F16 | Self::F32 => [(value as f32).to_bits().into(), 0],
            Self::F64 => [value.to_bits(), 0],
            _ => [value as i64 as u64, 0],
        }
    }

    /// The least and the greatest value, which are infinite for a float.
    pub fn bounds(self) -> [Number; 2] {
        if self.is_float() {
            return [f64::NEG_INFINITY, f64::INFINITY].map(|bound| self.number(bound));
        }
        let greatest = u64::MAX >> (64 - self.bits() + u32::from(self.is_signed()));
        [[if self.is_signed() { !greatest } else { 0 }, 0], [greatest, 0]]
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_complex() {
            true => write!(f, "Complex<{}>", self.scalar()),
            false => f.write_str(&format!("{self:?}").to_lowercase()),
        }
    }
}
