//! The dense matrix product. It reads strided views in place.

mod problem;
mod tiling;

use problem::{Layout, Problem};
use tiling::Tiling;
use vkarena::{Error, Result, Slice, View};

use super::products::{self, Summand, with_summand};
use super::strided::Strided;
use super::{Launcher, Routine};
use crate::graph::{Fold, Op};
use crate::plan::NodeId;
use crate::plan::expand::Expander;
use crate::types::{DType, Shape};

#[derive(Debug)]
struct MatMul {
    /// That of the operands. The result is widened.
    dtype: DType,
    tiling: Tiling,
    problem: Problem,
}

/// The length of a batch axis, and the stride of each operand along it.
type BatchAxis = (usize, [isize; 2]);

/// The batch axes, without those of length one, and with evenly spaced neighbours merged.
fn batch_axes(batch: &[usize], operands: &[Strided; 2]) -> Vec<BatchAxis> {
    let mut axes: Vec<BatchAxis> = Vec::new();
    for (axis, &len) in batch.iter().enumerate().filter(|(_, len)| **len > 1) {
        let strides = operands.each_ref().map(|it| it.strides[axis]);
        match axes.last_mut() {
            Some(last) if last.1 == strides.map(|it| it * len as isize) => {
                *last = (last.0 * len, strides);
            }
            _ => axes.push((len, strides)),
        }
    }
    axes
}

impl Expander<'_> {
    pub fn matmul(&mut self, inputs: [NodeId; 2], shape: Shape) -> NodeId {
        let given = self.expanded.nodes[inputs[0]].dtype;
        let dtype = if self.device.matrix_unit.is_some() { given } else { given.widened() };
        let (batch, last) = (&shape[..shape.len() - 2], shape.len() - 1);
        let inputs = inputs.map(|mut input| {
            let own = self.expanded.nodes[input].shape;
            if dtype != given {
                input = self.plain(Op::Convert, dtype, own, &[input]);
            }
            self.broadcast(input, Shape::of(&[batch, &own[own.len() - 2..]].concat()))
        });
        let mut operands = inputs.map(|it| self.strided(it));
        // The kernels have two batch axes, and packed operands need only one.
        if batch_axes(batch, &operands).len() > 2 {
            operands = inputs.map(|it| self.packed(it));
        }
        let mut axes = batch_axes(batch, &operands);

        // A stack of matrices times one matrix is a single product with more rows.
        let [a, b] = &operands;
        let (mut rows, down) = (shape[last - 1], a.strides[last - 1]);
        if let Some((len, _)) = axes.pop_if(|(_, strides)| *strides == [down * rows as isize, 0]) {
            rows *= len;
        }
        axes.resize(2, (1, [0; 2]));
        let layout = |i: usize, side: usize, depth: usize| {
            let Strided { offset, strides, .. } = &operands[i];
            let strides = [axes[0].1[i], axes[1].1[i], strides[side], strides[depth]];
            Layout { offset: *offset, strides }
        };
        let depth = self.expanded.nodes[inputs[0]].shape[last];
        let mut problem = Problem {
            batch: [axes[0].0, axes[1].0],
            rows,
            columns: shape[last],
            depth,
            chunk: depth,
            a: layout(0, last - 1, last),
            b: layout(1, last, last - 1),
            c_offset: 0,
        };
        let tiling = Tiling::choose(&problem, dtype, self.device);
        problem.chunk = tiling.chunk(&problem);

        let (routine, bases) = (MatMul { dtype, tiling, problem }, [a.base, b.base]);
        if problem.chunks() == 1 {
            return self.routine(routine, dtype.widened(), shape, &bases);
        }
        let parts = Shape::of(&[axes[0].0 * axes[1].0, problem.chunks(), rows * shape[last]]);
        let parts = self.routine(routine, dtype.widened(), parts, &bases);
        let sums = self.passes(Fold::Sum, 1, vec![parts], true);
        self.reshape(sums, shape)
    }
}

/// One dispatch: a part of the product, with offsets that count from the start of these bytes.
struct Piece<'a> {
    problem: Problem,
    a: &'a Slice<u8>,
    b: &'a Slice<u8>,
    c: &'a mut Slice<u8>,
}

/// Runs a kernel that has the arguments of `place.glsl`.
macro_rules! launch {
    ($launcher:ident, $grid:expr, $kernel:ident $(<$type:ty>)?, $piece:ident, $constants:expr) => {{
        let (problem, a, b) = (&$piece.problem, &$piece.problem.a, &$piece.problem.b);
        let kernel = products::$kernel $(::<$type>)? {
            a: &*$piece.a.cast()?,
            b: &*$piece.b.cast()?,
            c: &mut *$piece.c.cast_mut()?,
            a_strides: a.strides.map(|it| it as u32),
            b_strides: b.strides.map(|it| it as u32),
            a_start: a.offset as u32,
            b_start: b.offset as u32,
            c_start: problem.c_offset as u32,
            outer: problem.batch[0] as u32,
            inner: problem.batch[1] as u32,
            rows: problem.rows as u32,
            columns: problem.columns as u32,
            depth: problem.depth as u32,
            chunk: problem.chunk as u32,
        };
        $launcher.run($grid, kernel.specialize($constants))
    }};
}

impl Routine for MatMul {
    fn run(
        &self,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        self.run_part(self.problem, launcher, inputs, output)
    }
}

impl MatMul {
    /// Runs a part of the product, in halves if it is too large for one dispatch.
    #[track_caller]
    fn run_part(
        &self,
        mut problem: Problem,
        launcher: Launcher<'_>,
        inputs: &[View<'_, u8>],
        output: &mut Slice<u8>,
    ) -> Result<()> {
        let limits = &launcher.frame.context().device().limits;
        let (size, c_size) = (self.dtype.bytes(), self.dtype.widened().bytes());
        let [a, b, c] = problem.windows((limits.binding_alignment as usize / size).max(8));
        let bytes = (a.len().max(b.len()) * size).max(c.len() * c_size);
        let counts = self.invocations(&problem).max(problem.depth);
        if bytes as u64 > limits.binding_bytes || counts > 1 << 31 {
            let Some([first, second]) = problem.halves() else {
                let site = std::panic::Location::caller();
                return Err(Error::too_large(format!(
                    "a row of the matrix product at {}:{} uses {bytes} bytes of an array, and the \
                     device binds at most {}: run it on slices",
                    site.file(),
                    site.line(),
                    limits.binding_bytes
                )));
            };
            self.run_part(first, launcher, inputs, output)?;
            return self.run_part(second, launcher, inputs, output);
        }
        problem.a.offset -= a.start;
        problem.b.offset -= b.start;
        problem.c_offset -= c.start;
        let piece = Piece {
            problem,
            a: &inputs[0].view(a.start * size..a.end * size)?,
            b: &inputs[1].view(b.start * size..b.end * size)?,
            c: &mut output.view_mut(c.start * c_size..c.end * c_size)?,
        };
        match self.tiling {
            Tiling::Registers { lanes, quads, step } => {
                let constants = products::tiled::Constants {
                    local_size_x: self.tiling.group() as u32,
                    row_lanes: lanes[0] as u32,
                    column_lanes: lanes[1] as u32,
                    row_quads: quads[0] as u32,
                    column_quads: quads[1] as u32,
                    step: step as u32,
                    a_along_depth: problem.a.is_along_depth(),
                    b_along_depth: problem.b.is_along_depth(),
                };
                with_summand!(self.dtype, self.tiled(launcher, piece, constants))
            }
            Tiling::Cooperative { side, subgroup, fragments } => {
                macro_rules! run {
                    ($kernel:ident, $module:ident) => {{
                        let constants = products::$module::Constants {
                            local_size_x: self.tiling.group() as u32,
                            vka_subgroup_size: subgroup as u32,
                            row_fragments: fragments[0] as u32,
                            column_fragments: fragments[1] as u32,
                            a_along_depth: problem.a.is_along_depth(),
                            b_along_depth: problem.b.is_along_depth(),
                            a_is_aligned: problem.a.is_aligned(),
                            b_is_aligned: problem.b.is_aligned(),
                        };
                        let grid = self.invocations(&problem);
                        launch!(launcher, grid, $kernel, piece, constants)
                    }};
                }
                match side {
                    8 => run!(Cooperative8, cooperative8),
                    _ => run!(Cooperative16, cooperative16),
                }
            }
        }
    }

    fn invocations(&self, problem: &Problem) -> usize {
        problem.tiles(self.tiling.tile()).saturating_mul(self.tiling.group())
    }

    #[track_caller]
    fn tiled<T: Summand>(
        &self,
        launcher: Launcher<'_>,
        piece: Piece<'_>,
        constants: products::tiled::Constants,
    ) -> Result<()> {
        let grid = self.invocations(&piece.problem);
        launch!(launcher, grid, Tiled<T>, piece, constants)
    }
}
