//! The operations of the graph. Everything that a user can write is made of these.

use crate::types::{Edge, MAX_AXES};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An array. In a flattened graph the field says which one.
    Array(Source),
    /// A number of no axes. In a flattened graph the field is its place among the call's numbers.
    Number(u32),
    /// `0, 1, 2, …` along one axis, as `u32` or `u64`.
    Iota,

    // Elementwise operations broadcast their inputs.
    Unary(Unary),
    Binary(Binary),
    /// The inputs are a `bool` and the two choices. The second is zero if it is left out.
    Select,
    Convert,

    Reshape,
    Broadcast,
    /// Axis `i` of the result is this axis of the input.
    Permute([u8; MAX_AXES]),
    /// `out[i] = in[start + step·i]` along an axis.
    Slice {
        axis: usize,
        start: usize,
        step: isize,
    },
    /// `out[i] = in[i − before]` along an axis, where the input is not empty.
    Pad {
        axis: usize,
        before: isize,
        edge: Edge,
    },
    /// Joins two inputs, neither of which is empty.
    Concatenate {
        axis: usize,
    },
    /// The axes of the second input, which holds indices, replace `axis` of the first.
    Take {
        axis: usize,
    },
    /// The same, with one index for each element of the result.
    TakeAlong {
        axis: usize,
    },

    /// The Fourier transform along an axis. Its input may be real.
    Fourier {
        axis: usize,
        kind: Transform,
    },
    /// The second input has the weights.
    Correlate {
        edge: Edge,
    },

    /// Takes away an axis that is not empty. With a second input it gives, as a `u32`, the least
    /// element of that input among the places where the first is least or greatest.
    Reduce {
        fold: Fold,
        axis: usize,
    },
    Cumsum {
        axis: usize,
    },
    /// Adds each row of a matrix to the row of the result that its label names.
    SumBy,
    /// The products of two batches of matrices, which it broadcasts. The result is widened.
    MatMul,
    /// One pass of a sparse product. The inputs are a dense matrix, the structure of the pass, and
    /// in the first pass the sparse values.
    Sparse(SparsePass),
}

/// The sizes of a sparse structure. It `is_banded` if its columns take 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SparsePass {
    /// See `sparse::segments`.
    Segments { blocks: u32, segments: u32, capacity: u32, is_banded: bool },
    /// See `sparse::ellpack`.
    Ellpack { rows: u32, length: u32, is_banded: bool },
}

impl SparsePass {
    /// The rows of its result.
    pub fn rows(self) -> usize {
        let (Self::Segments { segments: rows, .. } | Self::Ellpack { rows, .. }) = self;
        rows as usize
    }
}

/// Where an array's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// One of the slices that the call reads.
    Input(u32),
    /// The old value of one of the arrays that the call writes.
    Target(u32),
    /// Constants of the plan. The graph itself has none.
    Table(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Sign,
    Floor,
    Ceil,
    Trunc,
    Round,
    IsNan,
    IsFinite,
    Re,
    Im,
    /// A function of the GLSL library, by its name there.
    Call(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Min,
    Max,
    Less,
    LessEqual,
    Equal,
    /// `a + i·b`.
    Complex,
    /// A function of the GLSL library, by its name there.
    Call(&'static str),
}

/// Which Fourier transform. The real ones have only the first half of the spectrum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
}

/// How a reduction combines two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
}

impl Fold {
    pub fn binary(self) -> Binary {
        match self {
            Self::Sum => Binary::Add,
            Self::Product => Binary::Mul,
            Self::Min => Binary::Min,
            Self::Max => Binary::Max,
        }
    }

    /// The result for no values.
    pub fn identity(self, dtype: crate::types::DType) -> crate::types::Number {
        match self {
            Self::Sum => dtype.number(0.0),
            Self::Product => dtype.number(1.0),
            Self::Min => dtype.bounds()[1],
            Self::Max => dtype.bounds()[0],
        }
    }
}

impl Op {
    pub fn is_elementwise(self) -> bool {
        matches!(self, Self::Unary(_) | Self::Binary(_) | Self::Select | Self::Convert)
    }
}
