//! The expression graph: nodes without Rust types or lifetimes, and the rules for their shapes.
//!
//! A node that has elements never depends on one that has none, so no kernel meets an empty axis.

mod elementwise;
mod flatten;
mod op;
mod products;
mod recycle;
mod reductions;
mod transforms;
mod views;

use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use flatten::{Flat, Step};
pub use op::{Binary, Fold, Op, Source, SparsePass, Transform, Unary};
use smallvec::SmallVec;
use vkarena::View;

use crate::types::{DType, Mistake, Number, Shape};

/// A node, or why it cannot be made.
pub type Built = Result<Node, Mistake>;

/// A shared, immutable operation with its inputs.
pub struct Node(ManuallyDrop<Arc<Data>>);

impl Clone for Node {
    #[inline]
    fn clone(&self) -> Self {
        Self(ManuallyDrop::new(Arc::clone(&self.0)))
    }
}

struct Data {
    op: Op,
    dtype: DType,
    shape: Shape,
    inputs: SmallVec<[Node; 3]>,
    leaf: Leaf,
}

/// What differs between two runs of one plan.
enum Leaf {
    None,
    Number(Number),
    /// The lifetime is a lie: see [`Node::slice`]. The address tells borrowed slices apart.
    Slice {
        bytes: View<'static, u8>,
        address: usize,
    },
    /// The old value of a target, which only the update with this identity may read.
    Target {
        update: u64,
    },
}

impl Node {
    #[inline]
    fn new<const N: usize>(op: Op, dtype: DType, shape: Shape, inputs: [Self; N]) -> Self {
        let mut list = SmallVec::new();
        inputs.into_iter().for_each(|input| list.push(input));
        Self::of(Data { op, dtype, shape, inputs: list, leaf: Leaf::None })
    }

    #[inline]
    fn leaf(op: Op, dtype: DType, shape: Shape, leaf: Leaf) -> Self {
        Self::of(Data { op, dtype, shape, inputs: SmallVec::new(), leaf })
    }

    pub fn number(dtype: DType, number: Number) -> Self {
        Self::leaf(Op::Number(0), dtype, Shape::default(), Leaf::Number(number))
    }

    pub fn full(dtype: DType, shape: Shape, number: Number) -> Self {
        Self::new(Op::Broadcast, dtype, shape, [Self::number(dtype, number)])
    }

    fn zeros(dtype: DType, shape: Shape) -> Self {
        Self::full(dtype, shape, [0; 2])
    }

    /// A number of the same type as this node.
    fn constant(&self, value: f64) -> Self {
        Self::number(self.dtype(), self.dtype().number(value))
    }

    /// An array that holds `bytes`. Nodes with the same `address` hold the same bytes.
    ///
    /// # Safety
    /// No graph that contains the node is flattened, and no flattened form of one is used, after
    /// the borrow in `bytes` has ended. Dropping it then is fine: a view has no destructor.
    pub unsafe fn slice(dtype: DType, shape: Shape, bytes: View<'_, u8>, address: usize) -> Self {
        // SAFETY: only the lifetime changes, and the caller keeps to the true one.
        let bytes = unsafe { std::mem::transmute::<View<'_, u8>, View<'static, u8>>(bytes) };
        Self::leaf(Op::Array(Source::Input(0)), dtype, shape, Leaf::Slice { bytes, address })
    }

    pub fn target(dtype: DType, shape: Shape, update: u64, index: u32) -> Self {
        Self::leaf(Op::Array(Source::Target(index)), dtype, shape, Leaf::Target { update })
    }

    pub fn arange(dtype: DType, len: usize) -> Built {
        let counter = if len as u64 > 1 << 32 { DType::U64 } else { DType::U32 };
        Self::new(Op::Iota, counter, Shape::new(&[len])?, []).convert(dtype)
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.0.shape
    }
}
