//! One pass of a sparse product. `Csr` has cut the rows into segments and blocks already.

use vkarena::{Result, Slice, View};

use super::products::{self, Summand, with_summand};
use super::{Launcher, Routine};
use crate::graph::SparsePass;
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Shape};

/// From this many columns on, invocations that lie side by side read a row of the dense matrix.
const WIDE: usize = 4;
/// With this many invocations, each has enough loads in flight.
const GROUP: usize = 128;

#[derive(Debug)]
struct Sparse {
    pass: SparsePass,
    dtype: DType,
    group: usize,
    width: usize,
    offset: usize,
    strides: [isize; 2],
}

impl Expander<'_> {
    pub fn sparse(&mut self, pass: SparsePass, inputs: &[NodeId], shape: Shape) -> NodeId {
        let (dtype, x) = (self.expanded.nodes[inputs[0]].dtype, self.strided(inputs[0]));
        let (group, strides) = (self.device.group.min(GROUP), [x.strides[0], x.strides[1]]);
        let sparse = Sparse { pass, dtype, group, width: shape[1], offset: x.offset, strides };
        self.routine(sparse, dtype, shape, &[&[x.base], &inputs[1..]].concat())
    }
}

impl Routine for Sparse {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        with_summand!(self.dtype, self.launch(launcher, inputs, output))
    }
}

impl Sparse {
    #[track_caller]
    fn launch<T: Summand>(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let SparsePass { blocks, segments, capacity, is_banded } = self.pass;
        let constants = products::sparse::Constants {
            local_size_x: self.group as u32,
            capacity,
            has_values: inputs.len() == 3,
            is_wide: self.width >= WIDE,
            is_banded,
        };
        // A block gets a group for each column, or enough of them for the average block's results.
        let shares = match constants.is_wide {
            true => (segments as usize * self.width).div_ceil(blocks as usize * self.group),
            false => self.width,
        };
        // Arrays that can be bound have fewer than 2³² elements, and the run refuses any others.
        let kernel = products::Sparse::<T> {
            x: &*inputs[0].cast()?,
            structure: &inputs[1].cast()?,
            // A pass without values does not read this binding.
            values: &*inputs.get(2).unwrap_or(&inputs[0]).cast()?,
            y: &mut *output.cast_mut()?,
            blocks,
            segments,
            width: self.width as u32,
            shares: shares as u32,
            x_start: self.offset as u32,
            x_down: self.strides[0] as u32,
            x_across: self.strides[1] as u32,
        };
        launcher.run(blocks as usize * shares * self.group, kernel.specialize(constants))
    }
}
