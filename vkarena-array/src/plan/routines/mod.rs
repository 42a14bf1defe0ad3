//! Routines: nodes that a shipped GLSL kernel computes, where every other node gets generated code.
//!
//! To add an operation that needs one:
//!
//! 1. Give it a variant of [`Op`](crate::graph::Op) with its parameters, and a builder in `graph`
//!    that checks the shapes. If an input has no elements and the result has, the builder returns
//!    a constant. The variant, the shapes and [`Device`](super::Device) are the key of the plan, so
//!    whatever the next steps read of a device must be in `Device`.
//! 2. Give it a file here that expands it, and call that from `Expander::step`. It runs once for
//!    each plan, and may add any number of nodes:
//!
//!    | call | gives |
//!    |---|---|
//!    | [`Expander::strided`] | an input as strides over memory, so that its views are read in place |
//!    | [`Expander::packed`] | an input in row-major order; a view is copied by a generated kernel |
//!    | [`Expander::table`] | constants that the host computes, for routines and for generated kernels |
//!    | [`Expander::routine`] | the result of a [`Routine`] |
//!    | `Expander::plain`, `view`, `reshape`, `passes` | elementwise work, views and sums, which fuse as usual |
//!
//! 3. Put its GLSL in `shaders/routines`, and run `scripts/refresh-kernels`.
//!
//! A routine allocates nothing. Work in several passes is several nodes, whose results are hidden
//! temporaries like any other: packed by liveness, and counted by `explain`. A routine whose result
//! is all of a target writes straight to it. Its output never overlaps its inputs.

mod correlate;
mod fft;
mod matmul;
mod products;
mod sparse;
mod strided;

use std::fmt::Debug;
use std::sync::Arc;

use vkarena::{Frame, Grid, Kernel, Result, Slice, View, bytemuck};

use super::expand::Expander;
use super::{NodeId, Work};
use crate::graph::{Op, Source};
use crate::types::{DType, Element, Shape};

mod kernels {
    vkarena::include_kernels!();
}

/// A shipped kernel with all of its arguments but the buffers. Its `Debug` text goes into `explain`.
pub trait Routine: Debug + Send + Sync {
    /// Writes every element of `output`, in row-major order. `inputs` has the bytes of each node
    /// that [`Expander::routine`] was given.
    ///
    /// These may be larger than a binding. The routine then runs on parts of them, or fails with
    /// `TooLarge`.
    #[track_caller]
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()>;
}

/// Runs a routine's kernels. In a rehearsal it runs them on an empty grid, which only checks the
/// arguments and builds the pipelines.
#[derive(Clone, Copy)]
pub struct Launcher<'a> {
    pub frame: &'a Frame<'a>,
    pub is_rehearsal: bool,
}

impl Launcher<'_> {
    #[track_caller]
    pub fn run<'g>(self, grid: impl Into<Grid<'g>>, kernel: impl Kernel) -> Result<()> {
        let grid = if self.is_rehearsal { Grid::groups([0usize, 1, 1]) } else { grid.into() };
        self.frame.run(grid, kernel)
    }
}

/// Constants that the host computes, such as an FFT's twiddles.
pub struct Table {
    /// Tables with the same key hold the same bytes, in any plan.
    pub key: String,
    pub make: Box<dyn Fn() -> Vec<u8> + Send + Sync>,
}

impl Expander<'_> {
    /// The result of a routine. Each of `inputs` is stored in row-major order, unless it is an
    /// array already, so they should come from [`strided`](Self::strided) or
    /// [`packed`](Self::packed).
    pub fn routine(
        &mut self,
        routine: impl Routine + 'static,
        dtype: DType,
        shape: Shape,
        inputs: &[NodeId],
    ) -> NodeId {
        self.expanded.routines.push(Arc::new(routine));
        self.add(Work::Routine(self.expanded.routines.len() - 1), dtype, shape, inputs)
    }

    /// An array that holds what `make` returns. `key` must name all that this depends on.
    pub fn table<T: Element>(
        &mut self,
        key: String,
        shape: Shape,
        make: impl Fn() -> Vec<T> + Send + Sync + 'static,
    ) -> NodeId {
        let (tables, key) =
            (&mut self.expanded.tables, format!("vkarena-array {key} of {}", T::DTYPE));
        let index = tables.iter().position(|table| table.key == key).unwrap_or_else(|| {
            tables
                .push(Table { key, make: Box::new(move || bytemuck::pod_collect_to_vec(&make())) });
            tables.len() - 1
        });
        self.plain(Op::Array(Source::Table(index as u32)), T::DTYPE, shape, &[])
    }
}
