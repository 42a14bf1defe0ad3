//! Expressions as users write them: the graph's nodes, with a Rust type and a lifetime.

mod operand;
mod operators;

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

pub use operand::Operand;
use vkarena::{Result, Slice};

use crate::array::{Array, shape_of};
use crate::graph::{Built, Node};
use crate::types::{Axis, Element, Mistake, Real, Shape, Value};

/// A computation that has not run. It borrows its arrays and holds no device memory.
///
/// A clone is cheap, and is the same computation, done once. A mistake in it, such as shapes that
/// do not fit, is kept with its `file:line` and returned by the call that would run it.
///
/// Its operations are the arithmetic operators and the methods of [`Operand`].
#[must_use = "an expression does nothing until `eval`, `to_array`, `assign` or `update` runs it"]
pub struct Expr<'a, T> {
    /// Every slice in the graph is borrowed for `'a`. The node has no lifetime of its own, so that
    /// the borrow ends at the expression's last use and not at its drop.
    node: Checked,
    borrow: PhantomData<fn() -> (&'a (), T)>,
}

/// A node, or the first mistake that was made on the way to it.
pub(crate) type Checked = Result<Node, Arc<Mistake>>;

impl<'a, T> Expr<'a, T> {
    /// `node` holds a `T`, and borrows only what lives for `'a`.
    #[inline]
    fn new(node: Checked) -> Self {
        Self { node, borrow: PhantomData }
    }

    /// As `new`, and a mistake is put down to the user's call of `operation`.
    #[inline]
    #[track_caller]
    pub(crate) fn built(operation: &str, built: Built) -> Self {
        Self::new(match built {
            Ok(node) => Ok(node),
            Err(mistake) => Err(Arc::new(mistake.of(operation))),
        })
    }

    #[inline]
    #[track_caller]
    pub(crate) fn apply<U>(
        self,
        operation: &str,
        build: impl FnOnce(Node) -> Built,
    ) -> Expr<'a, U> {
        match self.node {
            Ok(node) => Expr::built(operation, build(node)),
            Err(mistake) => Expr::new(Err(mistake)),
        }
    }

    #[inline]
    #[track_caller]
    fn combine<U, V>(
        self,
        operation: &str,
        other: Expr<'a, U>,
        build: impl FnOnce(Node, Node) -> Built,
    ) -> Expr<'a, V> {
        match (self.node, other.node) {
            (Ok(a), Ok(b)) => Expr::built(operation, build(a, b)),
            (Err(mistake), _) | (_, Err(mistake)) => Expr::new(Err(mistake)),
        }
    }

    /// Its node, which must be run only while `self` is borrowed.
    #[inline]
    pub(crate) fn node(&self) -> Result<&Node> {
        self.node.as_ref().map_err(|mistake| mistake.error())
    }
}

impl<'a, T: Value> Expr<'a, T> {
    /// `value` at every position of a shape.
    #[track_caller]
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Self {
        let full = |shape| Node::full(T::DTYPE, shape, value.into_kernel_bits());
        Self::built("full", Shape::new(shape.as_ref()).map(full))
    }

    /// `0, 1, …, len − 1`.
    #[track_caller]
    pub fn arange(len: usize) -> Self
    where
        T: Real,
    {
        Self::built("arange", Node::arange(T::DTYPE, len))
    }

    /// Joins along an axis. The parts have the same lengths along every other.
    #[track_caller]
    pub fn concatenate(axis: impl Axis, parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join("concatenate", parts, |parts| Node::concatenate(axis.signed_axis(), parts))
    }

    /// Joins parts of one shape along a new axis.
    #[track_caller]
    pub fn stack(axis: impl Axis, parts: impl IntoIterator<Item = Self>) -> Self {
        Self::join("stack", parts, |parts| Node::stack(axis.signed_axis(), parts))
    }

    #[track_caller]
    fn join(
        operation: &str,
        parts: impl IntoIterator<Item = Self>,
        build: impl FnOnce(Vec<Node>) -> Built,
    ) -> Self {
        match parts.into_iter().map(|part| part.node).collect() {
            Ok(parts) => Self::built(operation, build(parts)),
            Err(mistake) => Self::new(Err(mistake)),
        }
    }

    /// A borrowed slice with a shape.
    #[track_caller]
    pub fn from_slice(shape: impl AsRef<[usize]>, data: &'a Slice<T>) -> Self
    where
        T: Element,
    {
        let address = std::ptr::from_ref(data).addr();
        let leaf = |shape| {
            let bytes = data.cast().expect("any slice is a whole number of bytes");
            // SAFETY: the expression borrows `data` for `'a`, as does each one that is built on
            // it, and a graph is run only through a live expression. Two slices that are borrowed
            // at once and have one address are the same slice.
            unsafe { Node::slice(T::DTYPE, shape, bytes, address) }
        };
        Self::built("from_slice", shape_of(shape.as_ref(), data.len()).map(leaf))
    }

    /// The length of each axis.
    ///
    /// # Errors
    /// The mistake in it, if it has one.
    pub fn shape(&self) -> Result<&[usize]> {
        Ok(self.node()?.shape())
    }
}

impl<T> Clone for Expr<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.node.clone())
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Ok(node) => write!(f, "Expr<{}> {{ shape: {:?} }}", node.dtype(), node.shape()),
            Err(mistake) => {
                let name = std::any::type_name::<T>();
                write!(f, "Expr<{name}> {{ mistake: {:?} }}", mistake.message)
            }
        }
    }
}

/// A number is an expression of no axes.
impl<T: Value> From<T> for Expr<'_, T> {
    #[inline]
    fn from(value: T) -> Self {
        Self::new(Ok(Node::number(T::DTYPE, value.into_kernel_bits())))
    }
}

impl<'a, T: Value> From<&Expr<'a, T>> for Expr<'a, T> {
    #[inline]
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<'a, T: Element, S: Deref<Target = Slice<T>>> From<&'a Array<T, S>> for Expr<'a, T> {
    #[inline]
    fn from(array: &'a Array<T, S>) -> Self {
        array.expr()
    }
}
