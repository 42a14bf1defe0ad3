//! One pass of a sparse product. `Csr` has laid out the structure already.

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
/// The elements of the result that an invocation computes from padded rows.
const EACH: usize = 2;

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
        let (x, structure, y) =
            (&*inputs[0].cast()?, &*inputs[1].cast()?, &mut *output.cast_mut()?);
        // A pass without values does not read this binding.
        let values = &*inputs.get(2).unwrap_or(&inputs[0]).cast()?;
        // Arrays that can be bound have fewer than 2³² elements, and the run refuses any others.
        let (local_size_x, width, x_start) =
            (self.group as u32, self.width as u32, self.offset as u32);
        let [x_down, x_across] = self.strides.map(|stride| stride as u32);
        match self.pass {
            SparsePass::Ellpack { rows, length, is_banded } => {
                let constants = products::ellpack::Constants {
                    local_size_x,
                    length,
                    is_banded,
                    each: EACH as u32,
                };
                let invocations = y.len().div_ceil(EACH * self.group) * self.group;
                let kernel = products::Ellpack::<T> {
                    structure,
                    values,
                    x,
                    y,
                    rows,
                    width,
                    x_start,
                    x_down,
                    x_across,
                };
                launcher.run(invocations, kernel.specialize(constants))
            }
            SparsePass::Segments { blocks, segments, capacity, is_banded } => {
                let (has_values, is_wide) = (inputs.len() == 3, self.width >= WIDE);
                let constants = products::sparse::Constants {
                    local_size_x,
                    capacity,
                    has_values,
                    is_wide,
                    is_banded,
                };
                // A block gets a group for each column, or enough for the average block's results.
                let shares = match is_wide {
                    true => y.len().div_ceil(blocks as usize * self.group) as u32,
                    false => width,
                };
                let kernel = products::Sparse::<T> {
                    structure,
                    values,
                    x,
                    y,
                    blocks,
                    segments,
                    width,
                    shares,
                    x_start,
                    x_down,
                    x_across,
                };
                launcher.run(
                    blocks as usize * shares as usize * self.group,
                    kernel.specialize(constants),
                )
            }
        }
    }
}
